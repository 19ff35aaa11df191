// Everything that a pass reads, at one moment: from a cluster, from files, or from both.
#pragma once

#include "controller/settings.h"

namespace plimsoll {

struct Snapshot {
  Snapshot(AutoscalerSettings flags, Time time) : settings(std::move(flags)), now(time), cluster(settings.pods) {}

  AutoscalerSettings settings;  // With what the cluster adds, such as the priority table.
  Time now;
  Cluster cluster;
  std::vector<Group> groups;
  Record record;
  std::map<std::string, int> skipped;  // Objects in the files, by kind.
};

}  // namespace plimsoll
