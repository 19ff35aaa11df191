// Adds a pause to those in the cluster, or lifts one. It needs no daemon.
#pragma once

#include "kube/client.h"
#include "scaling/model/controls.h"

namespace plimsoll {

struct PauseRequest {
  bool lifts = false;
  Pause::Scope scope = Pause::Scope::ScaleDown;
  Symbol group;  // Empty stands for the pauses of the whole cluster, and not for each group's own.
  std::optional<Duration> length;
  std::string reason;
  bool is_trial = false;
};

// Also drops what has run out. Returns what was done and what holds now, as lines for a person.
std::vector<std::string> apply_pause_request(Pauses& pauses, const PauseRequest& request, Time now);

// What it cannot parse it leaves as it is, and fails.
Task<Result<std::vector<std::string>>> edit_pauses(kube::Client& client, std::string ns, std::string status_name,
                                                   PauseRequest request);

}  // namespace plimsoll
