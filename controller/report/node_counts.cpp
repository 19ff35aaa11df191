#include "controller/report/node_counts.h"

namespace plimsoll {

namespace {

void add(NodeCounts& counts, const Member& member) {
  using enum MemberState;
  const MemberState state = member.state;
  if (member.host == nullptr) {
    if (state == Booting) ++counts.unregistered;
    if (state == Overdue || state == Lost) ++counts.long_unregistered;
    return;
  }
  if (state == Ready) ++counts.ready;
  if (state == Starting) ++counts.not_started;
  if (state == Suspended) ++counts.suspended;
  if (state == Leaving) ++counts.being_deleted;
  if (state == Unready || state == Failed) ++counts.unready;
  if (state == Unready && member.host->node.ready) ++counts.resource_unready;
}

}  // namespace

NodeCounts NodeCounts::of(const GroupView& view) {
  NodeCounts counts;
  for (const Member& member : view.members) add(counts, member);
  return counts;
}

NodeCounts NodeCounts::of(const Cluster& cluster, const Survey& survey) {
  NodeCounts counts;
  for (const auto& [name, host] : cluster.hosts()) {
    if (host.present) ++(host.node.ready ? counts.ready : counts.unready);
  }
  for (const GroupView& view : survey.groups) {
    for (const Member& member : view.members) {
      if (member.host != nullptr) --(member.host->node.ready ? counts.ready : counts.unready);
      add(counts, member);
    }
  }
  return counts;
}

}  // namespace plimsoll
