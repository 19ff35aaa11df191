#include "cloud/polled/pending_writes.h"

#include <algorithm>

namespace plimsoll::polled {
namespace {

using Listed = PendingWrite::Listed;
using Standing = PendingWrite::Standing;

// For a write whose time is up.
bool is_worth_keeping(PendingWrite& write, Time read_at, const Evidence& evidence) {
  write.settled = true;
  const bool was_begun = write.standing == Standing::Accepted || write.lowered;
  // While the group has one too many, this is the one that will go.
  if (was_begun && evidence.has_surplus && write.is_removal() && write.listed == Listed::Live) return true;
  if (!write.once_only) return false;
  // The one too many may be this machine, under another id. And a Node that lingers could be named again.
  if (write.listed != Listed::Live)
    return (evidence.has_surplus || evidence.node_remains) && read_at <= write.until + kLongestRemoval;
  if (write.standing == Standing::Ignored) return true;
  if (read_at <= write.until + kLongestRemoval) {
    // Someone may have put the size back before it was read, so the instance is not named again yet.
    if (!was_begun) write.standing = Standing::Doubted;
    return true;
  }
  if (write.standing != Standing::Accepted) return false;
  write.standing = Standing::Ignored;
  return true;
}

}  // namespace

void add_write(PendingWrites& writes, PendingWrite write) {
  const bool takes_over = counts_as_made(write);
  std::erase_if(writes, [&](const PendingWrite& earlier) {
    return earlier.is_removal() ? earlier.instance == write.instance : takes_over;
  });
  for (PendingWrite& earlier : writes) {
    if (takes_over && (earlier.target_shown || !write.is_removal())) earlier.settled = true;
  }
  writes.push_back(std::move(write));
}

void follow_reading(PendingWrites& writes, Time read_at, const std::function<Evidence(const PendingWrite&)>& judge) {
  PendingWrites kept;
  for (PendingWrite& write : writes) {
    Evidence evidence;
    if (read_at >= write.sent) {
      evidence = judge(write);
      write.target_shown = evidence.shows_target;
      write.listed = evidence.listed;
      if (write.is_removal() && write.target_shown && !write.settled) write.lowered = true;
    }
    if (read_at <= write.until || is_worth_keeping(write, read_at, evidence)) kept.push_back(std::move(write));
  }
  writes = std::move(kept);
}

int target_with(const PendingWrites& writes, int read_target) {
  for (const PendingWrite& write : writes) {
    if (!counts_as_made(write) || write.settled || write.target_shown) continue;
    read_target = write.to > write.from ? std::max(read_target, write.to) : std::min(read_target, write.to);
  }
  return read_target;
}

void lay_over(const PendingWrites& writes, Instance& instance) {
  const PendingWrite* write = removal_of(writes, instance.id);
  if (write == nullptr) return;
  if (write->once_only) instance.pinned = "an earlier request to remove it may yet have its effect";
  if (!counts_as_made(*write)) return;
  instance.status = Instance::Status::Leaving;
  instance.marked = write->listed == Listed::Live && (write->standing != Standing::Accepted || !write->lowered);
}

const PendingWrite* removal_of(const PendingWrites& writes, const Symbol& instance) {
  const auto found = std::ranges::find(writes, instance, &PendingWrite::instance);
  return found != writes.end() && found->is_removal() ? &*found : nullptr;
}

bool counts_as_made(const PendingWrite& write) {
  return write.standing == Standing::Presumed || write.standing == Standing::Accepted;
}

bool is_in_doubt(const PendingWrite& write) {
  const bool is_unanswered = write.standing == Standing::Presumed || write.standing == Standing::Doubted;
  // Someone else may have lowered the target, so only the instance proves a removal.
  return is_unanswered && (write.is_removal() ? write.listed == Listed::Live : !write.target_shown);
}

bool is_open(const PendingWrite& write) { return !write.settled && (!write.target_shown || is_in_doubt(write)); }

}  // namespace plimsoll::polled
