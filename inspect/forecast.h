// One pass of the daemon's planners over a snapshot, with nothing carried out.
#pragma once

#include "inspect/snapshot.h"
#include "scaling/consolidation/consolidation.h"

namespace plimsoll {

// It points into the snapshot.
struct Forecast {
  explicit Forecast(Snapshot& snapshot);

  // One group's line in a plan.
  struct Change {
    const GroupState* group;
    int from = 0;
    int to = 0;
    std::vector<const Pod*> pods;
    std::vector<std::string> causes;  // Other than pods.

    double cost() const { return (to - from) * group->price.hourly; }
  };

  // A node that scale-down has no use for.
  struct Unneeded {
    const Node* node;
    const GroupState* group;
    std::string waits_for;  // Empty if its removal starts now.
  };

  double cost_before() const;
  double cost_change() const;
  bool cost_is_estimate() const;

  const Snapshot& snapshot;
  GroupStates states;
  ScaleUpPlan growth;
  Consolidation consolidation;
  std::vector<Change> changes;  // For every group, in the survey's order.
  std::vector<Unneeded> unneeded;

 private:
  Change& change_of(const GroupId& id);
  void note(const FailurePlan& failures);
  void note(const Resize& resize);
  void note(const ScaleDownPlan& shrink);
};

}  // namespace plimsoll
