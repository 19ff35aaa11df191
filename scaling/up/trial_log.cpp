#include "scaling/up/trial_log.h"

#include <functional>

namespace plimsoll {

TrialLog::TrialLog(const ScaleUpTrial& trial, const ScaleUpTrial::Checkpoint& since) {
  const std::span purchases = std::span(trial.purchases()).subspan(since.purchases);
  absl::flat_hash_map<const NodeInfo*, size_t> numbers;
  const auto add_nodes_until = [&](size_t placements) {
    for (size_t i = numbers.size(); i < purchases.size() && purchases[i].placements <= placements; ++i) {
      numbers[purchases[i].node_info] = i;
      steps_.push_back({.group = purchases[i].group, .node_template = purchases[i].node_template});
    }
  };
  size_t made = since.mark.placements;
  for (const auto& [batch, pod, info] : trial.placer().placements_since(since.mark)) {
    add_nodes_until(made++);
    const auto number = numbers.find(info);
    steps_.push_back(number != numbers.end() ? Step{.batch = batch, .added_node = number->second}
                                             : Step{.batch = batch, .older_node = info});
  }
  add_nodes_until(made);
}

bool TrialLog::repeat(Placer& placer, const NodeSource& next_node) const {
  std::vector<const NodeInfo*> added;
  bool placed_all = true;
  for (const Step& step : steps_) {
    if (step.group != nullptr) {
      added.push_back(next_node(*step.group, step.node_template));
      continue;
    }
    const NodeInfo* info = step.older_node != nullptr ? step.older_node : added[step.added_node];
    if (info == nullptr || placer.load(*step.batch, *info, 1) == 0) placed_all = false;
  }
  return placed_all;
}

void TrialLog::repeat(ScaleUpTrial& trial) const {
  repeat(trial.placer(), std::bind_front(&ScaleUpTrial::try_add_empty_node, &trial));
}

}  // namespace plimsoll
