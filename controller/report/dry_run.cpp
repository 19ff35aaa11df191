#include "controller/report/dry_run.h"

#include "controller/report/reporter.h"
#include "support/log.h"

namespace plimsoll {

void DryRun::Intentions::add(std::span<const Resize> resizes) {
  for (const Resize& resize : resizes) {
    lines.insert(Order(resize).str());
    added[resize.group] += resize.nodes;
  }
}

void DryRun::planned(const GroupStates& states, const FailurePlan& failures, const ScaleUpPlan& growth) {
  Intentions now;
  now.add(growth.resizes);
  for (const Cancellation& cancellation : failures.cancellations) {
    now.lines.insert(fmt::format("cancel machine {} of {}, because {}", cancellation.instance, cancellation.group,
                                 cancellation.reason));
    ++now.removed[cancellation.group];
  }
  for (const auto& [group, from, to] : failures.decreases) {
    now.lines.insert(fmt::format("lower the unfilled target of {} from {} to {}", group, from, to));
    now.removed[group] += from - to;
  }
  publish(states, growing_, std::move(now));
}

void DryRun::planned(const GroupStates& states, const Consolidation& plan) {
  Intentions now;
  now.add(plan.resizes);
  for (const Removal& removal : plan.shrink.removals) {
    now.lines.insert(fmt::format("scale-down: remove node {} of {}, with {} pods to move", removal.node.name,
                                 removal.group, removal.pod_uids.size()));
    ++now.removed[removal.group];
  }
  publish(states, shrinking_, std::move(now));
}

void DryRun::publish(const GroupStates& states, Intentions& last, Intentions now) {
  for (const std::string& line : now.lines) {
    if (!last.lines.contains(line)) log::info("dry run, so not done: {}", line);
  }
  last = std::move(now);
  for (const auto& [gauge, counts] :
       {std::pair(&series::kWouldAdd, &Intentions::added), std::pair(&series::kWouldRemove, &Intentions::removed)}) {
    std::map<Metrics::Tags, double> samples;
    for (const GroupState& group : states.groups) {
      const GroupId& id = group.id();
      samples[{{"node_group", id.str()}}] = (growing_.*counts)[id] + (shrinking_.*counts)[id];
    }
    metrics_.replace(*gauge, samples);
  }
}

}  // namespace plimsoll
