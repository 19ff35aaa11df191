// What a trial has done since a checkpoint, kept so that it can be done again after it has been taken back.
#pragma once

#include "scaling/up/trial.h"

namespace plimsoll {

class TrialLog {
 public:
  // Gives the group's next node, or null if it has none.
  using NodeSource = std::function<const NodeInfo*(const GroupState&, const NodeTemplate*)>;

  TrialLog(const ScaleUpTrial& trial, const ScaleUpTrial::Checkpoint& since);

  // Takes the same steps in the same order, each checked by all the rules. Returns whether every pod was placed.
  bool repeat(Placer& placer, const NodeSource& next_node) const;
  // The trial must be back at the checkpoint.
  void repeat(ScaleUpTrial& trial) const;

 private:
  // Adds a node of the group, or places a pod of the batch.
  struct Step {
    const GroupState* group = nullptr;
    const NodeTemplate* node_template = nullptr;
    PodBatch* batch = nullptr;
    const NodeInfo* older_node = nullptr;  // Null for one that a step has added...
    size_t added_node = 0;                 // ...which goes by its number.
  };

  std::vector<Step> steps_;
};

}  // namespace plimsoll
