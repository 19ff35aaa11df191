// The only place where what came of a plan enters the record.
//
// A plan that is not carried out, as in a dry run, therefore leaves no trace. A request that is on its way is an input
// of the next pass, and one whose outcome is unknown counts as made.
#pragma once

#include "scaling/plan/plan.h"
#include "scaling/settings.h"

namespace plimsoll {

// So that a change of the target which we asked for is not taken for someone else's.
void record_request(Record& record, const Resize& resize);
void record_request(Record& record, const TargetDecrease& decrease);

void record_answer(Record& record, const Resize& resize, const Result<>& answer, Time now);
void record_answer(Record& record, const TargetDecrease& decrease, const Result<>& answer, Time now);
// For an answer that would be the same next time. It backs the group off.
void record_refusal(Record& record, const Resize& resize, const Error& error, bool lacks_permission,
                    const BackOffSettings& settings, Time now);

struct FailedRemoval {
  Error error;
  Time began;
  bool evicted_pods = false;
  bool lacks_permission = false;
};

void record_removal_begun(Record& record, const Removal& removal, const ScaleDownSettings& settings, Time now);
// Also for one whose outcome is unknown.
void record_eviction(Record& record, const Removal& removal, Time now);
// Whatever came of it.
void record_drain_ended(Record& record, const Removal& removal, Time now);
// The provider has taken a removal that was asked for at `asked`. The group is null if it is no longer managed.
void record_target_lowered(GroupRecord& record, const Group* group, Time asked, Time now);
void record_removed(Record& record, const Removal& removal, Time now);
// `recheck` is the wait that the flags ask for. Repeated failures earn a longer one, whatever the flags say.
void record_failed_removal(Record& record, const Removal& removal, const FailedRemoval& failure, Duration recheck,
                           Time now);

// The permission that was missing is there now.
void record_grant_to_grow(GroupRecord& group);
void record_grant_to_shrink(GroupRecord& group);

}  // namespace plimsoll
