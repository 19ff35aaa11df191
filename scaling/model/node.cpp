#include "scaling/model/node.h"
#include "support/json.h"

#include <algorithm>

namespace plimsoll {

std::optional<NodeRemoval> NodeRemoval::parse(std::string_view annotation) {
  const Json json = Json::parse(annotation).value_or(Json());
  if (json["version"].integer() != 1) return std::nullopt;
  return NodeRemoval{json["owner"].text(), json["group"].text(), json["instance"].text()};
}

std::string NodeRemoval::str() const {
  return Json::object({{"version", 1}, {"owner", owner.view()}, {"group", group.view()}, {"instance", instance.view()}})
      .dump();
}

const LaterEdits::Label* LaterEdits::label(const Symbol& key) const {
  const auto found = std::ranges::find(labels, key, &Label::key);
  return found != labels.end() ? &*found : nullptr;
}

bool matches(const NodeTerms& terms, const Labels& labels, const Symbol* name) {
  const auto accepts_name = [&](const Requirement& requirement) { return requirement.accepts(name); };
  return !terms || std::ranges::any_of(*terms, [&](const NodeTerm& term) {
    if (term.is_blank()) return false;
    return term.labels.matches(labels) && (name == nullptr || std::ranges::all_of(term.name, accepts_name));
  });
}

}  // namespace plimsoll
