// The stored form of the record: JSON with a version. Every later release must be able to read it.
#pragma once

#include "scaling/model/record.h"

namespace plimsoll {

constexpr int kRecordVersion = 1;

// If it would not fit in `limit` bytes, it leaves out pods, then unneeded timers, then learned nodes.
std::string encode_record(const Record& record, size_t limit);

// Conflict for a later version, which must not be overwritten. Invalid for text that is no record.
Result<Record> decode_record(std::string_view text);

}  // namespace plimsoll
