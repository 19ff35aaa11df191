#include "scaling/model/node.h"

#include <algorithm>

namespace plimsoll {

bool matches(const NodeTerms& terms, const Labels& labels, const Symbol* name) {
  const auto accepts_name = [&](const Requirement& requirement) { return requirement.accepts(name); };
  return !terms || std::ranges::any_of(*terms, [&](const NodeTerm& term) {
    if (term.labels.requirements.empty() && term.name.empty()) return false;
    return term.labels.matches(labels) && (name == nullptr || std::ranges::all_of(term.name, accepts_name));
  });
}

}  // namespace plimsoll
