// Where each value of a group's template came from, in words that follow "from".
#pragma once

#include "scaling/up/refusal.h"

namespace plimsoll {

Symbol origin_of_label(const GroupView& view, const Symbol& key);
Symbol origin_of_taint(const GroupView& view, const Symbol& key);
Symbol origin_of_resource(const GroupView& view, const Symbol& name);

// Of the value that the pod stumbled on. Empty if the template has no such value.
Symbol origin_of(const GroupView& view, const Refusal& refusal);

}  // namespace plimsoll
