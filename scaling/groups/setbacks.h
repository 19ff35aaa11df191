// Notices machines that will not arrive: backs their group off, and takes them out of the target.
#pragma once

#include "scaling/groups/survey.h"

namespace plimsoll {

struct BackOffSettings {
  Duration initial = 5min;
  Duration longest = 30min;
  Duration forget_after = 3h;
};

struct Setback {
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
struct Withdrawal {
  GroupId group;
  int from = 0;
  int to = 0;
};

struct Recovery {
  std::vector<Setback> setbacks;
  std::vector<Cancellation> cancellations;
  std::vector<Withdrawal> withdrawals;
  std::vector<std::string> warnings;
};

// `may_remove` is false while a cache may be stale. Each failure is reported once, however long its machine stays.
Recovery plan_recovery(Survey& survey, const BackOffSettings& settings, bool may_remove, Deadline& deadline);

void back_off(GroupRecord& record, const BackOffSettings& settings, Time now, std::string code,
              std::string_view message);

}  // namespace plimsoll
