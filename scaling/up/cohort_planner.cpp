#include "scaling/up/cohort_planner.h"

#include <algorithm>

#include "scaling/up/round_planner.h"
#include "scaling/up/trial_log.h"

namespace plimsoll {
namespace {

constexpr size_t kLongestChain = 32;
constexpr size_t kRecentNodes = 16;

bool share_domains(const PodShape& follower, const Node& a, const Node& b) {
  return std::ranges::all_of(follower.affinity, [&](const AffinityTerm& term) {
    return a.labels.get(term.topology_key) == b.labels.get(term.topology_key);
  });
}

}  // namespace

CohortPlanner::CohortPlanner(ScaleUpTrial& trial, const Cohorts& cohorts, ExpanderChain& expanders)
    : trial_(trial), cohorts_(cohorts), expanders_(expanders) {
  const Time waiting_since = oldest_waiting(trial.open_batches());
  for (const GroupState& group : trial.states().groups) {
    if (trial.may_grow(group)) preferred_first_.push_back(&group);
  }
  std::ranges::stable_sort(preferred_first_, {}, [&](const GroupState* group) {
    return std::tuple(failure_since(*group, waiting_since), expanders.leading_rank(*group), group->price.hourly);
  });
}

void CohortPlanner::buy(PodBatches followers) {
  followers_ = std::move(followers);
  // Room on a partner's own node is the scarcest. The end of a chain goes before its links, which it fetches.
  std::ranges::stable_sort(followers_, {}, [&](const PodBatch* batch) {
    return std::tuple(!needs_same_host(batch->shape()), cohorts_.is_wanted(*batch), -int64_t{priority_of(*batch)},
                      trial_.suitable(*batch).size(), -batch->shape().requests.cpu());
  });
  if (is_spent() || is_served() || try_recent_nodes()) return;
  homes_ = preferred_first_;
  std::erase_if(homes_, [&](const GroupState* group) {
    return std::ranges::none_of(followers_, [&](const PodBatch* batch) { return trial_.suits(*group, *batch); });
  });
  if (!try_homes(false)) try_homes(true);
}

bool CohortPlanner::is_served() const {
  return std::ranges::all_of(followers_, [](const PodBatch* batch) { return batch->remaining() == 0; });
}

std::vector<const NodeInfo*> CohortPlanner::recent_nodes() const {
  const std::span purchases(trial_.purchases());
  std::vector<const NodeInfo*> infos;
  for (const Purchase& purchase : purchases.last(std::min(purchases.size(), kRecentNodes)))
    infos.push_back(purchase.node_info);
  return infos;
}

// Small cohorts share nodes, but only where the whole of one fits.
bool CohortPlanner::try_recent_nodes() {
  const ScaleUpTrial::Checkpoint before = trial_.checkpoint();
  return std::ranges::any_of(recent_nodes(), [&](const NodeInfo* info) {
    if (try_fill(*info) && is_served() && trial_.purchases().size() == before.purchases) return true;
    trial_.restore(before);
    return false;
  });
}

// Unless the pods that a home leaves may spill into other groups, only a home that leaves none will do.
bool CohortPlanner::try_homes(bool spilling) {
  const ScaleUpTrial::Checkpoint before = trial_.checkpoint();
  Shortfall least = spilling ? shortfall_of(followers_) : Shortfall();
  std::vector<Option> options;
  std::vector<TrialLog> logs;
  for (const GroupState* home : homes_) {
    grow(*home);
    if (spilling && trial_.purchases().size() > before.purchases) {
      for (const GroupState* other : homes_) grow(*other);
    }
    const Shortfall shortfall = shortfall_of(followers_);
    if (shortfall < least) {
      least = shortfall;
      options.clear();
      logs.clear();
    }
    if (shortfall == least && trial_.purchases().size() > before.purchases) {
      options.push_back(option_since(trial_, before, *home));
      logs.emplace_back(trial_, before);
    }
    trial_.restore(before);
  }
  if (options.empty()) return false;
  logs[static_cast<size_t>(&expanders_.choose(options) - options.data())].repeat(trial_);
  return true;
}

void CohortPlanner::grow(const GroupState& group) {
  while (!is_spent() && !is_served()) {
    // The node is taken from the quota first, since filling it may buy others.
    const ScaleUpTrial::Checkpoint before = trial_.checkpoint();
    const auto is_of_use = [&](const NodeTemplate* variant) {
      const NodeInfo* info = trial_.try_add_empty_node(group, variant);
      if (info != nullptr && try_fill(*info)) return true;
      trial_.restore(before);
      return false;
    };
    if (std::ranges::none_of(trial_.quota().next_variants(group), is_of_use)) return;
    // Those that were bought for partners have room too.
    for (size_t i = before.purchases + 1; i < trial_.purchases().size(); ++i)
      try_fill(*trial_.purchases()[i].node_info);
  }
}

bool CohortPlanner::try_fill(const NodeInfo& info) {
  size_t placed = 0;
  bool needs_more_nodes = false;
  for (PodBatch* batch : followers_) {
    if (needs_more_nodes && cohorts_.is_wanted(*batch)) continue;  // Its pods are kept to be fetched there.
    const size_t count = place(*batch, info, SIZE_MAX);
    placed += count;
    needs_more_nodes = needs_more_nodes || (count > 0 && batch->remaining() > 0);
  }
  return placed > 0;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the longest chain.
size_t CohortPlanner::place(PodBatch& batch, const NodeInfo& info, size_t limit) {
  --steps_left_;
  if (batch.remaining() == 0 || !batch.fitter().fits_alone(info)) return 0;
  const auto rejection = batch.fitter().check_neighbours(info);
  const bool lacks_partner = rejection && rejection->rule == Rule::InterPodAffinity && rejection->may_pass;
  if (!lacks_partner) return trial_.placer().load(batch, info, limit);
  if (fetching_.size() >= kLongestChain || std::ranges::count(fetching_, &batch) > 0) return 0;
  fetching_.push_back(&batch);
  size_t placed = 0;
  for (PodBatch* partner : cohorts_.partners_of(batch)) {
    if (placed > 0 || is_spent()) break;
    --steps_left_;
    // One with the same terms lacks the same partner.
    if (partner->remaining() > 0 && partner->shape().affinity != batch.shape().affinity)
      placed = place_with(*partner, batch, info, limit);
  }
  fetching_.pop_back();
  return placed;
}

size_t CohortPlanner::place_with(PodBatch& partner, PodBatch& batch, const NodeInfo& info, size_t limit) {
  const ScaleUpTrial::Checkpoint before = trial_.checkpoint();
  size_t placed = 0;
  const auto try_partner_on = [&](const NodeInfo* host) {
    if (host != nullptr && place(partner, *host, 1) > 0) placed = trial_.placer().load(batch, info, limit);
    if (placed == 0) trial_.restore(before);
    return placed > 0 || is_spent();
  };
  if (try_partner_on(&info) || needs_same_host(batch.shape())) return placed;
  for (const NodeInfo* host : recent_nodes()) {
    if (host != &info && share_domains(batch.shape(), info.node, host->node) && try_partner_on(host)) return placed;
  }
  for (const GroupState* group : preferred_first_) {
    const auto hosts_partner = [&](const NodeTemplate* variant) {
      return share_domains(batch.shape(), info.node, variant->node()) &&
             try_partner_on(trial_.try_add_empty_node(*group, variant));
    };
    if (trial_.suits(*group, partner) && std::ranges::any_of(trial_.quota().next_variants(*group), hosts_partner))
      break;
  }
  return placed;
}
// NOLINTEND(misc-no-recursion)

}  // namespace plimsoll
