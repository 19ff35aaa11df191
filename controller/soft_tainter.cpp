#include "controller/soft_tainter.h"

#include <algorithm>

#include "support/log.h"

namespace plimsoll {

void SoftTainter::start(std::vector<SoftTaintChange> changes) {
  if (running_) return;
  std::erase_if(refused_until_, [&](const auto& entry) { return entry.second <= client_.executor().now(); });
  std::erase_if(changes, [&](const SoftTaintChange& change) { return refused_until_.contains(change.node.uid); });
  changes.resize(std::min(changes.size(), static_cast<size_t>(settings_.batch_size)));
  if (!changes.empty()) scope_.spawn(apply(std::move(changes)));
}

Task<> SoftTainter::apply(std::vector<SoftTaintChange> changes) {
  running_ = true;
  Duration rest = 1s;
  bool was_refused = false;
  const Time limit = client_.executor().now() + settings_.batch_time;
  for (const SoftTaintChange& change : changes) {
    if (client_.executor().now() >= limit) break;
    const NodeMark mark = change.unneeded ? NodeMark::Unneeded : NodeMark::Needed;
    const Result<> marked = co_await mark_node(client_, change.node.name, change.node.uid, mark, std::nullopt);
    if (marked || failed_with(marked, ErrorKind::NotFound)) continue;
    log::warning("soft taint: {}", marked.error().message);
    if (marked.error().is_passing()) {
      rest = 1min;
    } else {
      refused_until_[change.node.uid] = client_.executor().now() + kRefusalPause;
      was_refused = true;
    }
  }
  if (was_refused) scope_.spawn(remind());
  co_await sleep_for(client_.executor(), rest);
  running_ = false;
  on_done_();
}

// A cluster at rest has no other cause for a pass.
Task<> SoftTainter::remind() {
  co_await sleep_for(client_.executor(), kRefusalPause);
  on_done_();
}

}  // namespace plimsoll
