// Everything that the daemon's flags decide. Each part of the controller is handed only its own piece.
#pragma once

#include "controller/daemon_info.h"
#include "controller/drain.h"
#include "controller/proportional/rule_set.h"
#include "controller/soft_tainter.h"
#include "controller/wakeup.h"
#include "scaling/settings.h"

namespace plimsoll {

struct AutoscalerSettings : ScalingSettings {
  std::string ns = "kube-system";
  std::string status_name = "cluster-autoscaler-status";
  DaemonInfo about;  // What it publishes of itself, as far as that is known at the start.
  bool dry_run = false;
  std::string untaken_lease;  // The one that a dry run would hold if it were real.
  bool write_status = true;
  bool record_duplicated_events = false;
  bool per_group_metrics = false;
  bool admits_buffer_pods = true;
  PodFilter pods{-10};
  SoftTaintSettings soft_taints;
  WakeupSettings wakeup;
  DrainSettings drain;
  RuleSetSettings rules;
};

}  // namespace plimsoll
