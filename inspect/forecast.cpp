#include "inspect/forecast.h"

#include <algorithm>

namespace plimsoll {

Forecast::Forecast(Snapshot& snapshot) : snapshot(snapshot) {
  AutoscalerSettings& settings = snapshot.settings;
  settings.growth.max_wave_wait = {};  // So that the whole of a mix shows.
  Deadline deadline(snapshot.now);
  correct_impossible_times(snapshot.record, snapshot.groups, settings.longest_waits(), snapshot.now);
  survey = take_survey(snapshot.cluster, snapshot.groups, {}, settings.survey, snapshot.record, deadline);
  for (const GroupView& view : survey.groups) changes.push_back({&view, view.target, view.target});
  note(plan_recovery(survey, settings.growth.back_off, true, deadline));
  growth = plan_growth(snapshot.cluster, survey, settings.growth, snapshot.record, deadline, 0);
  for (const Resize& resize : growth.resizes) note(resize);
  if (!settings.shrink.enabled) return;
  consolidation =
      plan_consolidation(snapshot.cluster, {survey, settings.shrink, settings.growth.balance, settings.growth.limits},
                         settings.growth, settings.consolidation, snapshot.record, deadline);
  for (const Resize& resize : consolidation.resizes) note(resize);
  note(consolidation.shrink);
}

Forecast::Change& Forecast::change_of(const GroupId& id) {
  return changes.at(static_cast<size_t>(survey.find(id) - survey.groups.data()));
}

void Forecast::note(const Recovery& recovery) {
  for (const Cancellation& cancellation : recovery.cancellations) {
    Change& change = change_of(cancellation.group);
    --change.to;
    change.causes.push_back(fmt::format("cancelling {}, because {}", cancellation.instance, cancellation.reason));
  }
  for (const Withdrawal& withdrawal : recovery.withdrawals) {
    Change& change = change_of(withdrawal.group);
    change.to = withdrawal.to;
    change.causes.emplace_back("a target that was never filled");
  }
}

void Forecast::note(const Resize& resize) {
  Change& change = change_of(resize.group);
  change.to += resize.to - resize.from;
  change.pods.insert(change.pods.end(), resize.pods.begin(), resize.pods.end());
  if (resize.pods.empty()) change.causes.push_back(resize.cause);
}

void Forecast::note(const Shrink& shrink) {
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
  for (const GroupView& view : survey.groups) {
    for (const Member& member : view.members) {
      if (member.host != nullptr && waits.contains(&member.host->node))
        unneeded.push_back({&member.host->node, &view, waits[&member.host->node]});
    }
  }
}

double Forecast::cost_before() const {
  double total = 0;
  for (const Change& change : changes) total += change.from * change.view->price.hourly;
  return total;
}

double Forecast::cost_change() const {
  double total = 0;
  for (const Change& change : changes) total += change.cost();
  return total;
}

bool Forecast::cost_is_estimate() const {
  return std::ranges::any_of(
      changes, [](const Change& change) { return change.view->price.is_estimate() && change.from + change.to > 0; });
}

}  // namespace plimsoll
