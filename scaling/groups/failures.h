// Notices machines that will not arrive: backs their group off, and takes them out of the target.
#pragma once

#include "scaling/groups/group_states.h"
#include "scaling/settings.h"

namespace plimsoll {

struct ScaleUpFailure {
  enum class Kind { MachineFailed, TimedOut, Undone };

  GroupId group;
  Kind kind = Kind::MachineFailed;
  int machines = 0;
  std::string message;
};

struct Cancellation {
  GroupId group;
  Symbol instance;
  Symbol node;  // As far as it is known. It need not exist.
  std::string reason;
  std::string provider_id;
  bool has_node = false;  // One that is not ready, and runs no workload.
};

// Lowers a target that the provider never filled.
struct TargetDecrease {
  GroupId group;
  int from = 0;
  int to = 0;
};

struct FailurePlan {
  std::vector<ScaleUpFailure> failures;
  std::vector<Cancellation> cancellations;
  std::vector<TargetDecrease> decreases;
  std::vector<std::string> warnings;
};

// `may_remove` is false while a cache may be stale. Each failure is reported once, however long its machine stays.
FailurePlan plan_failures(GroupStates& states, const BackOffSettings& settings, bool may_remove, Deadline& deadline);

void back_off(GroupRecord& record, const BackOffSettings& settings, Time now, std::string code,
              std::string_view message);

}  // namespace plimsoll
