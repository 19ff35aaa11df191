#include "controller/report/pause_report.h"

#include <cmath>

#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

void PauseReport::tell(HistoryKind kind, const char* reason, const GroupId& group, const std::string& message) {
  const bool is_warning = kind == HistoryKind::Failure;
  log::write(is_warning ? log::Severity::Warning : log::Severity::Info, std::source_location::current(), message);
  events_.record_overall(is_warning ? Events::Type::Warning : Events::Type::Normal, reason, message);
  journal_.note(kind, group, message);
}

void PauseReport::follow(const Plan& plan) {
  // The history has only full ids.
  const auto id_of = [&](const Pause& pause) {
    const auto is_covered = [&](const GroupSummary& group) { return pause.covers(group.id); };
    const bool names_one = !pause.group.empty() && std::ranges::count_if(plan.groups, is_covered) == 1;
    return names_one ? std::ranges::find_if(plan.groups, is_covered)->id : GroupId();
  };
  for (const Pause& old : in_force_) {
    const auto is_renewed = [&](const Pause& pause) { return pause.scope == old.scope && pause.group == old.group; };
    if (std::ranges::any_of(plan.pauses, is_renewed)) continue;
    tell(HistoryKind::Resume, "ScalingResumed", id_of(old),
         fmt::format("the pause of {} has {}", old.subject(), old.until <= plan.made ? "run out" : "been lifted"));
  }
  std::set<std::string> warnings;
  if (!plan.pause_fault.empty()) warnings.insert("scale-down is stopped, because " + plan.pause_fault);
  for (const Pause& pause : plan.pauses) {
    if (std::ranges::count(in_force_, pause) == 0) tell(HistoryKind::Pause, "ScalingPaused", id_of(pause), pause.str());
  }
  for (std::string& stray : plan.stray_pauses()) warnings.insert(std::move(stray));
  for (const std::string& warning : warnings) {
    if (!warnings_.contains(warning)) tell(HistoryKind::Failure, "PauseInvalid", {}, warning);
  }
  for (const GroupId& group : plan.resumed) {
    tell(HistoryKind::BackOffsCleared, "BackOffsCleared", group,
         fmt::format("the back-offs of {} are cleared, as was asked", group));
  }
  in_force_ = plan.pauses;
  warnings_ = std::move(warnings);
  publish(plan);
}

void PauseReport::publish(const Plan& plan) {
  std::map<Metrics::Tags, double> ends;
  std::map<std::string, int> paused{{"scale-down", plan.pause_fault.empty() ? 0 : 1}, {"scale-up", 0}};
  for (const Pause& pause : plan.pauses) {
    if (pause.stops(Direction::Down)) paused["scale-down"] = 1;
    if (pause.stops(Direction::Up)) paused["scale-up"] = 1;
    double& end = ends[{{"scope", std::string(name_of(pause.scope))},
                        {"node_group", pause.group.str()},
                        {"reason", escape_controls(pause.reason)}}];
    end = std::max(end, pause.until == kNever ? HUGE_VAL : static_cast<double>(unix_seconds(pause.until)));
  }
  std::map<Metrics::Tags, double> minimums;
  std::map<std::string, int> held{{"window", 0}, {"invalid", 0}};
  for (const GroupSummary& group : plan.groups) {
    const Allowance& allowance = group.allowance;
    if (allowance.scheduled) minimums[{{"node_group", group.id.str()}}] = allowance.scheduled->size;
    if (allowance.no_shrink && allowance.no_shrink->code == ShrinkObstacle::Window) ++held["window"];
    if (allowance.no_shrink && allowance.no_shrink->code == ShrinkObstacle::BadSchedule) ++held["invalid"];
  }
  metrics_.set_each(series::kPaused, "direction", paused);
  metrics_.replace(series::kPauseEnd, ends);
  metrics_.set(series::kPauseInvalid, plan.pause_fault.empty() ? 0 : 1);
  metrics_.replace(series::kScheduledMinimum, minimums);
  metrics_.set_each(series::kHeldBySchedule, "cause", held);
}

}  // namespace plimsoll
