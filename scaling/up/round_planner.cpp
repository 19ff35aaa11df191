#include "scaling/up/round_planner.h"

#include <algorithm>

#include "scaling/model/device_load.h"
#include "scaling/up/equivalent_groups.h"
#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

// Up to these, every group is tried in every round.
constexpr size_t kFewTrials = 32;
constexpr size_t kFewRounds = 8;

bool is_empty(const Option& option) { return option.nodes == 0; }

// Adds the node's published devices to the option, and returns how many of them its new pods take.
double add_devices_of(const Purchase& purchase, Option& option) {
  const DeviceStock& stock = purchase.node_info->devices;
  if (stock.pools.empty()) return 0;
  Resources taken = device_load(stock);
  taken -= device_load(purchase.node_template->node_info().devices);
  option.capacity += device_capacity(stock.pools);
  option.requested += taken;
  double devices = 0;
  for (const auto& [driver, amount] : taken.others()) devices += static_cast<double>(amount) / kWholeDevice;
  return devices;
}

}  // namespace

Option option_since(const ScaleUpTrial& trial, const ScaleUpTrial::Checkpoint& before, const GroupState& group) {
  Option option{.group = &group};
  double devices = 0;
  for (const Purchase& purchase : std::span(trial.purchases()).subspan(before.purchases)) {
    ++option.nodes;
    option.price += purchase.group->price.hourly;
    option.capacity += purchase.node_info->node.capacity;
    option.requested += purchase.node_info->used;
    option.requested -= purchase.node_template->node_info().used;
    devices += add_devices_of(purchase, option);
  }
  for (const Placer::Placement& placement : trial.placer().placements_since(before.mark)) {
    ++option.pods;
    option.waiting_since = std::min(option.waiting_since, placement.pod->created);
  }
  option.worth = trial.states().rates.estimate(option.requested) + (trial.states().rates.gpu * devices);
  option.failed_them = failure_since(group, option.waiting_since);
  return option;
}

void RoundPlanner::buy() {
  const Checkpoint start = trial_.checkpoint();
  const auto attempt = [&](bool opening_domains) {
    trial_.restore(start);
    const bool opened = opening_domains && try_open_domains();
    buy_in_rounds();
    return std::pair(opened, placer_.placements_since(start.mark).size());
  };
  // A new zone that cannot grow far enough would hold back all the others, so compare with leaving it shut.
  const auto [opened, placed] = attempt(true);
  if (opened && !trial_.open_batches().empty() && attempt(false).second <= placed) attempt(true);
}

// Runs a trial, notes what it achieved, and takes it back.
template <typename Attempt>
Option RoundPlanner::consider(const GroupState& group, const Attempt& attempt) {
  const Checkpoint before = trial_.checkpoint();
  attempt();
  Option option = option_since(trial_, before, group);
  trial_.restore(before);
  return option;
}

// To the scheduler a zone without nodes does not exist, so pods with a hard zone spread would all land in the first
// zone to get one. Giving each zone a node first spreads them as their owner meant, and satisfies minDomains.
bool RoundPlanner::try_open_domains() {
  bool opened = false;
  for (PodBatch* batch : trial_.open_batches()) {
    while (!batch->shape().spread.empty() && batch->remaining() > 0 && try_open_domain(*batch)) opened = true;
  }
  if (opened) trial_.top_up();
  return opened;
}

bool RoundPlanner::try_open_domain(PodBatch& batch) {
  const auto opener = [&](const GroupState& group) {
    const auto variants = quota_.next_variants(group);
    const auto* const found = std::ranges::find_if(variants, [&](const NodeTemplate* variant) {
      return batch.fitter().opens_domain(variant->node()) && batch.fitter().fits_alone(variant->node_info());
    });
    return found != variants.end() ? *found : nullptr;
  };
  const auto add_with_pods = [&](const GroupState& group, size_t limit) {
    const auto load = [&](const NodeInfo& info) { return placer_.load(batch, info, limit) > 0; };
    return trial_.try_add_node(group, load, opener(group));
  };
  std::vector<Option> options;
  for (const GroupState* group : trial_.suitable(batch)) {
    if (opener(*group) != nullptr) options.push_back(consider(*group, [&] { add_with_pods(*group, SIZE_MAX); }));
  }
  std::erase_if(options, is_empty);
  return !options.empty() && add_with_pods(*expanders_.choose(options).group, 1);
}

void RoundPlanner::buy_in_rounds() {
  // With balancing, a trial involves more than its own group.
  bool sharing_trials = !balance_.enabled;
  const auto is_dependent = [](const PodBatch* batch) { return batch->fitter().depends_on_others(); };
  for (size_t round = 1;; ++round) {
    const auto [options, trials] = try_groups(sharing_trials);
    if (options.empty()) return;
    // Otherwise a purchase could open a group that is not in the ranking.
    if (round > kFewRounds && trials > kFewTrials && std::ranges::none_of(trial_.open_batches(), is_dependent)) {
      const size_t bought = buy_by_ranking(options, 3 * round);
      round += bought;
      if (bought > 0) continue;
    }
    const Option& chosen = expanders_.choose(options);
    const size_t before = trial_.purchases().size();
    pack(*chosen.group, trial_.suited_to(*chosen.group));
    sharing_trials = sharing_trials && trial_.purchases().size() > before;
    placer_.revisit(trial_.open_batches());
  }
}

// Returns how many of so many rounds it has made.
size_t RoundPlanner::buy_by_ranking(std::span<const Option> options, size_t rounds) {
  std::set<std::tuple<ExpanderChain::Score, uint64_t, const GroupState*>> ranking;
  for (const Option& option : options)
    ranking.emplace(expanders_.score_of(option), expanders_.tie_breaker(), option.group);
  size_t made = 0;
  while (made < rounds && !ranking.empty()) {
    auto head = ranking.extract(ranking.begin());
    auto& [score, tie_breaker, group] = head.value();
    const PodBatches batches = trial_.suited_to(*group);
    if (batches.empty() || !trial_.may_grow(*group)) continue;
    const Checkpoint before = trial_.checkpoint();
    pack(*group, batches);
    const Option option = option_since(trial_, before, *group);
    if (!is_empty(option)) score = expanders_.score_of(option);
    if (is_empty(option) || ranking.empty() || head.value() < *ranking.begin()) {
      made += is_empty(option) ? 0 : 1;
    } else {
      trial_.restore(before);
      ranking.insert(std::move(head));
    }
  }
  return made;
}

RoundPlanner::Sweep RoundPlanner::try_groups(bool sharing_trials) {
  EquivalentGroups equivalents(placer_);
  absl::flat_hash_map<const GroupState*, Option> unhindered;  // Trials that no limit cut short.
  std::map<std::pair<size_t, PodBatches>, Option> of_large_families;
  Sweep sweep;
  for (const GroupState& group : states_.groups) {
    if (!trial_.may_grow(group)) continue;
    const PodBatches batches = trial_.suited_to(group);
    if (batches.empty()) continue;
    const auto share = [&](const Option& known) -> Option& {
      Option& option = sweep.options.emplace_back(known);
      option.group = &group;
      option.failed_them = failure_since(group, option.waiting_since);
      return option;
    };
    const GroupState* first = sharing_trials ? equivalents.first_like(group, batches) : &group;
    if (const auto known = unhindered.find(first); known != unhindered.end() && has_room(group, known->second)) {
      share(known->second).price = group.price.hourly * known->second.nodes;
      continue;
    }
    // In a large family it hardly matters which leads.
    const bool is_balanced = balance_.enabled && !failure_since(group, oldest_waiting(batches));
    const auto family =
        is_balanced ? of_large_families.find({are_similar_.kind_of(group), batches}) : of_large_families.end();
    if (family != of_large_families.end()) {
      share(family->second);
      continue;
    }
    Outcome outcome{};
    Option option = consider(group, [&] { outcome = pack(group, batches); });
    ++sweep.trials;
    if (is_empty(option)) continue;
    if (outcome == Outcome::Unhindered) unhindered.emplace(first, option);
    if (is_balanced && family_of(group, batches).size() > kFewTrials)
      of_large_families.emplace(std::pair(are_similar_.kind_of(group), batches), option);
    sweep.options.push_back(std::move(option));
  }
  return sweep;
}

bool RoundPlanner::has_room(const GroupState& group, const Option& option) const {
  return trial_.affordable(group, option.nodes) == option.nodes;
}

RoundPlanner::Outcome RoundPlanner::pack(const GroupState& lead, const PodBatches& batches) {
  const Family family = family_of(lead, batches);
  const Checkpoint before = trial_.checkpoint();
  const auto is_full = [&](const GroupState* group) { return !trial_.may_grow(*group); };
  if (try_place_all(family, batches, Packing::LargestFirst) || !std::ranges::all_of(family, is_full))
    return Outcome::Unhindered;
  if (batches.size() == 1) return Outcome::CutShort;
  // There is not room for all, so it goes to the pods that matter most and have the fewest other places.
  trial_.restore(before);
  try_place_all(family, batches, Packing::ScarcestFirst);
  return Outcome::CutShort;
}

bool RoundPlanner::try_place_all(const Family& family, const PodBatches& batches, Packing order) {
  const NodeFiller::Rank by_scarcity = [&](const PodBatch& batch) {
    return std::pair(-int64_t{priority_of(batch)}, std::ssize(trial_.suitable(batch)));
  };
  NodeFiller filler(placer_, batches, family.front()->node_template->node().allocatable,
                    order == Packing::ScarcestFirst ? by_scarcity : nullptr);
  const auto grow = [&](const GroupState* group) {
    return trial_.try_add_node(*group, [&](const NodeInfo& info) { return filler.try_fill(info); });
  };
  const auto size_of = [&](const GroupState* group) { return quota_.size(*group); };
  Family smallest_first = family;
  std::ranges::stable_sort(smallest_first, {}, size_of);
  while (!filler.done()) {
    const auto grown = std::ranges::find_if(smallest_first, grow);
    if (grown == smallest_first.end()) return false;
    std::rotate(grown, grown + 1,
                std::ranges::lower_bound(grown + 1, smallest_first.end(), size_of(*grown), {}, size_of));
  }
  return true;
}

RoundPlanner::Family RoundPlanner::family_of(const GroupState& lead, const PodBatches& batches) const {
  Family family{&lead};
  if (!balance_.enabled) return family;
  const Time waiting_since = oldest_waiting(batches);
  for (const GroupState& group : states_.groups) {
    if (&group != &lead && are_similar_(lead, group) && trial_.may_grow(group) &&
        !failure_since(group, waiting_since) &&
        std::ranges::all_of(batches, [&](const PodBatch* batch) { return trial_.suits(group, *batch); })) {
      family.push_back(&group);
    }
  }
  return family;
}

}  // namespace plimsoll
