#include "scaling/down/leftovers.h"

#include <algorithm>

namespace plimsoll {
namespace {

bool is_tainted(const Node& node) { return find_taint(node.taints, kToBeDeletedTaint) != nullptr; }

bool is_managed(const Host& host, const Survey& survey) {
  return std::ranges::any_of(survey.groups, [&](const GroupView& view) {
    return std::ranges::find(view.members, &host, &Member::host) != view.members.end();
  });
}

// Its group stopped being managed in mid-removal. A node that has left a group which still is, is on its way out.
bool is_abandoned(const Host& host, const NodeRemoval& removal, const Survey& survey, const Symbol& owner) {
  const bool ours = removal.owner.empty() ? host.node.ready && is_tainted(host.node) : removal.owner == owner;
  return ours && survey.find(removal.group) == nullptr && !is_managed(host, survey);
}

}  // namespace

std::vector<Leftover> find_leftovers(const Cluster& cluster, const Survey& survey, const Symbol& owner,
                                     bool may_finish) {
  std::vector<Leftover> leftovers;
  for (const GroupView& view : survey.groups) {
    const bool in_service = view.group->set_aside.empty() && view.cannot_shrink.empty() && !survey.mass_unready;
    for (const Member& member : view.members) {
      const bool tainted = member.host != nullptr && is_tainted(member.host->node);
      const bool annotated = member.host != nullptr && member.host->node.removal;
      const bool marked = member.instance->marked;
      if (member.removing || member.state == MemberState::Leaving || (!tainted && !annotated && !marked)) continue;
      leftovers.push_back({{view.group->id, member.instance->id, member.host != nullptr ? member.host->node : Node()},
                           may_finish && in_service && tainted && marked && member.doubt.empty()});
    }
  }
  for (const auto& [name, host] : cluster.hosts()) {
    const std::optional<NodeRemoval>& removal = host.node.removal;
    if (host.present && removal && is_abandoned(host, *removal, survey, owner))
      leftovers.push_back({{removal->group, removal->instance.empty() ? name : removal->instance, host.node}});
  }
  return leftovers;
}

}  // namespace plimsoll
