// For a stored record that could only be read after this process had begun one of its own.
#pragma once

#include "scaling/model/record.h"

namespace plimsoll {

// Adds what was learned, and whatever holds something back. Timers that would let a node go sooner are left out.
void merge_earlier_record(Record& record, Record earlier);

}  // namespace plimsoll
