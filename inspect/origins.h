// Where each value of a group's template came from, in words that follow "from".
#pragma once

#include "scaling/up/refusal.h"

namespace plimsoll {

Symbol origin_of_label(const GroupState& group, const Symbol& key);
Symbol origin_of_taint(const GroupState& group, const Symbol& key);
Symbol origin_of_resource(const GroupState& group, const Symbol& name);

// Of the value that the pod stumbled on. Empty if the template has no such value.
Symbol origin_of(const GroupState& group, const Refusal& refusal);

}  // namespace plimsoll
