#include "scaling/plan/refusals.h"

#include <absl/container/flat_hash_map.h>

#include "scaling/groups/node_template.h"
#include "support/text.h"

namespace plimsoll {

std::optional<Refusal> GroupStanding::refusal(const GroupVerdict& verdict, const SharedShape& shape) const {
  using enum GroupVerdict::Kind;
  if (verdict.kind == Fits) return obstacle;
  if (verdict.kind == NextIsElsewhere) {
    return Refusal{.group = id,
                   .why =
                       "its next machine is not expected in a zone that suits the pod; it is tried again once the "
                       "machines on their way have arrived"};
  }
  std::optional<Refusal> refusal = obstacle;
  if (verdict.wording != nullptr) {
    const Rejection rejection{verdict.rule, verdict.wording, &verdict.subject};
    refusal = {.group = id,
               .why = sentence_for(rejection, shape, node_template),
               .rule = verdict.rule,
               .subject = subject_of(rejection, *shape, node_template->node_info())};
  }
  if (refusal && verdict.kind == RejectsUnlessProven)
    refusal->why = {"{}, unless a node that is bought to find out shows otherwise", refusal->why};
  return refusal;
}

Sentence sentence_for(Rejection rejection, SharedShape shape, std::shared_ptr<const NodeTemplate> node_template) {
  return Sentence(
      [rejection, subject = rejection.subject_or_empty(), shape = std::move(shape), node = std::move(node_template)] {
        const NodeInfo none;
        return describe({rejection.rule, rejection.wording, &subject}, *shape, node ? node->node_info() : none);
      });
}

Refusal Refusals::operator[](size_t group) const {
  const GroupStanding& standing = verdicts_->groups->at(group);
  return standing.refusal(verdicts_->by_group[group], shape_)
      .value_or(Refusal{.group = standing.id, .why = "the pod does not fit its nodes"});
}

std::vector<Refusal> Refusals::listed() const {
  std::vector<Refusal> all;
  for (size_t group = 0; !is_brief_ && group < size(); ++group) all.push_back((*this)[group]);
  return all;
}

std::string Refusals::str() const {
  if (is_brief_) return in_brief();
  // Groups with the same reason are named together, so that many groups still fit in one event.
  std::vector<std::pair<std::string, std::vector<std::string>>> by_reason;
  absl::flat_hash_map<std::string, size_t> places;
  for (const Refusal& refusal : listed()) {
    const auto [place, is_new] = places.try_emplace(refusal.why.str(), places.size());
    if (is_new) by_reason.emplace_back().first = place->first;
    by_reason[place->second].second.push_back(refusal.group.str());
  }
  std::vector<std::string> parts;
  parts.reserve(by_reason.size());
  for (const auto& [why, groups] : by_reason) parts.push_back(fmt::format("{}: {}", join(groups, ", "), why));
  return join(parts, "; ");
}

std::string Refusals::in_brief() const {
  std::map<std::optional<Rule>, size_t> groups;
  for (const GroupVerdict& verdict : verdicts_->by_group)
    ++groups[verdict.wording != nullptr ? std::optional(verdict.rule) : std::nullopt];
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const auto& [rule, count] : groups)
    parts.push_back(rule ? fmt::format("{} by {}", count, name_of(*rule)) : fmt::format("{} cannot grow", count));
  return fmt::format("every group refuses ({}); `plimsoll explain pod` gives each one's reason", join(parts, ", "));
}

// By all that describe() reads of a shape.
bool Refusals::operator==(const Refusals& other) const {
  const auto shown = [](const PodShape& shape) {
    return std::tie(shape.requests, shape.nodes, shape.tolerations, shape.host_ports, shape.may_preempt);
  };
  return verdicts_ == other.verdicts_ && (empty() || shown(*shape_) == shown(*other.shape_));
}

size_t Refusals::hash() const {
  if (empty()) return 0;
  size_t hash = absl::HashOf(verdicts_, shape_->requests.cpu(), shape_->requests.memory());
  const auto mix = [&](const Selector& selector) {
    for (const Requirement& requirement : selector.requirements) hash = absl::HashOf(hash, requirement.values);
  };
  mix(shape_->nodes.selector);
  for (const NodeTerm& term : shape_->nodes.affinity.value_or(std::vector<NodeTerm>())) mix(term.labels);
  return hash;
}

}  // namespace plimsoll
