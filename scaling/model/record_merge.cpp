#include "scaling/model/record_merge.h"

#include <algorithm>

namespace plimsoll {
namespace {

void merge(GroupRecord& group, GroupRecord earlier) {
  const bool same_hints =
      !group.hints_version || !earlier.hints_version || group.hints_version == earlier.hints_version;
  if (group.spec_version == earlier.spec_version && same_hints) {
    if (!group.sample) group.sample = std::move(earlier.sample);
    group.spec_since = earlier.spec_since;
    if (!group.history.birth) group.history.birth = std::move(earlier.history.birth);
    group.history.shed_taints.merge(earlier.history.shed_taints);
    group.history.partial_labels.merge(earlier.history.partial_labels);
    group.outdated_through = std::max(group.outdated_through, earlier.outdated_through);
    group.withdrawn.labels.merge(earlier.withdrawn.labels);
    group.withdrawn.taints.merge(earlier.withdrawn.taints);
  }
  if (!group.back_off) group.back_off = std::move(earlier.back_off);
  group.resumed = earlier.resumed;  // So that a later request clears what is merged here too.
  if (!group.shrink_stop) group.shrink_stop = std::move(earlier.shrink_stop);
  group.blamed_through = std::max(group.blamed_through, earlier.blamed_through);
  group.last_grown = std::max(group.last_grown, earlier.last_grown);
  group.last_shrunk = std::max(group.last_shrunk, earlier.last_shrunk);
  group.last_failed_removal = std::max(group.last_failed_removal, earlier.last_failed_removal);
  group.failed_removals = std::max(group.failed_removals, earlier.failed_removals);
  group.buy_backs.merge(earlier.buy_backs);
  group.unlisted_nodes.merge(earlier.unlisted_nodes);
  group.unexplained = std::max(group.unexplained, earlier.unexplained);
  for (const auto& [instance, lost] : earlier.lost) {
    if (const auto own = group.lost.find(instance); own != group.lost.end()) own->second.saw_node |= lost.saw_node;
  }
}

}  // namespace

void merge_earlier_record(Record& record, Record earlier) {
  // These move only the entries that the record lacks.
  record.groups.merge(earlier.groups);
  record.pods.merge(earlier.pods);
  record.writes.merge(earlier.writes);
  record.consolidation.evictions.merge(earlier.consolidation.evictions);
  record.consolidation.audits.merge(earlier.consolidation.audits);
  record.consolidation.moves.merge(earlier.consolidation.moves);
  for (auto& [id, group] : earlier.groups) merge(record.groups[id], std::move(group));
  for (auto& [uid, pod] : earlier.pods) {
    if (PodRecord& own = record.pods[uid]; pod.misses > own.misses) {
      own.misses = pod.misses;
      own.explained_misses = pod.explained_misses;
      own.held_until = std::max(own.held_until, pod.held_until);
    }
  }
  for (const auto& [uid, tally] : earlier.evictions) {
    EvictionTally& own = record.evictions[uid];
    own.changed = std::max(own.changed, tally.changed);
    own.made += tally.made + tally.reserved;
  }
  for (auto& [uid, node] : earlier.nodes) {
    NodeRecord& own = record.nodes[uid];
    own.wasted_drains += node.wasted_drains;
    if (node.retry_after <= own.retry_after) continue;
    own.retry_after = node.retry_after;
    own.failure = std::move(node.failure);
  }
}

}  // namespace plimsoll
