#include "scaling/devices/allocator.h"

#include <algorithm>
#include <set>

#include "scaling/devices/capacity.h"
#include "scaling/model/device_load.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMostClaimsOfAPod = 64;  // This bounds the depth of the search.

const DeviceAttribute* constrained_attribute(const DeviceConstraint& constraint, const DeviceContents& device) {
  const Cut name = cut(constraint.attribute.view(), '/');
  return device.attribute(name.before, name.after);
}

bool is_constrained(const DeviceWish& wish, const DeviceConstraint& constraint) {
  return constraint.requests.empty() || std::ranges::any_of(constraint.requests, [&](const Symbol& name) {
           return name == wish.request->name || name == wish.option->name;
         });
}

// What the devices in use, and those picked so far, consume of their pools' counters.
class CounterTally {
 public:
  void add_uses(const DeviceStock& stock) {
    std::set<const Device*> counted;
    for (const DeviceUse& use : stock.uses) {
      const DevicePool& pool = *stock.pools[use.pool];
      if (!use.is_released && !pool.counter_sets.empty() && counted.insert(&stock.device_of(use)).second)
        add(pool, *stock.device_of(use).contents);
    }
  }

  // Returns whether all that it consumes is within the limits.
  bool add(const DevicePool& pool, const DeviceContents& device) {
    bool is_within = true;
    for (const CounterSet& set : device.consumes) {
      for (const auto& [name, amount] : set.counters) {
        const Quantity* limit = find_counter(pool.counter_sets, set.name, name);
        if (limit == nullptr) return false;
        Quantity& used = used_[limit];
        log_.emplace_back(limit, used);
        used = used + amount;
        is_within = is_within && used <= *limit;
      }
    }
    return is_within;
  }

  size_t mark() const { return log_.size(); }
  void rewind(size_t mark) {
    for (; log_.size() > mark; log_.pop_back()) used_[log_.back().first] = log_.back().second;
  }

 private:
  absl::flat_hash_map<const Quantity*, Quantity> used_;  // By the counter's limit.
  std::vector<std::pair<const Quantity*, Quantity>> log_;
};

class DeviceSearch {
 public:
  DeviceSearch(std::span<const ClaimWishes* const> claims, const DeviceSupply& supply, int steps)
      : claims_(claims), supply_(supply), candidates_(candidates_in(supply)), steps_left_(steps) {}

  tl::expected<DevicePicks, DeviceFailure> run() {
    for (size_t claim = 0; claim < claims_.size(); ++claim) {
      for (const DeviceWish& wish : claims_[claim]->wishes) {
        if (const auto failure = add_option(claim, wish)) return tl::unexpected(*failure);
      }
    }
    if (options_.empty()) return {};
    failure_ = {Shortage::NotTogether, options_.front().wish};
    counters_.add_uses(supply_.own);
    counters_.add_uses(supply_.networked);
    if (solve_from(0) != Progress::Solved) return tl::unexpected(failure_);
    DevicePicks picks;
    for (const Choice& choice : chosen_) picks.push_back(pick_for(choice));
    return picks;
  }

 private:
  enum class Progress { Solved, Failed, Aborted };

  struct Option {
    size_t claim;
    const DeviceWish* wish;
    std::vector<Standing> standings;  // By candidate.
    int64_t count = 0;                // Of the devices to take.
    bool is_possible = false;
    bool has_error = false;
    size_t next_request = 0;  // The position of its first option.

    const DeviceOption& asked() const { return *wish->option; }
  };

  struct Choice {
    const Option* option;
    size_t candidate;
    size_t counters_before;
    std::vector<Quantity> consumed_before;
  };

  // Fails as soon as the whole of a request has proved impossible.
  std::optional<DeviceFailure> add_option(size_t claim, const DeviceWish& wish) {
    if (claim >= kMostClaimsOfAPod) return {{Shortage::SearchSpent, &wish}};
    options_.push_back({claim, &wish});
    Option& option = options_.back();
    judge(option);
    if (option.asked().takes_all && option.has_error) return {{Shortage::SelectorFails, &wish}};
    if (wish.option != &wish.request->options.back()) return std::nullopt;
    const std::span request = std::span(options_).last(wish.request->options.size());
    for (Option& each : request) each.next_request = options_.size();
    if (std::ranges::any_of(request, &Option::is_possible)) return std::nullopt;
    // The last option asks for least, unless the search would stop before it.
    const auto stop = std::ranges::find_if(request, &Option::has_error);
    const Option& telling = stop != request.end() ? *stop : option;
    return {{shortage_of(telling), telling.wish}};
  }

  void judge(Option& option) const {
    const DeviceOption& asked = option.asked();
    int64_t available = 0;
    bool is_denied_one = false;
    for (const DeviceCandidate& candidate : candidates_) {
      Standing standing = standing_of(candidate, *option.wish, supply_, asked.takes_all);
      if (standing == Standing::Available && candidate.is_held && !asked.admin_access) standing = Standing::Held;
      option.standings.push_back(standing);
      if (standing == Standing::Available) ++available;
      option.has_error = option.has_error || standing == Standing::SelectorFails;
      is_denied_one = is_denied_one || standing == Standing::Held || standing == Standing::Tainted ||
                      standing == Standing::NotUnderstood;
    }
    option.count = asked.takes_all ? available : asked.count;
    option.is_possible = available > 0 && available >= option.count && option.count <= ResourceClaim::kMostDevices &&
                         !(asked.takes_all && (is_denied_one || is_in_unusable_pool(*option.wish, supply_)));
  }

  Shortage shortage_of(const Option& option) const {
    if (option.has_error) return Shortage::SelectorFails;
    if (option.count > ResourceClaim::kMostDevices) return Shortage::OverLimit;
    const auto count = [&](Standing standing) { return std::ranges::count(option.standings, standing); };
    const int64_t wanted = option.asked().takes_all ? option.count + 1 : option.count;
    int64_t suitable = count(Standing::Available) + count(Standing::Consumed);
    for (size_t i = 0; i < candidates_.size() && suitable < wanted; ++i) {
      if (option.standings[i] == Standing::Held &&
          standing_of(candidates_[i], *option.wish, supply_, true) == Standing::Available)
        ++suitable;
    }
    if (suitable >= wanted) return Shortage::InUse;
    if (count(Standing::Tainted) > 0) return Shortage::Tainted;
    if (count(Standing::NotUnderstood) > 0) return Shortage::NotUnderstood;
    if (is_in_unusable_pool(*option.wish, supply_)) return Shortage::PoolUnusable;
    if (suitable > 0) return Shortage::TooFew;
    return count(Standing::TooSmall) > 0 ? Shortage::TooSmall : Shortage::NoneSelected;
  }

  Progress abort(Shortage shortage, const Option& option) {
    failure_ = {shortage, option.wish};
    return Progress::Aborted;
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is bounded by the limits on claims, requests and devices.
  Progress solve_from(size_t first) {
    if (first == options_.size()) return Progress::Solved;
    for (size_t i = first; i < options_[first].next_request; ++i) {
      const Option& option = options_[i];
      if (--steps_left_ < 0) return abort(Shortage::SearchSpent, option);
      if (!option.is_possible) {
        if (option.has_error) return abort(Shortage::SelectorFails, option);
        continue;
      }
      const auto in_claim = [&](const Choice& choice) { return choice.option->claim == option.claim; };
      if (std::ranges::count_if(chosen_, in_claim) + option.count > ResourceClaim::kMostDevices) {
        failure_ = {Shortage::OverLimit, option.wish};
        continue;
      }
      const Progress result = option.asked().takes_all ? take_all(option) : take(option, option.count, 0);
      if (result != Progress::Failed) return result;
    }
    return Progress::Failed;
  }

  Progress take(const Option& option, int64_t wanted, size_t first) {
    if (wanted == 0) return solve_from(option.next_request);
    int64_t left = std::ranges::count(std::span(option.standings).subspan(first), Standing::Available);
    absl::InlinedVector<size_t, 8> dead_ends;
    // The scheduler would go on, and stumble over the device on which a selector fails.
    for (size_t i = first; i < candidates_.size() && (left >= wanted || option.has_error); ++i) {
      if (option.standings[i] == Standing::SelectorFails && !is_chosen_against(option, i))
        return abort(Shortage::SelectorFails, option);
      if (option.standings[i] != Standing::Available) continue;
      --left;
      steps_left_ -= 1 + static_cast<int>(dead_ends.size() / 8);
      if (steps_left_ < 0) return abort(Shortage::SearchSpent, option);
      if (std::ranges::any_of(dead_ends, [&](size_t other) { return are_interchangeable(i, other); })) continue;
      if (!try_choose(option, i)) continue;
      if (const Progress result = take(option, wanted - 1, i + 1); result != Progress::Failed) return result;
      take_back();
      dead_ends.push_back(i);
    }
    return Progress::Failed;
  }

  Progress take_all(const Option& option) {
    const size_t before = chosen_.size();
    bool has_all = true;
    for (size_t i = 0; i < candidates_.size() && has_all; ++i) {
      if (option.standings[i] != Standing::Available) continue;
      --steps_left_;
      // To the scheduler a broken constraint is an error here, which no other choice is tried for.
      if (!is_chosen_against(option, i) && !meets_constraints(option, i)) return Progress::Aborted;
      has_all = try_choose(option, i);
    }
    const Progress result = has_all ? solve_from(option.next_request) : Progress::Failed;
    while (result == Progress::Failed && chosen_.size() > before) take_back();
    return result;
  }
  // NOLINTEND(misc-no-recursion)

  // With admin access, only the claim's own choices are in the way.
  bool is_chosen_against(const Option& option, size_t candidate) const {
    return !candidates_[candidate].contents().is_shareable && std::ranges::any_of(chosen_, [&](const Choice& choice) {
      return choice.candidate == candidate && (!option.asked().admin_access || choice.option->claim == option.claim);
    });
  }

  bool meets_constraints(const Option& option, size_t candidate) {
    for (const DeviceConstraint& constraint : claims_[option.claim]->spec->constraints) {
      if (!is_constrained(*option.wish, constraint)) continue;
      const DeviceAttribute* own = constrained_attribute(constraint, candidates_[candidate].contents());
      const auto clashes = [&](const Choice& choice) {
        if (choice.option->claim != option.claim || !is_constrained(*choice.option->wish, constraint)) return false;
        const DeviceAttribute* other = constrained_attribute(constraint, candidates_[choice.candidate].contents());
        return own->has_value_of(*other) == constraint.wants_distinct;
      };
      if (own != nullptr && std::ranges::none_of(chosen_, clashes)) continue;
      failure_ = {Shortage::Constraint, option.wish, &constraint};
      return false;
    }
    return true;
  }

  bool try_choose(const Option& option, size_t index) {
    DeviceCandidate& candidate = candidates_[index];
    if (is_chosen_against(option, index) || !candidate.has_room_for(option.asked())) return false;
    const size_t before = counters_.mark();
    // The sharers of a device consume its counters once between them.
    const bool has_counters = candidate.sharers > 0 || counters_.add(*candidate.pool, candidate.contents());
    if (!has_counters && chosen_.empty() && failure_.shortage == Shortage::NotTogether)
      failure_ = {Shortage::InUse, option.wish};
    if (!has_counters || !meets_constraints(option, index)) {
      counters_.rewind(before);
      return false;
    }
    chosen_.push_back({&option, index, before, candidate.consumed});
    if (candidate.contents().is_shareable) ++candidate.sharers;
    for (size_t i = 0; i < candidate.consumed.size(); ++i)
      candidate.consumed[i] = candidate.consumed[i] + amount_for(option, candidate.contents().capacities[i]);
    return true;
  }

  void take_back() {
    Choice& choice = chosen_.back();
    DeviceCandidate& candidate = candidates_[choice.candidate];
    if (candidate.contents().is_shareable) --candidate.sharers;
    candidate.consumed = std::move(choice.consumed_before);
    counters_.rewind(choice.counters_before);
    chosen_.pop_back();
  }

  bool are_interchangeable(size_t a, size_t b) const {
    const DeviceCandidate& one = candidates_[a];
    const DeviceCandidate& other = candidates_[b];
    const DeviceContents& x = one.contents();
    const DeviceContents& y = other.contents();
    const auto is_either = [&](const Choice& choice) { return choice.candidate == a || choice.candidate == b; };
    const auto tells_apart = [&](const Option& option) { return option.standings[a] != option.standings[b]; };
    const auto constrains_alike = [&](const ClaimWishes* claim) {
      return std::ranges::all_of(claim->spec->constraints, [&](const DeviceConstraint& constraint) {
        const DeviceAttribute* of_x = constrained_attribute(constraint, x);
        const DeviceAttribute* of_y = constrained_attribute(constraint, y);
        return of_x != nullptr && of_y != nullptr ? of_x->has_value_of(*of_y) : of_x == of_y;
      });
    };
    const bool share_alike = !x.is_shareable || (x.capacities == y.capacities && one.consumed == other.consumed &&
                                                 (one.sharers > 0) == (other.sharers > 0));
    return x.is_shareable == y.is_shareable && share_alike && x.consumes == y.consumes &&
           (x.consumes.empty() || one.pool == other.pool) && std::ranges::none_of(options_, tells_apart) &&
           std::ranges::none_of(chosen_, is_either) && std::ranges::all_of(claims_, constrains_alike);
  }

  static Quantity amount_for(const Option& option, const DeviceCapacity& capacity) {
    return amount_consumed(capacity, option.asked().capacity).value_or(capacity.value);
  }

  DevicePick pick_for(const Choice& choice) const {
    const DeviceCandidate& candidate = candidates_[choice.candidate];
    DevicePick pick{choice.option->claim,
                    candidate.is_networked,
                    choice.option->asked().admin_access,
                    {candidate.pool_index, candidate.device_index}};
    if (!candidate.contents().is_shareable) return pick;
    NamedQuantities share;
    for (const DeviceCapacity& capacity : candidate.contents().capacities)
      share.emplace_back(capacity.name, amount_for(*choice.option, capacity));
    pick.use.share = Boxed(std::move(share));
    return pick;
  }

  std::span<const ClaimWishes* const> claims_;
  const DeviceSupply& supply_;
  DeviceCandidates candidates_;
  int steps_left_;
  absl::InlinedVector<Option, 4> options_;
  absl::InlinedVector<Choice, 8> chosen_;
  CounterTally counters_;
  DeviceFailure failure_{};
};

}  // namespace

tl::expected<DevicePicks, DeviceFailure> allocate_devices(std::span<const ClaimWishes* const> claims,
                                                          const DeviceSupply& supply, int steps) {
  return DeviceSearch(claims, supply, steps).run();
}

}  // namespace plimsoll
