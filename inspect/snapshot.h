// Everything that a pass reads, at one moment: from a cluster, from files, or from both.
#pragma once

#include "controller/settings.h"
#include "scaling/pass.h"

namespace plimsoll {

struct Snapshot {
  Snapshot(AutoscalerSettings flags, Time time) : settings(std::move(flags)), now(time), cluster(settings.pods) {
    settings.scale_up.max_wave_wait = {};  // So that the whole of a mix shows.
  }

  Plan plan(std::optional<Question> question = std::nullopt) {
    return plan_pass(cluster, record, {.now = now, .groups = groups, .priorities = priorities, .question = question},
                     settings);
  }

  AutoscalerSettings settings;
  Symbol default_namespace = "default";  // Of named objects, and of manifests that state none.
  Time now;
  Cluster cluster;
  std::vector<Group> groups;
  Priorities priorities;
  Record record;
  std::map<std::string, int> skipped;  // Objects in the files, by kind.
};

}  // namespace plimsoll
