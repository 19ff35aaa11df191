#include "scaling/down/failures.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll {
namespace {

// Nothing before the count reaches `from`, and doubling after that.
Duration growing_pause(int count, int from, Duration first, Duration longest) {
  return count < from ? Duration() : std::min(first * (1 << std::min(count - from, 10)), longest);
}

}  // namespace

void note_failed_removal(Record& record, const Removal& removal, const FailedRemoval& failure, Duration recheck,
                         Time now) {
  const Error& error = failure.error;
  // A refusal for safety's sake concerns this node alone.
  if (!error.is_refusal()) {
    GroupRecord& group = record.groups[removal.group];
    const bool will_recur = error.kind == ErrorKind::Invalid || error.kind == ErrorKind::Forbidden;
    // Removals that were begun together fail together; that is one failure, not many.
    if ((failure.evicted_pods || will_recur) && failure.began >= group.last_failed_removal) ++group.failed_removals;
    group.last_failed_removal = now;
    group.removal_failure = shorten(error.message, 300);
    group.removal_lacks_permission = failure.lacks_permission;
  }
  // The group's pause covers that, and ends with the grant.
  if (failure.lacks_permission) return;
  NodeRecord& node = record.nodes[removal.node.uid];
  node.unneeded_since.reset();
  node.failure = shorten(error.message, 300);
  ++node.failed_removals;
  if (failure.evicted_pods) ++node.wasted_drains;
  node.retry_after = now + std::max({recheck, growing_pause(node.failed_removals, 3, 15s, 1h),
                                     growing_pause(node.wasted_drains, 2, 1h, NodeRecord::kLongestPeace)});
}

void forget_failed_removals(GroupRecord& group) {
  group.failed_removals = 0;
  group.last_failed_removal = {};
  group.removal_failure.clear();
  group.removal_lacks_permission = false;
}

}  // namespace plimsoll
