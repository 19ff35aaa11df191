// Everything that the daemon's flags decide. Each part of the controller is handed only its own piece.
#pragma once

#include "controller/drain.h"
#include "controller/proportional/rule_set.h"
#include "controller/wakeup.h"
#include "scaling/down/shrink.h"
#include "scaling/up/growth.h"

namespace plimsoll {

struct AutoscalerSettings {
  std::string ns = "kube-system";
  std::string status_name = "cluster-autoscaler-status";
  bool write_status = true;
  bool record_duplicated_events = false;
  int expendable_cutoff = -10;
  int max_soft_taints = 10;
  WakeupSettings wakeup;
  SurveySettings survey;
  GrowthSettings growth;
  ShrinkSettings shrink;
  DrainSettings drain;
  RuleSetSettings rules;
};

}  // namespace plimsoll
