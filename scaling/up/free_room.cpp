#include "scaling/up/free_room.h"

#include <algorithm>
#include <array>

#include "scaling/up/buying.h"
#include "scaling/up/refill.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxFirstGroups = 8;
constexpr size_t kMaxPromotions = 16;
constexpr size_t kMaxPromotionSteps = 50'000;  // Each is one pod or one node in one first fit.

// The pods that a packing leaves, without those that no node of any group could take.
struct Leftover {
  // By priority: those that no new node would take, and those for which a limit may leave none.
  std::map<int, std::pair<size_t, size_t>, std::greater<>> at_risk;
  size_t pods = 0;
  Shortfall shortfall;

  bool would_buy = false;
  bool is_worth_repacking = false;
  bool all_in_waves = true;
  Time newest;  // When the last of them was created.

  bool is_better_than(const Leftover& other) const {
    return std::tie(at_risk, pods, shortfall) < std::tie(other.at_risk, other.pods, other.shortfall);
  }
};

class FreeRoomSearch {
 public:
  FreeRoomSearch(Placer& placer, const FreeNodes& nodes, const BuyingTerms& terms, const PurchaseMemory* memory)
      : placer_(placer), nodes_(nodes), terms_(terms), memory_(memory) {}

  std::vector<const Pod*> run() {
    Best remembered;
    Best anew;
    if (try_remembered(remembered) || try_first_fits(anew)) return {};
    const Leftover& least = (remembered.is_better_than(anew) ? remembered : anew).leftover;
    if (!least.all_in_waves) {
      const bool may_be_own_order = terms_.buy && !is_newer_than_order(least.newest);
      if (try_repacking(anew)) return {};
      if (const auto wave = may_be_own_order ? try_own_order() : std::nullopt) return *wave;
    }
    const bool would_buy_needlessly = remembered.leftover.would_buy && !anew.leftover.would_buy;
    apply((would_buy_needlessly || !remembered.method || anew.is_better_than(remembered) ? anew : remembered).method);
    return {};
  }

 private:
  using Method = std::function<void()>;

  struct Best {
    Method method;
    Leftover leftover;

    bool is_better_than(const Best& other) const { return method && leftover.is_better_than(other.leftover); }
  };

  void apply(const Method& method) {
    placer_.rewind(start_);
    method();
  }

  void fill(std::span<const NodeInfo* const> infos) { placer_.fill(placer_.open_batches(), infos); }

  // Like the other tries, it returns whether no pod is left, and then the packing stands.
  bool try_method(const Method& method, Best& best) {
    apply(method);
    Leftover leftover = judge();
    if (leftover.pods == 0) return true;
    if (!best.method || leftover.is_better_than(best.leftover)) best = {method, std::move(leftover)};
    return false;
  }

  bool try_remembered(Best& best) {
    if (memory_ == nullptr) return false;
    const auto packing =
        std::make_shared<RememberedPacking>(placer_, nodes_, memory_->pods, terms_.pass.inputs.resizing);
    const auto as_bought = [this, packing] {
      fill(nodes_.others_and_arrived);  // The scheduler will not wait for the rest.
      packing->fill_as_bought();
    };
    const auto as_packed = [this, packing] {
      fill(nodes_.others);
      packing->fill_as_packed();
    };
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
    placer_.rewind(start_);
    choosiest_first_ = choosiest_first(placer_, nodes_);
    std::vector<UpcomingNodes::OfGroup> groups = nodes_.fresh;
    if (try_order(groups) || try_first_fit(choosiest_first_, false, best)) return true;
    if (groups.size() > 1 && try_order({groups.rbegin(), groups.rend()})) return true;
    const auto has_affinity = [](const PodBatch* batch) { return !batch->shape().affinity.empty(); };
    if (std::ranges::none_of(placer_.open_batches(), has_affinity)) return false;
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
    return best.leftover.is_worth_repacking &&
           (try_promoting_leftovers(best) || try_method([this] { plan_with_stock(); }, best));
  }

  void plan_with_stock() {
    static constexpr std::array kTightest{Expander::Price};
    fill(nodes_.others);
    RemainingQuota quota = quota_before();
    ScaleUpTrial trial(placer_, terms_.pass.states, quota, nodes_.fresh);
    const Priorities none;
    ExpanderChain expanders(kTightest, none, 0);
    buy_nodes({}, trial, expanders, {}, Ordering::AtOnce);
    fill(fresh_);
  }

  // Empty unless the packing stands.
  std::optional<std::vector<const Pod*>> try_own_order() {
    placer_.rewind(start_);
    const auto kind = repeat_own_order(placer_, terms_.pass.states, nodes_, quota_before(), terms_.buy);
    if (kind == OrderKind::RehearsedWave) return pods_of_wave();
    if (kind && !judge().would_buy) return std::vector<const Pod*>();
    fill(nodes_.others);
    fill(fresh_);
    return kind || judge().pods == 0 ? std::optional(std::vector<const Pod*>()) : std::nullopt;
  }

  std::vector<const Pod*> pods_of_wave() {
    std::vector<const Pod*> pods;
    for (const Placer::Placement& placement : placer_.placements_since(start_)) pods.push_back(placement.pod);
    for (const PodBatch* batch : placer_.open_batches()) {
      if (!probe_.suitable(*batch).empty()) std::ranges::copy(batch->unplaced(), std::back_inserter(pods));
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

  bool suits_fresh(const PodBatch& batch) const {
    return std::ranges::any_of(nodes_.fresh, [&](const UpcomingNodes::OfGroup& fresh) {
      return batch.fitter.fits_alone(fresh.group->node_template->node_info());
    });
  }

  Leftover judge() {
    PodBatches left = placer_.open_batches();
    std::erase_if(left, [&](const PodBatch* batch) { return probe_.suitable(*batch).empty() && !suits_fresh(*batch); });
    Leftover leftover{.shortfall = shortfall_of(left), .is_worth_repacking = is_worth_repacking(left)};
    for (const PodBatch* batch : left) {
      leftover.pods += batch->remaining();
      for (const Pod* pod : batch->unplaced()) {
        leftover.all_in_waves = leftover.all_in_waves && memory_ != nullptr && memory_->waves.is_in_wave(*pod);
        leftover.newest = std::max(leftover.newest, pod->created);
      }
    }
    judge_risks(std::move(left), leftover);
    return leftover;
  }

  // A pod is safe if a new node would take it, and its group could add one for every pod that is left.
  void judge_risks(PodBatches unsafe, Leftover& leftover) {
    absl::flat_hash_set<const PodBatch*> buyable;
    const auto pods = static_cast<int>(leftover.pods);
    for (const GroupState& group : terms_.pass.states.groups) {
      const auto suits = [&](const PodBatch* batch) { return probe_.suits(group, *batch); };
      if (std::ranges::none_of(unsafe, suits)) continue;
      const bool is_ample = probe_.affordable(group, pods) == pods;
      probe_.try_add_node(group, [&](const NodeInfo& info) {
        std::erase_if(unsafe, [&](const PodBatch* batch) {
          if (!suits(batch) || batch->fitter.check(info)) return false;
          buyable.insert(batch);
          return is_ample;
        });
        return false;
      });
    }
    leftover.would_buy = !buyable.empty();
    for (const PodBatch* batch : unsafe) {
      auto& [unbuyable, limited] = leftover.at_risk[priority_of(*batch)];
      (buyable.contains(batch) ? limited : unbuyable) += batch->remaining();
    }
  }

  // Not if the pods need more in all than their nodes have left, unless some have been parted from their partners.
  bool is_worth_repacking(const PodBatches& left) const {
    Resources needed;
    for (const PodBatch* batch : left) {
      if (!suits_fresh(*batch)) continue;
      if (!batch->shape().affinity.empty()) return true;
      needed.add(batch->shape().requests, static_cast<int64_t>(batch->remaining()));
    }
    if (needed.pods() == 0) return false;
    absl::flat_hash_set<const NodeInfo*> infos(fresh_.begin(), fresh_.end());
    for (const Placer::Placement& placement : placer_.placements_since(start_)) infos.insert(placement.node_info);
    for (const NodeInfo* info : infos) (needed += info->used) -= info->node.allocatable;
    return needed.cpu() <= 0 && needed.memory() <= 0 && needed.pods() <= 0;
  }

  Placer& placer_;
  const FreeNodes& nodes_;
  const BuyingTerms& terms_;
  const PurchaseMemory* memory_;
  const Placer::Mark start_ = placer_.mark();
  const std::vector<const NodeInfo*> fresh_ = nodes_.all_fresh();
  PodBatches choosiest_first_;
  RemainingQuota quota_ = terms_.quota;
  ScaleUpTrial probe_{placer_, terms_.pass.states, quota_};  // It tries new nodes, and never keeps one.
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
