#include "scaling/groups/setbacks.h"

#include <algorithm>

#include "scaling/groups/learning.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Why this machine counts against its group. Empty if it does not.
std::string fault_of(const Member& member, const GroupView& view, const BackOffSettings& settings, Time now) {
  const Instance& instance = *member.instance;
  // A machine that breaks late in life says nothing about the next one.
  const bool recent = now < member.deadline + settings.initial;
  if (instance.phase == Instance::Phase::Failed && member.state != MemberState::Ready) {
    return recent || instance.node_name.empty() ? fmt::format("{} failed: {}", instance.id, instance.failure) : "";
  }
  const std::string allowed =
      format_duration(std::chrono::floor<std::chrono::seconds>(member.deadline - instance.created));
  if (member.state == MemberState::Overdue) return fmt::format("{} did not join within {}", instance.id, allowed);
  if (member.host == nullptr || !recent) return {};
  const Node& node = member.host->node;
  if (member.state == MemberState::Unready && node.ready_changed <= member.deadline) {
    return fmt::format("node {} was not ready within {}", node.name, allowed);
  }
  if (member.state == MemberState::Ready && lacks_devices(node, view)) {
    return fmt::format("node {} did not offer the promised devices within {}", node.name, allowed);
  }
  return {};
}

class Recoverer {
 public:
  Recoverer(const Survey& survey, const BackOffSettings& settings, bool may_remove, Time now)
      : settings_(settings), may_remove_(may_remove), mass_unready_(survey.mass_unready), now_(now) {}

  void examine(GroupView& view) {
    GroupRecord& record = *view.record;
    if (record.back_off && now_ - record.back_off->failed >= settings_.forget_after) record.back_off.reset();
    if (!view.group->set_aside.empty()) return;
    blame_members(view);
    view.withdrawing = withdraw_unfilled(view);
    if (may_remove_ && !view.withdrawing) cancel_members(view);
  }

  Recovery take() { return std::move(recovery_); }

 private:
  void report(GroupView& view, Setback setback) {
    back_off(*view.record, settings_, now_, setback.kind == Setback::Kind::TimedOut ? "timeout" : "ProvisioningFailed",
             setback.message);
    recovery_.setbacks.push_back(std::move(setback));
  }

  void blame_members(GroupView& view) {
    Setback setback{.group = view.group->id};
    const std::optional<Time> counted = view.record->blamed_through;
    for (const Member& member : view.members) {
      const bool suspect = member.state != MemberState::Leaving &&
                           (member.state != MemberState::Ready || now_ < member.deadline + settings_.initial);
      // The machines of one order share a creation time, and one may time out long after another has failed.
      const bool newly_late = member.instance->phase != Instance::Phase::Failed && member.deadline <= now_ &&
                              view.record->back_off && view.record->back_off->failed < member.deadline;
      if (!suspect || (counted && member.instance->created <= *counted && !newly_late)) continue;
      std::string fault = fault_of(member, view, settings_, now_);
      if (fault.empty()) continue;
      view.record->blamed_through = std::max(view.record->blamed_through.value_or(Time()), member.instance->created);
      setback.kind =
          member.instance->phase == Instance::Phase::Failed ? Setback::Kind::MachineFailed : Setback::Kind::TimedOut;
      setback.message = std::move(fault);
      ++setback.machines;
    }
    if (setback.machines > 0) report(view, std::move(setback));
  }

  bool withdraw_unfilled(GroupView& view) {
    const GroupRecord& record = *view.record;
    if (!record.unfilled_since) return false;
    const Duration allowed = view.group->options.provision_time;
    const Time due = *record.unfilled_since + allowed;
    if (now_ < due) return false;
    const int lowered = std::max(view.live(), view.group->min_size);
    const bool possible = may_remove_ && !view.group->rolling_out && lowered < view.target;
    // A withdrawal that comes after its back-off has ended starts another.
    if (!record.back_off || record.back_off->failed < due || (possible && now_ >= record.back_off->until())) {
      const int missing = view.target - view.live();
      report(view, {view.group->id, Setback::Kind::TimedOut, missing,
                    fmt::format("{} of its machines were not created within {}", missing, format_duration(allowed))});
    }
    if (!possible) return false;
    recovery_.withdrawals.push_back({view.group->id, view.target, lowered});
    view.target = lowered;
    return true;
  }

  void cancel_members(GroupView& view) {
    for (Member& member : view.members) {
      const Instance& instance = *member.instance;
      const bool hopeless = member.state == MemberState::Failed || member.state == MemberState::Overdue;
      // In a partition, a machine that seems never to have joined may be running.
      const bool in_doubt = member.contested || (mass_unready_ && !instance.provider_id.empty());
      if (!hopeless || in_doubt || member.removing || !instance.pinned.empty() || view.target <= view.group->min_size)
        continue;
      recovery_.cancellations.push_back(
          {view.group->id, instance.id, member.host != nullptr ? member.host->node.name : instance.node_name,
           member.state == MemberState::Failed ? "it failed: " + instance.failure : "it never joined"});
      member.state = MemberState::Leaving;
      --view.target;
    }
  }

  const BackOffSettings& settings_;
  bool may_remove_;
  bool mass_unready_;
  Time now_;
  Recovery recovery_;
};

}  // namespace

Recovery plan_recovery(Survey& survey, const BackOffSettings& settings, bool may_remove, Deadline& deadline) {
  Recoverer recoverer(survey, settings, may_remove, deadline.now());
  for (GroupView& view : survey.groups) {
    recoverer.examine(view);
    if (const std::optional<BackOff>& running = view.record->back_off) deadline.passed(running->until());
  }
  return recoverer.take();
}

void back_off(GroupRecord& record, const BackOffSettings& settings, Time now, std::string code,
              std::string_view message) {
  Duration length = settings.initial;
  if (record.back_off) {
    // Machines of one order fail one after another; that is one failure, not many.
    const bool running = now < record.back_off->until();
    length = std::min(record.back_off->length * (running ? 1 : 2), settings.longest);
  }
  record.back_off = {now, length, std::move(code), shorten(message, 500)};
}

}  // namespace plimsoll
