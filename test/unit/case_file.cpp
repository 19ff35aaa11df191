#include "test/unit/case_file.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include "cloud/clusterapi/provider.h"
#include "inspect/what_if.h"
#include "support/file.h"
#include "test/unit/testing.h"

namespace plimsoll {

Result<> read_into(Snapshot& snapshot, const std::string& path, const GroupOptions& defaults) {
  const auto groups =
      clusterapi::make_offline_groups({.group_defaults = defaults}, [](const char* /*name*/) { return ""; });
  return Input::load(path).and_then(
      [&](const Input& input) { return apply_files({&input, 1}, *groups.value(), snapshot); });
}

CaseFile::CaseFile(std::string_view name, const std::vector<Edit>& edits, const GroupOptions& defaults) {
  std::string text = read_file(fmt::format("{}/test/unit/cases/{}.yaml", PLIMSOLL_SOURCE, name), 1 << 20).value();
  for (const auto& [from, to] : edits) {
    CAPTURE(from);
    REQUIRE(absl::StrReplaceAll({{std::string(from), std::string(to)}}, &text) > 0);
  }
  Scratch folder;
  folder.write("case.yaml", text);
  REQUIRE(error_of(read_into(snapshot, folder.path(), defaults)) == "no error");
}

std::string CaseFile::growth() {
  std::set<std::string> parts;
  for (const Resize& resize : snapshot.plan().scale_up.resizes) {
    const std::string_view id = resize.group.view();
    parts.insert(fmt::format("{} {}->{}", id.substr(id.rfind('/') + 1), resize.from, resize.to));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string CaseFile::unneeded() {
  std::set<std::string> names;
  for (const UnneededNode& node : snapshot.plan().scale_down.value_or(ScaleDownPlan()).unneeded) {
    names.insert(node.node.name.str());
  }
  return fmt::format("{}", fmt::join(names, " "));
}

}  // namespace plimsoll
