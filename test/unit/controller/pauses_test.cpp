#include "controller/pause_codec.h"
#include "controller/pause_editor.h"
#include "support/text.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

Pauses stored_pauses(std::string_view entries, std::string_view version = "1") {
  return decode_pauses(Json::object({{"data", Json::object({{"version", version}, {"pauses", entries}})}}));
}

std::string subjects_of(const Pauses& pauses) {
  std::vector<std::string> subjects;
  subjects.reserve(pauses.entries.size());
  for (const Pause& pause : pauses.entries) subjects.push_back(pause.subject());
  return join(subjects, ", ");
}

// Every later release must read this text.
TEST_CASE("pauses of version 1 open whole") {
  const Pauses pauses = stored_pauses(
      "- {scope: all, group: gpu, until: 2030-01-31T19:00:00+01:00, reason: the sale}\n- scope: scale-up\n");
  REQUIRE(pauses.fault.empty());
  CHECK(pauses.entries.at(0).str() == "all scaling of gpu is paused until 2030-01-31T18:00:00Z: the sale");
  CHECK(pauses.entries.at(1).str() == "scale-up is paused until it is resumed");
}

TEST_CASE("any reason is stored as it was given") {
  for (const char* reason : {"no", "null", "~", "1e3", "a: b # c", "- x", "one\n---\ntwo: 2", "\"'",
                             "\xc3\xa9t\xc3\xa9", "*star", "\x1b[2J"}) {
    CAPTURE(reason);
    const Pauses pauses{{{Pause::Scope::All, "010", kNever, reason}, {}}, {{"g", Time() + 1h}}};
    CHECK(decode_pauses(Json::object({{"data", encode_pauses(pauses)}})) == pauses);
  }
}

TEST_CASE("whatever is not understood in the pauses is a fault") {
  const std::pair<const char*, const char*> cases[] = {
      {"- scope: down", "write scale-down, scale-up or all"},
      {"- {scope: all, groups: gpu}", "\"groups\" is not a key here"},
      {"- {scope: all, group: [a, b]}", "group must be text"},
      {"- {scope: all, until: 2030-01-31 18:00}", "a time with its zone"},
      {"scope: all", "is not a list"},
      {"- all", "it has no fields"},
      {"- scope: all\n---\n- scope: all", "several YAML documents"},
      {"- {scope: all", "key pauses"},
  };
  for (const auto& [text, cause] : cases) CHECK_MENTIONS(stored_pauses(text).fault, cause);
  CHECK_MENTIONS(stored_pauses("[]", "2").fault, "this release reads 1");
  CHECK_MENTIONS(stored_pauses("[]", "").fault, "it has no version");
  CHECK(subjects_of(stored_pauses("- scope: down\n- scope: scale-up")) == "scale-up");
  CHECK(stored_pauses("\xef\xbb\xbf# none\r\n").fault.empty());
}

TEST_CASE("a request changes only the pauses that it selects") {
  using enum Pause::Scope;
  const Time now = Time() + 1000h;
  const std::pair<PauseRequest, const char*> cases[] = {
      {{.lifts = true, .scope = All}, "scale-down of gpu"},
      {{.lifts = true, .scope = ScaleUp}, "scale-down, scale-down of gpu"},
      {{.lifts = true, .scope = All, .group = "MachineSet/ns/gpu"}, "all scaling"},
      {{.lifts = true, .scope = ScaleUp, .group = "gpu"}, "all scaling, scale-down of gpu"},
      {{.scope = ScaleDown, .length = 1h}, "scale-up, scale-down of gpu, scale-down"},
  };
  for (const auto& [request, left] : cases) {
    Pauses pauses{{{All}, {ScaleDown, "gpu"}, {All, "over", now}}};
    apply_pause_request(pauses, request, now);
    CHECK(subjects_of(pauses) == left);
    CHECK(pauses.resumed.contains(request.group) == !request.group.empty());
  }
}

}  // namespace
}  // namespace plimsoll
