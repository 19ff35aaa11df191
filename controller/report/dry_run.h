// Tells what a plan would do, in place of doing it. Each intention is logged once, for as long as it lasts.
#pragma once

#include <set>

#include "controller/report/metrics.h"
#include "scaling/consolidation/consolidation.h"

namespace plimsoll {

class DryRun {
 public:
  explicit DryRun(Metrics& metrics) : metrics_(metrics) {}

  void planned(const GroupStates& states, const FailurePlan& failures, const ScaleUpPlan& growth);
  void planned(const GroupStates& states, const Consolidation& plan);

 private:
  // What one half of a pass would do.
  struct Intentions {
    std::set<std::string> lines;
    std::map<GroupId, int> added;
    std::map<GroupId, int> removed;

    void add(std::span<const Resize> resizes);
  };

  void publish(const GroupStates& states, Intentions& last, Intentions now);

  Metrics& metrics_;
  Intentions growing_;
  Intentions shrinking_;
};

}  // namespace plimsoll
