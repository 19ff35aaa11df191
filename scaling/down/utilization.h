// How full a node is, by requests and never by measured use.
#pragma once

#include "scaling/model/deadline.h"
#include "scaling/state/node_info.h"

namespace plimsoll {

struct UtilizationRule {
  bool ignore_daemons = false;
  bool ignore_mirrors = false;
  Symbol accelerator_label;  // A node that has it is judged by whatever devices it publishes.
};

struct Utilization {
  double fraction = 0;
  const char* resource = "";
  bool by_gpu = false;
};

// The fuller of CPU and memory; on a node that offers GPUs, those alone, or their fullest pool. Ignored pods leave both
// sides of the fraction.
Utilization utilization_of(const NodeInfo& info, const UtilizationRule& rule, Deadline& deadline);

}  // namespace plimsoll
