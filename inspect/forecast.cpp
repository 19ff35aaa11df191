#include "inspect/forecast.h"

#include <algorithm>

namespace plimsoll {

Forecast::Forecast(Snapshot& snapshot) : snapshot(snapshot) {
  AutoscalerSettings& settings = snapshot.settings;
  settings.scale_up.max_wave_wait = {};  // So that the whole of a mix shows.
  Deadline deadline(snapshot.now);
  correct_impossible_times(snapshot.record, snapshot.groups, settings.longest_waits(), snapshot.now);
  states = observe_groups(snapshot.cluster, snapshot.groups, {}, settings.groups, snapshot.record, deadline);
  for (const GroupState& group : states.groups) changes.push_back({&group, group.target, group.target});
  note(plan_failures(states, settings.scale_up.back_off, true, deadline));
  growth = plan_scale_up(snapshot.cluster, states, settings.scale_up, snapshot.record, deadline, 0);
  for (const Resize& resize : growth.resizes) note(resize);
  if (!settings.scale_down.enabled) return;
  consolidation = plan_consolidation(snapshot.cluster,
                                     {states, settings.scale_down, settings.scale_up.balance, settings.scale_up.limits},
                                     settings.scale_up, settings.consolidation, snapshot.record, deadline);
  for (const Resize& resize : consolidation.resizes) note(resize);
  note(consolidation.shrink);
}

Forecast::Change& Forecast::change_of(const GroupId& id) {
  return changes.at(static_cast<size_t>(states.find(id) - states.groups.data()));
}

void Forecast::note(const FailurePlan& failures) {
  for (const Cancellation& cancellation : failures.cancellations) {
    Change& change = change_of(cancellation.group);
    --change.to;
    change.causes.push_back(fmt::format("cancelling {}, because {}", cancellation.instance, cancellation.reason));
  }
  for (const TargetDecrease& decrease : failures.decreases) {
    Change& change = change_of(decrease.group);
    change.to = decrease.to;
    change.causes.emplace_back("a target that was never filled");
  }
}

void Forecast::note(const Resize& resize) {
  Change& change = change_of(resize.group);
  change.to += resize.to - resize.from;
  change.pods.insert(change.pods.end(), resize.pods.begin(), resize.pods.end());
  if (resize.pods.empty()) change.causes.push_back(resize.cause);
}

void Forecast::note(const ScaleDownPlan& shrink) {
  for (const Removal& removal : shrink.removals) {
    Change& change = change_of(removal.group);
    --change.to;
    change.causes.push_back(fmt::format("removing {}", removal.node.name));
  }
  absl::flat_hash_map<const Node*, std::string> waits;
  for (const Node* node : shrink.unneeded) waits[node];
  for (const Staying& staying : shrink.staying) {
    if (waits.contains(staying.node)) waits[staying.node] = staying.detail;
  }
  for (const GroupState& group : states.groups) {
    for (const InstanceState& machine : group.machines) {
      if (machine.node_info != nullptr && waits.contains(&machine.node_info->node))
        unneeded.push_back({&machine.node_info->node, &group, waits[&machine.node_info->node]});
    }
  }
}

double Forecast::cost_before() const {
  double total = 0;
  for (const Change& change : changes) total += change.from * change.group->price.hourly;
  return total;
}

double Forecast::cost_change() const {
  double total = 0;
  for (const Change& change : changes) total += change.cost();
  return total;
}

bool Forecast::cost_is_estimate() const {
  return std::ranges::any_of(
      changes, [](const Change& change) { return change.group->price.is_estimate() && change.from + change.to > 0; });
}

}  // namespace plimsoll
