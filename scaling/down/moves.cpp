#include "scaling/down/moves.h"

#include <algorithm>

#include "scaling/fit/scoring.h"
#include "scaling/state/device_ledger.h"

namespace plimsoll {
namespace {

constexpr long kHoldersOfAUniqueShape = 2;  // Its pod, and the topology.

// A drain may release a named claim or a networked device, and so open destinations that were ruled out before.
bool may_gain_places(const PodShape& shape, Simulation& simulation) {
  const PodClaims* claims = shape.resource_claims.get();
  return claims != nullptr && (std::ranges::count(*claims, PodClaim::Source::Named, &PodClaim::source) > 0 ||
                               !simulation.device_ledger().networked().pools.empty());
}

}  // namespace

Moves::Moves(Simulation& simulation, Replacements& replacements, std::vector<const NodeInfo*> destinations,
             size_t shunned)
    : simulation_(simulation),
      replacements_(replacements),
      destinations_(std::move(destinations)),
      first_shunned_(destinations_.size() - shunned) {
  positions_.reserve(destinations_.size());
  for (size_t i = 0; i < destinations_.size(); ++i) positions_[destinations_[i]] = i;
}

const Pod* Moves::first_newcomer(const NodeInfo& info) {
  const auto found = std::ranges::find_if(
      info.pods, [&](const Pod* pod) { return pod->node != info.node.name && !pod->shape->belongs_to_node(); });
  return found != info.pods.end() ? *found : nullptr;
}

const Pod* Moves::drain(const Candidate& candidate, Choice choice) {
  const NodeInfo& info = candidate.node_info();
  const Simulation::Mark before = simulation_.mark();
  advanced_.clear();
  index_.begin_trial();
  if (const auto own = positions_.find(&info); own != positions_.end()) index_.close(own->second);

  // The node is tainted, not gone, while its pods' replacements are scheduled. To a spread constraint that ignores
  // taints it is then an empty domain, which can leave a replacement pending and make us buy the node back.
  Node tainted = info.node;
  put_taint(tainted.taints, {.key = kToBeDeletedTaint, .effect = Effect::NoSchedule});
  simulation_.replace_node(info, std::move(tainted));

  const Pod* homeless = place_replacements(candidate.surging, choice);
  if (homeless == nullptr) {
    std::vector<const Pod*> others;
    for (const Pod* pod : candidate.movers) {
      simulation_.unplace(*pod, info);
      simulation_.release_claims(*pod);
      if (std::ranges::count(candidate.surging, pod) == 0) others.push_back(pod);
    }
    homeless = place_replacements(std::move(others), choice);
  }
  if (homeless == nullptr) return nullptr;
  simulation_.rewind(before);
  index_.take_back();
  for (const auto& [search, first] : advanced_) search->first_suitable = std::min(search->first_suitable, first);
  return homeless;
}

// Returns the first that has nowhere to go.
const Pod* Moves::place_replacements(std::vector<const Pod*> pods, Choice choice) {
  for (const Pod*& pod : pods) pod = &replacements_.of(*pod);
  std::ranges::stable_sort(pods, std::greater(), [](const Pod* pod) {
    return std::pair(pod->shape->requests.cpu(), pod->shape->requests.memory());
  });
  const auto homeless = std::ranges::find_if_not(pods, [&](const Pod* pod) { return try_place(*pod, choice); });
  return homeless != pods.end() ? *homeless : nullptr;
}

void Moves::claim_room(const Pod& pod) {
  const NodeInfo* info = simulation_.cluster().node_info(pod.node);
  if (info != nullptr && std::ranges::count(info->pods, &pod) > 0) simulation_.unplace(pod, *info);
  simulation_.release_claims(pod);
  try_place(replacements_.of(pod));
}

bool Moves::try_place(const Pod& pod, Choice choice) {
  const PodShape& shape = *pod.shape;
  // Where no other pod has the shape, as in a StatefulSet, keeping the search would only take memory.
  if (pod.shape.use_count() <= kHoldersOfAUniqueShape || may_gain_places(shape, simulation_)) {
    Search search(shape, simulation_);
    return try_place(pod, choice, search);
  }
  Search& search = searches_.try_emplace(&shape, shape, simulation_).first->second;
  advanced_.emplace_back(&search, search.first_suitable);
  return try_place(pod, choice, search);
}

bool Moves::try_place(const Pod& pod, Choice choice, Search& search) {
  if (search.fitter.fits_nowhere()) return false;
  Destinations::Search offers(index_, search.fitter);
  bool none_suited = true;
  for (size_t i = search.first_suitable; (i = offers.find(i)) != Destinations::kNotFound; ++i) {
    const NodeInfo& info = *destinations_[i];
    if (const auto rejection = search.fitter.check_alone(info)) {
      if (none_suited) search.first_suitable = i + 1;
      offers.note_miss(i, *rejection);
      continue;
    }
    if (std::exchange(none_suited, false)) search.first_suitable = i;
    if (const auto rejection = search.fitter.check_neighbours(info)) {
      offers.note_miss(i, *rejection);
      i = index_.end_of_domain(i, *rejection->subject);  // These rules read nothing else of a node.
      continue;
    }
    const size_t chosen = choice == Choice::AsScheduler ? preferred_to(i, search.fitter, offers) : i;
    search.fitter.place(pod, *destinations_[chosen]);
    index_.note_filled(chosen);
    return true;
  }
  return false;
}

// The best of the first destination that fits and those after it. Like the scheduler, it looks at only so many.
size_t Moves::preferred_to(size_t first, const Fitter& fitter, const Destinations::Search& offers) const {
  constexpr int kMostLooks = 100;
  size_t best = first;
  double best_score = scheduler_score(fitter.shape(), *destinations_[first]);
  size_t i = first;
  for (int looks = 0; looks < kMostLooks && (i = offers.find(i + 1)) != Destinations::kNotFound; ++looks) {
    const NodeInfo& info = *destinations_[i];
    if (i >= first_shunned_ && first_newcomer(info) == nullptr) continue;
    const double score = scheduler_score(fitter.shape(), info);
    if (score <= best_score || fitter.check_quickly(info)) continue;
    best_score = score;
    best = i;
  }
  return best;
}

}  // namespace plimsoll
