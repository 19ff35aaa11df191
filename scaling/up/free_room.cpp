#include "scaling/up/free_room.h"

#include <algorithm>
#include <array>

#include "scaling/up/buying.h"
#include "scaling/up/cohort_planner.h"
#include "scaling/up/packing_judge.h"
#include "scaling/up/refill.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxFirstGroups = 8;
constexpr size_t kMaxPromotions = 16;
constexpr size_t kMaxPromotionSteps = 50'000;  // Each is one pod or one node in one first fit.

class FreeRoomSearch {
 public:
  FreeRoomSearch(Placer& placer, const FreeNodes& nodes, const BuyingTerms& terms, const PurchaseMemory* memory)
      : placer_(placer), nodes_(nodes), terms_(terms), memory_(memory) {}

  std::vector<const Pod*> run() {
    Best remembered;
    Best anew;
    if (try_remembered(remembered) || try_first_fits(anew)) return {};
    if (const Best& least = remembered.is_better_than(anew) ? remembered : anew; !least.all_in_waves) {
      const bool may_be_own_order = terms_.buy && !is_newer_than_order(least.newest);
      if (try_repacking(anew)) return {};
      if (const auto wave = may_be_own_order ? try_own_order(anew) : std::nullopt) return *wave;
    }
    const bool would_buy_needlessly = remembered.remainder.would_buy && !anew.remainder.would_buy;
    apply((would_buy_needlessly || !remembered.method || anew.is_better_than(remembered) ? anew : remembered).method);
    return {};
  }

 private:
  using Method = std::function<void()>;

  struct Best {
    Method method;
    Remainder remainder;

    // Of the hopeful pods that it leaves.
    bool all_in_waves = true;
    Time newest;

    bool is_better_than(const Best& other) const { return method && remainder.is_better_than(other.remainder); }
  };

  void start_again() {
    placer_.rewind(start_);
    expect_daemons(placer_.simulation(), nodes_);
  }

  void apply(const Method& method) {
    start_again();
    method();
  }

  void fill(std::span<const NodeInfo* const> infos) { placer_.fill(placer_.open_batches(), infos); }

  // Some pods have no hope but the used nodes, and a packing must not get rid of the others at their cost.
  static bool is_complete(const Remainder& remainder, const Best& best) {
    return remainder.hopeful.empty() && (!best.method || remainder.hopeless <= best.remainder.hopeless);
  }

  // Like the other tries, it returns whether the packing is complete, and then leaves it in place.
  bool try_method(const Method& method, Best& best) {
    apply(method);
    Remainder remainder = judge_.judge();
    if (is_complete(remainder, best)) return true;
    if (best.method && !remainder.is_better_than(best.remainder)) return false;
    best = {method, std::move(remainder)};
    for (const PodBatch* batch : best.remainder.hopeful) {
      for (const Pod* pod : batch->unplaced()) {
        best.all_in_waves = best.all_in_waves && memory_ != nullptr && memory_->waves.is_in_wave(*pod);
        best.newest = std::max(best.newest, pod->created);
      }
    }
    return false;
  }

  bool try_remembered(Best& best) {
    if (memory_ == nullptr) return false;
    const auto packing =
        std::make_shared<RememberedPacking>(placer_, nodes_, memory_->pods, terms_.pass.inputs.resizing);
    const auto as_bought = [this, packing] {
      // The scheduler waits neither for the other nodes nor for daemons.
      placer_.rewind(start_);
      fill(nodes_.others_and_arrived);
      packing->fill_as_bought();
    };
    const auto as_packed = [this, packing] { packing->fill_as_packed(nodes_.others); };
    // Steered pods go where this puts them, so it must be the same from one pass to the next.
    if (terms_.pass.inputs.steers) return try_method(as_packed, best) || try_method(as_bought, best);
    return try_method(as_bought, best) || try_method(as_packed, best);
  }

  bool try_first_fits(Best& best) {
    const auto try_order = [&](const std::vector<UpcomingNodes::OfGroup>& groups) {
      const auto in_order = [this, groups] {
        fill(nodes_.others);
        fill_in_order(placer_, groups);
      };
      return try_method(in_order, best);
    };
    start_again();
    choosiest_first_ = choosiest_first(placer_, nodes_);
    std::vector<UpcomingNodes::OfGroup> groups = nodes_.fresh;
    if (try_order(groups) || try_first_fit(choosiest_first_, false, best)) return true;
    if (groups.size() > 1 && try_order({groups.rbegin(), groups.rend()})) return true;
    const auto has_affinity = [](const PodBatch* batch) { return !batch->shape().affinity.empty(); };
    if (std::ranges::none_of(placer_.open_batches(), has_affinity)) return false;
    if (try_method([this] { fill_cohorts_first(); }, best)) return true;
    // Where a pod goes decides which groups can be bought for those that follow it.
    for (size_t first = 1; first < std::min(groups.size(), kMaxFirstGroups); ++first) {
      std::ranges::rotate(groups, groups.begin() + 1);
      if (try_order(groups)) return true;
    }
    return false;
  }

  bool try_first_fit(const PodBatches& batches, bool from_last_node, Best& best) {
    const auto first_fit = [this, batches, from_last_node] {
      std::vector<const NodeInfo*> infos = nodes_.others;
      infos.insert(infos.end(), fresh_.begin(), fresh_.end());
      if (from_last_node) std::reverse(infos.end() - std::ssize(fresh_), infos.end());
      placer_.fill(batches, infos);
    };
    return try_method(first_fit, best);
  }

  // First fit again and again, where a batch moves forward each time that it is left over.
  bool try_promoting_leftovers(Best& best) {
    PodBatches batches = choosiest_first_;
    size_t steps = nodes_.others.size() + fresh_.size();
    for (const PodBatch* batch : batches) steps += batch->pods.size();
    absl::flat_hash_map<const PodBatch*, size_t> misses;
    for (size_t round = 0; round < std::min(kMaxPromotions, kMaxPromotionSteps / steps); ++round) {
      for (const PodBatch* batch : placer_.open_batches()) ++misses[batch];
      std::ranges::stable_sort(batches, std::greater(), [&](const PodBatch* batch) {
        const auto found = misses.find(batch);
        return found != misses.end() ? found->second : 0;
      });
      if (try_first_fit(batches, round / 2 % 2 == 1, best)) return true;
    }
    return false;
  }

  bool try_repacking(Best& best) {
    return best.remainder.is_worth_repacking &&
           (try_promoting_leftovers(best) || try_method([this] { fill_as_if_buying(); }, best));
  }

  // The fresh nodes are the stock of a trial, and then take whatever else fits.
  void fill_from_stock(const std::function<void(ScaleUpTrial&, ExpanderChain&)>& plan) {
    static constexpr std::array kTightest{Expander::Price};
    fill(nodes_.others);
    RemainingQuota quota = quota_before();
    ScaleUpTrial trial(placer_, terms_.pass.states, quota, nodes_.fresh);
    const Priorities none;
    ExpanderChain expanders(kTightest, none, 0);
    plan(trial, expanders);
    fill(fresh_);
  }

  void fill_as_if_buying() {
    fill_from_stock(
        [](ScaleUpTrial& trial, ExpanderChain& expanders) { buy_nodes({}, trial, expanders, {}, Ordering::AtOnce); });
  }

  void fill_cohorts_first() {
    fill_from_stock([](ScaleUpTrial& trial, ExpanderChain& expanders) {
      const Cohorts cohorts(trial.placer().simulation().topology(), trial.open_batches());
      CohortPlanner planner(trial, cohorts, expanders);
      for (const PodBatches& followers : cohorts.all()) planner.buy(followers);
    });
  }

  // Empty unless the packing stands.
  std::optional<std::vector<const Pod*>> try_own_order(const Best& best) {
    start_again();
    const auto kind = repeat_own_order(placer_, terms_.pass.states, nodes_, quota_before(), terms_.buy);
    if (kind == OrderKind::RehearsedWave) return pods_of_wave();
    if (kind && !judge_.judge().would_buy) return std::vector<const Pod*>();
    fill(nodes_.others);
    fill(fresh_);
    // An order that was cut short, as by --max-nodes-per-scaleup, is carried on from its own packing.
    if ((kind && best.remainder.would_buy) || is_complete(judge_.judge(), best)) return std::vector<const Pod*>();
    return std::nullopt;
  }

  std::vector<const Pod*> pods_of_wave() {
    std::vector<const Pod*> pods;
    for (const Placer::Placement& placement : placer_.placements_since(start_)) pods.push_back(placement.pod);
    for (const PodBatch* batch : placer_.open_batches()) {
      if (judge_.suits_growing_group(*batch)) std::ranges::copy(batch->unplaced(), std::back_inserter(pods));
    }
    return pods;
  }

  // Then the order was not planned for these pods, and it would be a waste to plan it again.
  bool is_newer_than_order(Time created) const {
    Time ordered;
    for (const UpcomingNodes::OfGroup& fresh : nodes_.fresh) ordered = std::max(ordered, fresh.group->last_grown());
    return memory_ != nullptr && ordered != Time() && created > ordered;
  }

  RemainingQuota quota_before() const { return quota_before_order(terms_.pass, nodes_, terms_.quota); }

  Placer& placer_;
  const FreeNodes& nodes_;
  const BuyingTerms& terms_;
  const PurchaseMemory* memory_;
  const Placer::Mark start_ = placer_.mark();
  const std::vector<const NodeInfo*> fresh_ = nodes_.all_fresh();
  PodBatches choosiest_first_;
  PackingJudge judge_{placer_, terms_.pass.states, nodes_, terms_.quota};
};

}  // namespace

std::vector<const Pod*> use_free_room(Placer& placer, const FreeNodes& nodes, const BuyingTerms& terms,
                                      const PurchaseMemory* memory) {
  if (nodes.fresh.empty()) {
    placer.fill(placer.open_batches(), nodes.others);
    return {};
  }
  return FreeRoomSearch(placer, nodes, terms, memory).run();
}

}  // namespace plimsoll
