#include "controller/soft_tainter.h"

#include <algorithm>

#include "support/log.h"

namespace plimsoll {

void SoftTainter::follow(const GroupStates& states, std::span<const Node* const> unneeded) {
  if (running_) return;
  std::erase_if(refused_until_, [&](const auto& entry) { return entry.second <= client_.executor().now(); });
  const absl::flat_hash_set<const Node*> wanted(unneeded.begin(), unneeded.end());
  std::vector<Change> changes;
  for (const GroupState& group : states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info == nullptr || machine.phase == InstancePhase::Leaving || machine.removing) continue;
      const Node& node = machine.node_info->node;
      if (wanted.contains(&node) == (find_taint(node.taints, kDeletionCandidateTaint) != nullptr)) continue;
      if (refused_until_.contains(node.uid)) continue;
      changes.push_back({node.name, node.uid, wanted.contains(&node) ? NodeMark::Unneeded : NodeMark::Needed});
    }
  }
  // A needed node that repels pods does more harm than an unneeded one that attracts them.
  std::ranges::stable_partition(changes, [](const Change& change) { return change.mark == NodeMark::Needed; });
  changes.resize(std::min(changes.size(), static_cast<size_t>(settings_.batch_size)));
  if (!changes.empty()) scope_.spawn(apply(std::move(changes)));
}

Task<> SoftTainter::apply(std::vector<Change> changes) {
  running_ = true;
  Duration rest = 1s;
  const Time limit = client_.executor().now() + settings_.batch_time;
  for (const Change& change : changes) {
    if (client_.executor().now() >= limit) break;
    const Result<> marked = co_await mark_node(client_, change.name, change.uid, change.mark, std::nullopt);
    if (marked || failed_with(marked, ErrorKind::NotFound)) continue;
    log::warning("soft taint: {}", marked.error().message);
    if (marked.error().is_passing()) {
      rest = 1min;
    } else {
      refused_until_[change.uid] = client_.executor().now() + 10min;
    }
  }
  co_await sleep_for(client_.executor(), rest);
  running_ = false;
  on_done_();
}

}  // namespace plimsoll
