#include "inspect/what_if/preemption.h"

#include <algorithm>

#include "scaling/fit/placer.h"

namespace plimsoll {
namespace {

int priority_of(const Pod* pod) { return pod->shape->priority.value_or(0); }

std::vector<const NodeInfo*> open_nodes(const Cluster& cluster) {
  std::vector<const NodeInfo*> infos;
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present && !info.node.cordoned && !info.node.deleted) infos.push_back(&info);
  }
  return infos;
}

// As the scheduler ranks nodes: by their most important victim, and then by the number of victims.
using Harm = std::tuple<int, size_t, Symbol>;

void make_room(PodBatch& batch, Placer& placer, std::span<const NodeInfo* const> infos,
               std::vector<ObjectKey>& evicted) {
  Simulation& simulation = placer.simulation();
  std::map<Harm, const NodeInfo*> candidates;
  const auto consider = [&](const NodeInfo* info) {
    if (const auto victims = find_victims(batch.fitter(), simulation, *info); victims && !victims->empty())
      candidates[{priority_of(victims->front()), victims->size(), info->node.name}] = info;
  };
  std::ranges::for_each(infos, consider);
  while (batch.remaining() > 0 && !candidates.empty()) {
    const NodeInfo* info = candidates.extract(candidates.begin()).mapped();
    // Pods that were placed since may have changed the answer.
    const auto victims = find_victims(batch.fitter(), simulation, *info);
    if (!victims) continue;
    for (const Pod* victim : *victims) {
      simulation.unplace(*victim, *info);
      evicted.push_back(victim->key());
    }
    if (placer.load(batch, *info) > 0) consider(info);
  }
}

}  // namespace

std::optional<std::vector<const Pod*>> find_victims(const Fitter& fitter, Simulation& simulation,
                                                    const NodeInfo& info) {
  std::vector<const Pod*> lower;
  std::ranges::copy_if(info.pods, std::back_inserter(lower), [&](const Pod* pod) {
    return fitter.shape().may_preempt && !pod->node.empty() && priority_of(pod) < fitter.shape().priority.value_or(0);
  });
  std::ranges::stable_sort(lower, std::greater(), priority_of);
  const Simulation::Mark start = simulation.mark();
  for (const Pod* pod : lower) simulation.unplace(*pod, info);
  std::optional<std::vector<const Pod*>> victims;
  if (!fitter.fits_nowhere() && !fitter.check(info)) {
    std::vector<const Pod*>& leaving = victims.emplace();
    for (const Pod* pod : lower) {
      const Simulation::Mark without = simulation.mark();
      simulation.place(*pod, info);
      if (!fitter.check(info)) continue;
      simulation.rewind(without);
      leaving.push_back(pod);
    }
  }
  simulation.rewind(start);
  return victims;
}

void preempt_for(std::span<const Pod* const> pods, Snapshot& snapshot) {
  std::vector<ObjectKey> evicted;
  {
    const std::vector<const NodeInfo*> infos = open_nodes(snapshot.cluster);
    Simulation simulation(snapshot.cluster);
    Placer placer(simulation, pods);
    for (PodBatch* batch : placer.open_batches()) {
      placer.fill({batch}, infos);
      if (batch->remaining() > 0) make_room(*batch, placer, infos, evicted);
    }
  }
  for (const ObjectKey& key : evicted) displace(key, "is preempted by one of higher priority", snapshot);
}

void displace(const ObjectKey& pod, std::string_view cause, Snapshot& snapshot) {
  const Pod* found = snapshot.cluster.pod(pod);
  if (found == nullptr) return;
  Pod next = *found;
  const Owner& owner = next.shape->controller;
  snapshot.cluster.erase_pod(pod);
  if (next.terminating()) return;
  if (owner.kind.empty()) {
    snapshot.findings.assumed.insert({"Pod " + next.str(), fmt::format("it {}, and nothing replaces it", cause)});
    return;
  }
  snapshot.findings.assumed.insert(
      {fmt::format("{} {}/{}", owner.kind, pod.ns, owner.name), fmt::format("a pod of it {}, and is replaced", cause)});
  next.node = {};
  next.unschedulable = true;
  snapshot.cluster.put_pod(std::move(next));
}

bool has_room_for(const PodShape& shape, int pods, Cluster& cluster) {
  const Pod pod{.shape = std::make_shared<PodShape>(shape)};
  const std::vector<const Pod*> alike(static_cast<size_t>(pods), &pod);
  const std::vector<const NodeInfo*> infos = open_nodes(cluster);
  Simulation simulation(cluster);
  Placer placer(simulation, alike);
  placer.fill(placer.open_batches(), infos);
  return placer.open_batches().empty();
}

}  // namespace plimsoll
