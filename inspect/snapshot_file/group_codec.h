// A group as its provider reported it, in a form that is the same for every provider.
#pragma once

#include "scaling/model/group.h"
#include "support/json.h"

namespace plimsoll {

// Of its options only those that differ from the defaults are written, so that a flag can later change the rest.
Json encode_group(const Group& group, const GroupOptions& defaults);
Group decode_group(const Json& json, const GroupOptions& defaults);

}  // namespace plimsoll
