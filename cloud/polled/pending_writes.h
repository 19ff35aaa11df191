// Lays our own writes over a cloud's readings until those show them, and tells what became of one that lost its reply.
//
// A group of 3 is raised to 5, and the reply is lost. The write is presumed made, so a reading of 3 counts as 5. A
// reading of 5 shows it. If one that began after its time is up still says 3, it was never made.
//
// Only a reading ends a doubt. The passing of time alone never does.
#pragma once

#include <functional>

#include "scaling/model/group.h"
#include "scaling/model/pending_write.h"

namespace plimsoll::polled {

// How long a request may take to arrive and to show, whoever has given up on it.
constexpr Duration kLongestFlight = 90s;
// How long a cloud that has begun a removal may go on listing the instance as live.
constexpr Duration kLongestRemoval = 10min;

// What one reading says of one write. Each cloud has its own signs.
struct Evidence {
  bool shows_target = false;
  PendingWrite::Listed listed = PendingWrite::Listed::Live;
  bool has_surplus = false;   // The group lists more live instances than its target.
  bool node_remains = false;  // Of a removal that named only the Node.
};

void add_write(PendingWrites& writes, PendingWrite write);
// A reading that began at `read_at` says nothing of a write that was sent after that.
void follow_reading(PendingWrites& writes, Time read_at, const std::function<Evidence(const PendingWrite&)>& judge);

int target_with(const PendingWrites& writes, int read_target);
void lay_over(const PendingWrites& writes, Instance& instance);

// Null if that instance has not been named.
const PendingWrite* removal_of(const PendingWrites& writes, const Symbol& instance);
bool counts_as_made(const PendingWrite& write);
// It may or may not have been made.
bool is_in_doubt(const PendingWrite& write);
// Until it closes, a reading is no ground for a relative write.
bool is_open(const PendingWrite& write);

}  // namespace plimsoll::polled
