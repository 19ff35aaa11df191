#include "controller/compare/growth_pairing.h"

#include "support/text.h"

namespace plimsoll {
namespace {

// Cluster Autoscaler grows one group in each loop of 10 s.
constexpr Duration kIncumbentAtRest = 25s;

int64_t total_of(const std::map<GroupId, int>& nodes) {
  int64_t total = 0;
  for (const auto& [group, count] : nodes) total += count;
  return total;
}

std::string why_nothing_is_ordered(const ScaleUpPlan& plan) {
  for (const auto* list : {&plan.unserved, &plan.skipped}) {
    if (!list->empty())
      return fmt::format("for {}, {}", name_first(list->front().pods), shorten(list->front().str(), 500));
  }
  return plan.fitting.empty() ? "it saw no pod waiting"
                              : "the waiting pods fitted nodes that were there or on their way";
}

}  // namespace

// Returns the increases.
GrowthPairing::Nodes GrowthPairing::note_targets(const Plan& plan) {
  Nodes increases;
  const Nodes before = std::exchange(targets_, {});
  for (const GroupSummary& group : plan.groups) {
    if (!group.set_aside.empty()) continue;
    targets_[group.id] = group.from;
    prices_[group.id] = group.price.hourly;
    const auto old = before.find(group.id);
    if (old != before.end() && group.from > old->second) increases[group.id] = group.from - old->second;
  }
  return increases;
}

void GrowthPairing::note_wish(const Plan& plan, const Nodes& wish, bool targets_rose) {
  if (wish_.empty()) wish_since_ = plan.made;
  const Nodes before = std::exchange(wish_, wish);
  if (targets_rose || wish == before) return;
  if (!episode_ && total_of(wish) <= total_of(before)) return;
  Episode& episode = episode_ ? *episode_ : episode_.emplace();
  for (const auto& [group, count] : wish) episode.running[group] += count;
  for (const auto& [group, count] : before) episode.running[group] -= count;
  std::erase_if(episode.running, [](const auto& entry) { return entry.second <= 0; });
  episode.changed = plan.made;
  if (total_of(episode.running) <= total_of(episode.ours)) return;
  episode.ours = episode.running;
  episode.our_time = std::min(episode.our_time, plan.made);
  std::vector<PodRef> pods;
  for (const Resize& resize : plan.scale_up.resizes) pods.insert(pods.end(), resize.pods.begin(), resize.pods.end());
  if (!wish.empty()) episode.subject = pods.empty() ? plan.scale_up.resizes.front().cause.str() : name_first(pods);
}

std::optional<Pairing> GrowthPairing::follow(const Plan& plan, Deadline& deadline) {
  const Nodes increases = note_targets(plan);
  if (!increases.empty()) {
    // A wish that was given up on may still stand.
    if (!episode_) {
      episode_ = {
          .running = wish_, .ours = wish_, .our_time = wish_.empty() ? kNever : wish_since_, .why_not = why_not_};
    }
    for (const auto& [group, count] : increases) episode_->theirs[group] += count;
    episode_->their_time = std::min(episode_->their_time, plan.made);
    episode_->changed = plan.made;
  }
  Nodes wish;
  for (const Resize& resize : plan.scale_up.resizes) wish[resize.group] += resize.to - resize.from;
  note_wish(plan, wish, !increases.empty());
  why_not_ = wish.empty() ? why_nothing_is_ordered(plan.scale_up) : "";
  if (!episode_) return std::nullopt;

  const bool is_settled =
      wish.empty() && (episode_->ours == episode_->theirs || deadline.passed(episode_->changed + kIncumbentAtRest));
  // A cluster that never comes to rest is cut into episodes all the same.
  if (!is_settled && !deadline.passed(std::min(episode_->our_time, episode_->their_time) + kPatienceWithIncumbent)) {
    if (episode_->ours.empty() && episode_->theirs.empty()) episode_.reset();
    return std::nullopt;
  }
  std::optional<Pairing> ended = open();
  episode_.reset();
  return ended;
}

Pairing::Side GrowthPairing::side_of(const Nodes& nodes, Time time, std::string_view verb) const {
  Pairing::Side side{.time = time};
  std::vector<std::string> parts;
  for (const auto& [group, count] : nodes) {
    parts.push_back(fmt::format("{} to {}", count, group));
    side.hourly_cost += count * prices_.at(group);
  }
  side.what = fmt::format("{} {}", verb, parts.empty() ? "nothing" : shorten(join(parts, ", "), 1000));
  return side;
}

std::optional<Pairing> GrowthPairing::open() const {
  if (!episode_) return std::nullopt;
  using enum Pairing::Outcome;
  const Episode& episode = *episode_;
  Pairing pairing{Direction::Up, episode.ours == episode.theirs ? Agreed : Differed,
                  episode.subject.empty() ? "a scale-up" : "a scale-up for " + episode.subject,
                  side_of(episode.ours, episode.our_time, "would add"),
                  side_of(episode.theirs, episode.their_time, "added")};
  if (episode.theirs.empty()) pairing.outcome = OnlyPlimsoll;
  if (episode.ours.empty()) {
    pairing.outcome = OnlyIncumbent;
    pairing.plimsoll.what += ": " + episode.why_not;
  }
  return pairing;
}

}  // namespace plimsoll
