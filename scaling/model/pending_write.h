// A write to a polled cloud that its readings may not show yet. cloud/polled/pending_writes.h has the rules.
#pragma once

#include <map>
#include <vector>

#include "support/symbol.h"
#include "support/time.h"

namespace plimsoll {

struct PendingWrite {
  enum class Standing {
    Presumed,  // Its outcome is unknown, and it counts as made.
    Accepted,
    Doubted,  // It does not count as made, and may yet turn out to be.
    Ignored,  // A removal that was accepted and never carried out.
  };
  enum class Listed { Live, Leaving, No };

  Symbol instance;  // Empty for a change of the target alone.
  int from = 0;
  int to = 0;
  Time sent;
  Time until;  // By then it shows, if it was made.
  Standing standing = Standing::Presumed;
  bool once_only = false;  // Naming this instance again might cost another machine.
  bool lowered = false;    // The target has been seen to fall for this removal.
  bool settled = false;    // The readings' target is believed again.

  // What the readings show. It is not stored, since a successor's may be further behind.
  bool target_shown = false;
  Listed listed = Listed::Live;

  bool is_removal() const { return !instance.empty(); }
  bool operator==(const PendingWrite&) const = default;
};

// Of one group, the oldest first.
using PendingWrites = std::vector<PendingWrite>;

}  // namespace plimsoll
