#include "scaling/up/buying.h"

#include <algorithm>
#include <array>

#include "scaling/up/cohort_planner.h"
#include "scaling/up/trial_log.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxPriorityTiers = 32;  // The priorities below these are served together.
constexpr size_t kMaxShutGroups = 4;

class PurchasePlanner {
 public:
  PurchasePlanner(ScaleUpTrial& trial, const BalanceSettings& balance, Ordering ordering)
      : trial_(trial), balance_(balance), ordering_(ordering), pending_(trial.open_batches()) {}

  OrderKind buy(ExpanderChain& expanders) {
    const Checkpoint start = trial_.checkpoint();
    const Shortfall demand = shortfall_of(pending_);
    buy_for_tier(expanders);
    if (order_ != OrderKind::RehearsedWave && trial_.limit_holds_back_priority()) {
      try_instead(start, [&] {
        buy_by_priority(demand, expanders);
        return true;
      });
    }
    return order_;
  }

 private:
  using Checkpoint = ScaleUpTrial::Checkpoint;

  // Replaces all that was done since the start, if the attempt returns true and leaves fewer pods.
  bool try_instead(const Checkpoint& start, const std::function<bool()>& attempt) {
    const Shortfall before = shortfall_of(trial_.open_batches());
    const TrialLog log(trial_, start);
    const OrderKind order = order_;
    ordering_ = std::min(ordering_, Ordering::InOneWave);  // Pods that are left on purpose would spoil the comparison.
    trial_.restore(start);
    if (attempt() && shortfall_of(trial_.open_batches()) < before) return true;
    trial_.restore(start);
    log.repeat(trial_);
    order_ = order;
    return false;
  }

  void buy_by_priority(const Shortfall& demand, ExpanderChain& expanders) {
    static constexpr std::array kMostPods{Expander::MostPods, Expander::LeastNodes};
    size_t tiers = std::min(demand.size(), kMaxPriorityTiers);
    for (auto tier = demand.begin(); tiers > 1; ++tier, --tiers) {
      trial_.serve_down_to(tier->first);
      const Checkpoint start = trial_.checkpoint();
      buy_for_tier(expanders);
      if (!trial_.limit_holds_back_priority()) continue;
      // The expanders' favourite may use up the limit on fewer pods than another group would hold.
      try_instead(start, [&] {
        ExpanderChain by_pods = expanders.with(kMostPods);
        buy_for_tier(by_pods);
        return true;
      });
    }
    trial_.serve_down_to(INT_MIN);
    buy_for_tier(expanders);
  }

  void buy_for_tier(ExpanderChain& expanders) {
    const Checkpoint start = trial_.checkpoint();
    buy_for_all(expanders);
    if (order_ == OrderKind::RehearsedWave) return;
    keep_cohorts_together(start, expanders);
    shut_small_domains(start, expanders);
  }

  void buy_for_all(ExpanderChain& expanders) {
    trial_.top_up();
    if (expanders.wants_cheapest_mix()) {
      order_ = std::max(order_, buy_cheapest(trial_, balance_, expanders, ordering_));
    } else {
      RoundPlanner(trial_, balance_, expanders).buy();
    }
  }

  // The cohorts that were left incomplete go first. If that does not serve every follower, all the cohorts do.
  void keep_cohorts_together(const Checkpoint& start, ExpanderChain& expanders) {
    const auto has_affinity = [](const PodBatch* batch) { return !batch->shape().affinity.empty(); };
    if (std::ranges::none_of(trial_.open_batches(), has_affinity)) return;
    const Cohorts& cohorts = cohorts_ ? *cohorts_ : cohorts_.emplace(trial_.placer().simulation().topology(), pending_);
    const auto is_stranded = [&](const PodBatch* batch) {
      return batch->remaining() > 0 && trial_.serves(*batch) && !trial_.suitable(*batch).empty();
    };
    const auto is_incomplete = [&](const PodBatches& cohort) { return std::ranges::any_of(cohort, is_stranded); };
    const auto try_first = [&](const std::vector<PodBatches>& chosen) {
      try_instead(start, [&] { return buy_cohorts_first(cohorts, chosen, expanders); });
    };
    std::vector<PodBatches> incomplete;
    std::ranges::copy_if(cohorts.all(), std::back_inserter(incomplete), is_incomplete);
    if (incomplete.empty()) return;
    try_first(incomplete);
    if (incomplete.size() < cohorts.all().size() && std::ranges::any_of(cohorts.all(), is_incomplete))
      try_first(cohorts.all());
  }

  // Returns whether that placed any follower.
  bool buy_cohorts_first(const Cohorts& cohorts, const std::vector<PodBatches>& chosen, ExpanderChain& expanders) {
    const Placer::Mark start = trial_.placer().mark();
    CohortPlanner planner(trial_, cohorts, expanders);
    for (PodBatches followers : chosen) {
      std::erase_if(followers, [&](const PodBatch* batch) { return !trial_.serves(*batch); });
      planner.buy(std::move(followers));
    }
    if (trial_.placer().placements_since(start).empty()) return false;
    trial_.placer().revisit(trial_.open_batches());
    buy_for_all(expanders);
    return true;
  }

  // The first node in a domain makes the scheduler count it. If its group is then full, it holds back all the others.
  void shut_small_domains(const Checkpoint& start, ExpanderChain& expanders) {
    PodBatches spreading = trial_.open_batches();
    std::erase_if(spreading, [](const PodBatch* batch) { return batch->shape().spread.empty(); });
    if (spreading.empty()) return;
    ScaleUpTrial::Groups full;
    for (const GroupState& group : trial_.states().groups) {
      if (trial_.quota().taken(group) > start.quota.taken(group) && trial_.room(group) == 0) full.push_back(&group);
    }
    std::ranges::stable_sort(full, {}, [&](const GroupState* group) { return trial_.quota().taken(*group); });
    for (size_t count = 1; count <= std::min(full.size(), kMaxShutGroups); ++count) {
      if (try_instead(start, [&] { return buy_without(std::span(full).first(count), spreading, expanders); })) return;
    }
  }

  // Returns whether the groups stay shut for good, since no pod that is left could use them.
  bool buy_without(std::span<const GroupState* const> groups, const PodBatches& spreading, ExpanderChain& expanders) {
    const auto opens_domain = [&](const PodBatch* batch) {
      return batch->fitter().opens_domain(groups.back()->node_template->node());
    };
    if (std::ranges::none_of(spreading, opens_domain)) return false;
    trial_.bar({groups.begin(), groups.end()});
    buy_for_all(expanders);
    trial_.bar({});
    return std::ranges::none_of(trial_.open_batches(), [&](const PodBatch* batch) {
      return std::ranges::any_of(groups, [&](const GroupState* group) { return trial_.suits(*group, *batch); });
    });
  }

  ScaleUpTrial& trial_;
  const BalanceSettings& balance_;
  Ordering ordering_;
  PodBatches pending_;
  std::optional<Cohorts> cohorts_;
  OrderKind order_ = OrderKind::Plain;
};

}  // namespace

OrderKind buy_nodes(const DemandItem& item, ScaleUpTrial& trial, ExpanderChain& expanders,
                    const BalanceSettings& balance, Ordering ordering) {
  const ScaleUpTrial::Checkpoint start = trial.checkpoint();
  const OrderKind order =
      PurchasePlanner(trial, balance, item.all_or_nothing ? Ordering::AtOnce : ordering).buy(expanders);
  if (item.all_or_nothing && !trial.open_batches().empty()) trial.restore(start);
  return order;
}

}  // namespace plimsoll
