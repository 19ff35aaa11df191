#include "controller/report/dry_run.h"

#include "support/log.h"

namespace plimsoll {

DryRun::Intentions::Intentions(std::span<const Resize> resizes) {
  for (const Resize& resize : resizes) {
    lines.insert(resize.str());
    added[resize.group] += resize.nodes;
  }
}

void DryRun::Intentions::remove(const GroupId& group, int machines, std::string line) {
  lines.insert(std::move(line));
  removed[group] += machines;
}

void DryRun::Intentions::replace_by(Intentions now) {
  for (const std::string& line : now.lines) {
    if (!lines.contains(line)) log::info("dry run, so not done: {}", line);
  }
  *this = std::move(now);
}

void DryRun::report(const Plan& plan, std::span<const WantedWrite> writes) {
  Intentions up(plan.scale_up.resizes);
  for (const Cancellation& each : plan.failures.cancellations) up.remove(each.group, 1, "cancel " + each.str());
  for (const TargetDecrease& each : plan.failures.decreases)
    up.remove(each.group, each.from - each.to, "lower " + each.str());
  for (const WantedWrite& write : writes) up.lines.insert(fmt::format("write {}: {}", write.str(), write.summary));
  growing_.replace_by(std::move(up));
  if (plan.scale_down) {
    Intentions down(plan.consolidation.resizes);
    for (const Removal& removal : plan.scale_down->removals) {
      down.remove(removal.group, 1,
                  fmt::format("scale-down: remove node {} of {}, with {} pods to move", removal.node.name,
                              removal.group, removal.pod_uids.size()));
    }
    shrinking_.replace_by(std::move(down));
  }
  for (const auto& [gauge, counts] :
       {std::pair(&series::kWouldAdd, &Intentions::added), std::pair(&series::kWouldRemove, &Intentions::removed)}) {
    std::map<Metrics::Tags, double> samples;
    for (const GroupSummary& group : plan.groups)
      samples[{{"node_group", group.id.str()}}] = (growing_.*counts)[group.id] + (shrinking_.*counts)[group.id];
    metrics_.replace(*gauge, samples);
  }
}

}  // namespace plimsoll
