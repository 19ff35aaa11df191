#include "scaling/groups/failures.h"

#include <algorithm>

#include "scaling/groups/devices.h"
#include "scaling/groups/learning.h"
#include "scaling/groups/published_devices.h"
#include "scaling/groups/sightings.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Why this machine counts against its group. Empty if it does not.
std::string fault_of(const InstanceState& machine, const GroupState& group, const BackOffSettings& settings, Time now) {
  const Instance& instance = *machine.instance;
  // A machine that breaks late in life says nothing about the next one.
  const bool recent = now < machine.deadline + settings.initial;
  if (instance.status == Instance::Status::Failed && machine.phase != InstancePhase::Ready) {
    return recent || instance.node_name.empty() ? fmt::format("{} failed: {}", instance.id, instance.failure) : "";
  }
  const GroupOptions& options = group.reported->options;
  const bool by_startup =
      machine.node_info != nullptr && machine.deadline == machine.node_info->node.created + options.startup_time;
  const std::string allowed = format_duration(by_startup ? options.startup_time : options.provision_time);
  if (machine.phase == InstancePhase::Overdue) return fmt::format("{} did not join within {}", instance.id, allowed);
  if (machine.phase == InstancePhase::Lost && machine.doubt.empty() && !instance.node_deleted &&
      was_seen_booting(machine, *group.record))
    return fmt::format("{} did not join this cluster within {}", instance.id, allowed);
  if (machine.node_info == nullptr || !recent) return {};
  const Node& node = machine.node_info->node;
  if (machine.phase == InstancePhase::Unready && node.ready_changed <= machine.deadline) {
    return fmt::format("node {} was not ready within {}", node.name, allowed);
  }
  if (machine.phase == InstancePhase::Ready && lacks_devices(*machine.node_info, group)) {
    return fmt::format("node {} did not offer the promised devices within {}", node.name, allowed);
  }
  if (machine.phase == InstancePhase::Ready && is_current(machine, *group.record) &&
      lacks_pools(*machine.node_info, group)) {
    return fmt::format("node {} did not publish the expected ResourceSlices within {}", node.name, allowed);
  }
  return {};
}

class FailurePlanner {
 public:
  FailurePlanner(const GroupStates& states, const BackOffSettings& settings, bool may_remove, Deadline& deadline)
      : states_(states), settings_(settings), may_remove_(may_remove), deadline_(deadline) {}

  void examine(GroupState& group) {
    GroupRecord& record = *group.record;
    if (record.back_off && now_ - record.back_off->failed >= settings_.forget_after) record.back_off.reset();
    if (!group.reported->set_aside.empty()) return;
    blame_machines(group);
    notice_undone_growth(group);
    warn_of_lost_machines(group);
    group.lowering = try_lower_unfilled_target(group);
    const size_t cancelled_before = plan_.cancellations.size();
    if (may_remove_ && !group.lowering) cancel_machines(group);
    // An increase that came before the controller had acted would only keep the hopeless machine.
    const auto is_being_cancelled = [](const InstanceState& machine) {
      return machine.phase == InstancePhase::Leaving && machine.instance->marked &&
             (machine.node_info == nullptr || !machine.node_info->node.ready);
    };
    if (plan_.cancellations.size() > cancelled_before || std::ranges::any_of(group.machines, is_being_cancelled))
      group.lowering = true;
  }

  FailurePlan take() { return std::move(plan_); }

 private:
  void report(GroupState& group, ScaleUpFailure failure) {
    constexpr std::array<const char*, 3> kCodes{"ProvisioningFailed", "timeout", "cloudProviderError"};
    back_off(*group.record, settings_, now_, kCodes.at(static_cast<size_t>(failure.kind)), failure.message);
    plan_.failures.push_back(std::move(failure));
  }

  void blame_machines(GroupState& group) {
    ScaleUpFailure failure{.group = group.id()};
    const std::optional<Time> counted = group.record->blamed_through;
    for (const InstanceState& machine : group.machines) {
      const bool suspect = machine.phase != InstancePhase::Leaving &&
                           (machine.phase != InstancePhase::Ready || now_ < machine.deadline + settings_.initial);
      // The machines of one order share a creation time, and one may time out long after another has failed.
      const bool newly_late = machine.instance->status != Instance::Status::Failed && machine.deadline <= now_ &&
                              group.record->back_off && group.record->back_off->failed < machine.deadline;
      if (!suspect || (counted && machine.created <= *counted && !newly_late)) continue;
      std::string fault = fault_of(machine, group, settings_, now_);
      if (fault.empty()) continue;
      group.record->blamed_through = std::max(group.record->blamed_through.value_or(Time()), machine.created);
      failure.kind = machine.instance->status == Instance::Status::Failed ? ScaleUpFailure::Kind::MachineFailed
                                                                          : ScaleUpFailure::Kind::TimedOut;
      failure.message = std::move(fault);
      ++failure.machines;
    }
    if (failure.machines > 0) report(group, std::move(failure));
  }

  // Once may be a person's change of mind. Twice is a tool that owns the number, and would win every time.
  void notice_undone_growth(GroupState& group) {
    GroupRecord& record = *group.record;
    if (!record.recent_growth) return;
    const bool undone = group.target <= record.recent_growth->from;
    if (!undone && now_ < record.recent_growth->made + group.reported->options.provision_time) return;
    record.recent_growth.reset();
    record.undone_growths = undone ? record.undone_growths + 1 : 0;
    if (record.undone_growths < 2) return;
    report(group, {group.id(), ScaleUpFailure::Kind::Undone, 0,
                   fmt::format("its size was put back to {} after {} increases in a row; {}", group.target,
                               record.undone_growths, group.reported->advice_on_other_scaler())});
  }

  void warn_of_lost_machines(GroupState& group) {
    std::vector<Symbol> unexplained;
    for (const InstanceState& machine : group.machines) {
      if (machine.phase != InstancePhase::Lost || !machine.doubt.empty() || has_lost_its_node(machine, *group.record))
        continue;
      if (!std::exchange(group.record->lost.at(machine.instance->id).warned, true))
        unexplained.push_back(machine.instance->id);
    }
    if (unexplained.empty()) return;
    const Sentence warning(
        "{} machines of {}, such as {}, have joined and have no Node here. They may belong to "
        "another cluster, so they are left alone; delete them, or stop managing that group",
        unexplained.size(), group.id(), unexplained.front());
    plan_.warnings.push_back(warning);
  }

  // With no machine named, the provider picks one if it has more than we know of.
  bool may_lower_blindly(const GroupState& group) const {
    const Group& reported = *group.reported;
    const GroupRecord& record = *group.record;
    if (!reported.keeps_target.empty() || !group.allowance.may_cancel()) return false;
    const Time ordered =
        std::min(record.unfilled_since.value_or(now_), record.open_order ? record.open_order->since : now_);
    // A Node's time has whole seconds.
    return !reported.listing_may_lag || (record.unlisted_nodes.empty() && states_.newest_unmanaged + 1s <= ordered);
  }

  // Places that look empty, and might be filled by nodes that the provider has never listed.
  int doubtful_places(const GroupState& group) const {
    return std::min(group.record->unexplained, states_.unmanaged_workers);
  }

  bool try_lower_unfilled_target(GroupState& group) {
    GroupRecord& record = *group.record;
    if (!record.unfilled_since) return false;
    const Duration allowed = group.reported->options.provision_time;
    const Time due = *record.unfilled_since + allowed;
    if (now_ < due) return false;
    const int lowered = std::max(group.filled() + doubtful_places(group), group.reported->min_size);
    const bool possible =
        may_remove_ && !group.reported->rolling_out && lowered < group.target && may_lower_blindly(group);
    // A decrease that comes after its back-off has ended starts another.
    if (!record.back_off || record.back_off->failed < due || (possible && record.back_off_at(now_) == nullptr)) {
      const int missing = group.target - group.filled();
      report(group, {group.id(), ScaleUpFailure::Kind::TimedOut, missing,
                     fmt::format("{} of its machines were not created within {}", missing, format_duration(allowed))});
    }
    if (!possible) return false;
    plan_.decreases.push_back({group.id(), group.target, lowered});
    group.target = lowered;
    return true;
  }

  // Empty for a machine that may yet be of use.
  std::optional<Reason<Cancellation::Kind>> why_hopeless(const InstanceState& machine, const GroupState& group) {
    using enum Cancellation::Kind;
    if (machine.phase == InstancePhase::Failed) return {{Failed, {"it failed: {}", machine.instance->failure}}};
    if (machine.phase == InstancePhase::Overdue) return {{NeverJoined, "it never joined"}};
    if (machine.phase != InstancePhase::Lost || !has_lost_its_node(machine, *group.record)) return std::nullopt;
    const Time since = group.record->lost.at(machine.instance->id).since;
    if (!deadline_.passed(since + group.reported->options.provision_time)) return std::nullopt;
    return {{NodeDeleted, "its Node has been deleted"}};
  }

  void cancel_machines(GroupState& group) {
    if (!group.allowance.may_cancel()) return;
    int doubtful = doubtful_places(group);
    // Their decrements may yet land.
    const int under_way = group.removals_under_way();
    for (InstanceState& machine : group.machines) {
      const Instance& instance = *machine.instance;
      auto reason = why_hopeless(machine, group);
      // A scheduled minimum is no floor here: it orders another machine once the back-off is over.
      if (!reason || machine.removing || !instance.pinned.empty() ||
          group.target - under_way <= group.reported->min_size)
        continue;
      // In a partition, a machine that seems never to have joined may be running.
      if (!machine.doubt.empty() || (states_.mass_unready && !instance.provider_id.empty())) continue;
      const bool is_blind = group.reported->listing_may_lag && instance.provider_id.empty();
      if (is_blind && (doubtful-- > 0 || !may_lower_blindly(group))) continue;
      const bool has_node = machine.node_info != nullptr;
      plan_.cancellations.push_back({group.id(), instance.id,
                                     has_node ? machine.node_info->node.name : instance.node_name, std::move(*reason),
                                     instance.provider_id, has_node});
      machine.phase = InstancePhase::Leaving;
      --group.target;
    }
  }

  const GroupStates& states_;
  const BackOffSettings& settings_;
  bool may_remove_;
  Deadline& deadline_;
  Time now_ = deadline_.now();
  FailurePlan plan_;
};

}  // namespace

FailurePlan plan_failures(GroupStates& states, const BackOffSettings& settings, bool may_remove, Deadline& deadline) {
  FailurePlanner planner(states, settings, may_remove, deadline);
  for (GroupState& group : states.groups) {
    planner.examine(group);
    if (const BackOff* running = group.record->back_off_at(deadline.now())) deadline.wake_at(running->until());
  }
  return planner.take();
}

BackOff& back_off(GroupRecord& record, const BackOffSettings& settings, Time now, std::string code,
                  std::string_view message) {
  // Machines of one order fail one after another; that is one failure, not many.
  const int factor = record.back_off_at(now) != nullptr ? 1 : 2;
  const Duration length =
      record.back_off ? std::min(record.back_off->length * factor, settings.longest) : settings.initial;
  return record.back_off.emplace(BackOff{now, length, std::move(code), shorten(message, 500)});
}

}  // namespace plimsoll
