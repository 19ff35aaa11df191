#include "scaling/up/refusal.h"

namespace plimsoll {
namespace {

GroupStanding standing_of(const GroupState& group, const RemainingQuota& quota) {
  return {group.id(), group.node_template, quota.refusal(group)};
}

GroupVerdict verdict_from(const std::optional<Rejection>& rejection) {
  if (!rejection) return {};
  return {GroupVerdict::Kind::Rejects, rejection->rule, rejection->wording, rejection->subject_or_empty()};
}

GroupVerdict ask_template(const NodeInfo& alone, const Fitter& fitter, Simulation& simulation) {
  if (!fitter.depends_on_others() || !fitter.fits_alone(alone)) return verdict_from(fitter.check(alone));
  const Simulation::Mark before = simulation.mark();
  GroupVerdict verdict = verdict_from(fitter.check(simulation.add_copy(alone)));
  simulation.rewind(before);
  return verdict;
}

// Not fitting is told first, since lifting a limit would not help such a pod.
GroupVerdict verdict_of(const GroupState& group, const GroupStanding& standing, const Fitter& fitter,
                        Simulation& simulation, const RemainingQuota& quota) {
  if (!group.node_template || (standing.obstacle && standing.obstacle->obstacle == Obstacle::SetAside)) return {};
  if (!group.variants.are_several()) return ask_template(group.node_template->node_info(), fitter, simulation);
  const Simulation::Mark before = simulation.mark();
  const auto variants = quota.next_variants(group);
  const auto takes_it = [&](const NodeTemplate* variant) {
    const bool fits = !fitter.check(simulation.add_copy(variant->node_info()));
    simulation.rewind(before);
    return fits;
  };
  if (std::ranges::any_of(variants, takes_it)) return {};
  const auto suits = [&](const auto& variant) { return fitter.fits_alone(variant->node_info()); };
  const bool suits_a_zone = std::ranges::any_of(group.variants.usual, suits);
  if (suits_a_zone && variants.size() < group.variants.usual.size() && !standing.obstacle)
    return {GroupVerdict::Kind::NextIsElsewhere};
  GroupVerdict verdict = ask_template(group.node_template->node_info(), fitter, simulation);
  if (!suits_a_zone && std::ranges::any_of(group.variants.hoped, suits))
    verdict.kind = GroupVerdict::Kind::RejectsUnlessProven;
  return verdict;
}

}  // namespace

std::optional<Refusal> refusal_of(const GroupState& group, const SharedShape& shape, const Fitter& fitter,
                                  Simulation& simulation, const RemainingQuota& quota) {
  const GroupStanding standing = standing_of(group, quota);
  return standing.refusal(verdict_of(group, standing, fitter, simulation, quota), shape);
}

Canvass::Canvass(const GroupStates& states, Simulation& simulation, const RemainingQuota& quota)
    : states_(states), simulation_(simulation), quota_(quota) {}

NoScaleUp Canvass::ask(std::span<const Pod* const> pods, const Fitter& fitter) {
  using enum NoScaleUpReason;
  const SharedShape& shape = pods.front()->shape;
  if (const auto rejection = fitter.check_anywhere())
    return {{FitsNowhere, sentence_for(*rejection, shape, nullptr)}, refs_of(pods)};
  const std::vector<GroupState>& groups = states_.groups;
  if (groups.empty()) {
    return {{NoGroups, "there is no node group; annotate one with its bounds, or name it with --nodes"}, refs_of(pods)};
  }
  std::vector<GroupVerdict> by_group;
  by_group.reserve(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i == groups_->size()) groups_->push_back(standing_of(groups[i], quota_));
    by_group.push_back(verdict_of(groups[i], (*groups_)[i], fitter, simulation_, quota_));
  }
  const Answers& answers = share(std::move(by_group));
  if (!answers.pass_limit.empty()) return {{PassLimit, answers.pass_limit}, refs_of(pods)};
  return {{EveryGroupRefuses, "no group can serve it"}, refs_of(pods), {answers.verdicts, shape}};
}

const Canvass::Answers& Canvass::share(std::vector<GroupVerdict> by_group) {
  if (const auto found = known_.find(by_group); found != known_.end()) return found->second;
  Refusals::Verdicts verdicts{groups_, std::move(by_group)};
  Answers answers;
  for (size_t i = 0; i < groups_->size(); ++i) {
    const std::optional<Refusal>& obstacle = (*groups_)[i].obstacle;
    if (!obstacle || verdicts.by_group[i].wording != nullptr) continue;
    if (obstacle->limit) verdicts.limits.insert(*obstacle->limit);
    if (obstacle->obstacle == Obstacle::PassLimit) answers.pass_limit = obstacle->why;
  }
  answers.verdicts = std::make_shared<Refusals::Verdicts>(std::move(verdicts));
  const absl::Span<const GroupVerdict> key = answers.verdicts->by_group;
  return known_.emplace(key, std::move(answers)).first->second;
}

void abridge(std::vector<NoScaleUp>& unserved) {
  constexpr size_t kMostToldApart = 10'000;  // In refusals, as is the next.
  constexpr size_t kMostListed = 50'000;
  absl::flat_hash_map<Refusals, size_t> places;
  std::vector<NoScaleUp> kept;
  size_t listed = 0;
  for (NoScaleUp& each : unserved) {
    if (each.reason.code == NoScaleUpReason::EveryGroupRefuses) {
      const auto [place, is_new] = places.try_emplace(each.refusals, kept.size());
      if (!is_new && listed > kMostToldApart) {
        std::ranges::move(each.pods, std::back_inserter(kept[place->second].pods));
        continue;
      }
    }
    if (listed > kMostListed && !each.refusals.empty()) each.refusals.make_brief();
    listed += each.refusals.size();
    kept.push_back(std::move(each));
  }
  unserved = std::move(kept);
}

}  // namespace plimsoll
