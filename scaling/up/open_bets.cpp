#include "scaling/up/open_bets.h"

#include <algorithm>

#include "scaling/groups/learning.h"
#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

// Empty if the node has joined, and is in another zone.
std::optional<Node> as_variant(const NodeInfo& info, const Node& variant, const UpcomingNodes& upcoming) {
  const auto joined = upcoming.as_joined.find(&info);
  if (joined == upcoming.as_joined.end()) {
    Node node = variant;
    node.name = info.node.name;
    node.labels.set(kHostnameLabel, node.name);
    return node;
  }
  const Symbol* zone = joined->second.labels.find(kZoneLabel);
  if (zone != nullptr && *zone != variant.labels.get(kZoneLabel)) return std::nullopt;
  return matured(joined->second, variant);
}

}  // namespace

void assume_useful_variants(Placer& placer, const UpcomingNodes& upcoming, const MissedLandings& landings) {
  const auto is_open = [](const UpcomingNodes::OfGroup& each) { return each.group->variants.are_several(); };
  if (std::ranges::none_of(upcoming.groups, is_open)) return;
  const Placer::Mark start = placer.mark();
  placer.fill(placer.open_batches(), upcoming.existing);
  std::vector<std::pair<const NodeInfo*, Node>> assumed;
  for (const auto& [group, infos] : upcoming.groups) {
    if (!group->variants.are_several()) continue;
    // No bet was made for a pod that has been given up on, and it must not take over another's.
    PodBatches batches = placer.open_batches();
    std::erase_if(batches, [&](const PodBatch* batch) {
      return std::ranges::all_of(batch->unplaced(), [&](const Pod* pod) { return landings.has_lost_twice(*pod); });
    });
    NodeFiller filler(placer, batches, group->node_template->node().allocatable);
    for (int earlier = 0; const NodeInfo* info : infos) {
      for (const NodeTemplate* variant : group->variants.for_node(earlier++)) {
        const std::optional<Node> node = as_variant(*info, variant->node(), upcoming);
        if (!node) continue;
        const Placer::Mark before = placer.mark();
        placer.simulation().replace_node(*info, *node);
        if (filler.try_fill(*info)) {
          assumed.emplace_back(info, *node);
          break;
        }
        placer.rewind(before);
      }
    }
  }
  placer.rewind(start);
  for (auto& [info, node] : assumed) placer.simulation().replace_node(*info, std::move(node));
}

}  // namespace plimsoll
