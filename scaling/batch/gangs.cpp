#include "scaling/batch/gangs.h"

#include <algorithm>

#include "scaling/groups/pending_pods.h"

namespace plimsoll {
namespace {

using GangKey = std::pair<Symbol, GangMark>;

struct Gang {
  std::vector<const Pod*> unbound;
  int placed = 0;  // With those that are nominated.
};

void find_members(const Cluster& cluster, std::map<GangKey, Gang>& gangs) {
  cluster.for_each_pod([&](const Pod& pod) {
    const GangMark* mark = pod.shape->gang.get();
    if (mark == nullptr || pod.terminating() || !cluster.batch.is_gang_member(*pod.shape)) return;
    const auto found = gangs.find({pod.shape->ns, *mark});
    if (found == gangs.end()) return;
    const auto idle = pod.node.empty() ? why_not_pending(pod, cluster) : std::nullopt;
    if (!pod.node.empty() || (idle && idle->code == NoScaleUpReason::Nominated)) {
      ++found->second.placed;
    } else if (!idle || (idle->code == NoScaleUpReason::NotUnschedulable && !pod.shape->is_gated)) {
      found->second.unbound.push_back(&pod);
    }
  });
  for (auto& [key, gang] : gangs) {
    std::ranges::sort(gang.unbound, Cluster::OldestFirst());
    sort_by_priority(gang.unbound);
  }
}

}  // namespace

std::vector<DemandItem> take_gangs(const Pass& pass, std::vector<const Pod*>& pending, DemandList& demand) {
  const BatchTables& tables = pass.cluster.batch;
  std::map<GangKey, Gang> gangs;
  std::vector<GangKey> order;
  std::erase_if(pending, [&](const Pod* pod) {
    if (!tables.is_gang_member(*pod->shape)) return false;
    const GangMark* mark = pod->shape->gang.get();
    const GangKey key{pod->shape->ns, *mark};
    if (gangs.try_emplace(key).second) order.push_back(key);
    return true;
  });
  if (gangs.empty()) return {};
  find_members(pass.cluster, gangs);

  std::vector<DemandItem> items;
  for (const GangKey& key : order) {
    const auto& [unbound, placed] = gangs.at(key);
    const Symbol& name = key.second.name;
    const PodGroup* group = tables.group_of(*unbound.front()->shape);
    const int64_t lacking = group != nullptr ? std::max(group->min_members - placed, 0) : std::ssize(unbound);
    if (lacking > std::ssize(unbound)) {
      const Sentence why("its gang {} needs {} members, and only {} can be scheduled so far", name, lacking + placed,
                         std::ssize(unbound) + placed);
      demand.unserved.push_back({{NoScaleUpReason::GangIncomplete, why}, refs_of(unbound)});
      continue;
    }
    const auto rest = unbound.begin() + lacking;
    if (lacking > 0) items.push_back({.pods = {unbound.begin(), rest}, .all_or_nothing = true, .gang = name});
    if (rest != unbound.end()) items.push_back({.pods = {rest, unbound.end()}, .gang = name, .follows = lacking > 0});
  }
  return items;
}

}  // namespace plimsoll
