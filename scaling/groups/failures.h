// Notices machines that will not arrive: backs their group off, and takes them out of the target.
//
// A machine that exists is cancelled by name. A place that the provider never filled can only be given up by lowering
// the target, which lets the provider choose; so that is done only when no machine that we do not know of could go.
#pragma once

#include "scaling/groups/group_states.h"
#include "scaling/settings.h"

namespace plimsoll {

// `may_remove` is false while a cache may be stale. Each failure is reported once, however long its machine stays.
// The states are left as they will be once the plan has been carried out.
FailurePlan plan_failures(GroupStates& states, const BackOffSettings& settings, bool may_remove, Deadline& deadline);

BackOff& back_off(GroupRecord& record, const BackOffSettings& settings, Time now, std::string code,
                  std::string_view message);

}  // namespace plimsoll
