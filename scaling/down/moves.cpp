#include "scaling/down/moves.h"

#include <algorithm>

#include "scaling/fit/node_resources.h"

namespace plimsoll {

bool Moves::has_newcomers(const Host& host) {
  return std::ranges::any_of(
      host.pods, [&](const Pod* pod) { return pod->node != host.node.name && !pod->shape->belongs_to_node(); });
}

const Pod* Moves::drain(const Candidate& candidate) {
  const Host& host = candidate.host();
  const Simulation::Mark before = simulation_.mark();
  advanced_.clear();
  drained_.insert(&host);

  // The node is tainted, not gone, while its pods' replacements are scheduled. To a spread constraint that ignores
  // taints it is then an empty domain, which can leave a replacement pending and make us buy the node back.
  Node tainted = host.node;
  put_taint(tainted.taints, {.key = kToBeDeletedTaint, .effect = Effect::NoSchedule});
  for (const Pod* pod : candidate.movers) simulation_.unplace(*pod, host);
  simulation_.replace_node(host, std::move(tainted));

  std::vector<const Pod*> largest_first = candidate.movers;
  std::ranges::stable_sort(largest_first, std::greater(), [](const Pod* pod) {
    return std::pair(pod->shape->requests.cpu(), pod->shape->requests.memory());
  });
  const auto homeless = std::ranges::find_if_not(largest_first, [&](const Pod* pod) { return place(*pod); });
  if (homeless == largest_first.end()) return nullptr;
  simulation_.rewind(before);
  drained_.erase(&host);
  for (const auto& [search, first] : advanced_) search->first_with_room = std::min(search->first_with_room, first);
  return *homeless;
}

bool Moves::place(const Pod& pod) {
  const PodShape& shape = *pod.shape;
  Search& search = searches_.try_emplace(&shape, shape, simulation_).first->second;
  if (search.fitter.everywhere()) return false;
  advanced_.emplace_back(&search, search.first_with_room);
  size_t& first = search.first_with_room;
  while (first < destinations_.size() && check_resources(shape, *destinations_[first])) ++first;
  for (const Host* host : std::span(destinations_).subspan(first)) {
    if (search.fitter.check_quickly(*host) || drained_.contains(host)) continue;
    search.fitter.place(pod, *host);
    return true;
  }
  return false;
}

}  // namespace plimsoll
