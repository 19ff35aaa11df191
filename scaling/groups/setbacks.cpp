#include "scaling/groups/setbacks.h"

#include <algorithm>

#include "scaling/groups/learning.h"
#include "scaling/groups/sightings.h"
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
  const GroupOptions& options = view.group->options;
  const bool by_startup = member.host != nullptr && member.deadline == member.host->node.created + options.startup_time;
  const std::string allowed = format_duration(by_startup ? options.startup_time : options.provision_time);
  if (member.state == MemberState::Overdue) return fmt::format("{} did not join within {}", instance.id, allowed);
  if (member.state == MemberState::Lost && member.doubt.empty() && !instance.node_deleted &&
      was_seen_booting(member, *view.record))
    return fmt::format("{} did not join this cluster within {}", instance.id, allowed);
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
  Recoverer(const Survey& survey, const BackOffSettings& settings, bool may_remove, Deadline& deadline)
      : survey_(survey), settings_(settings), may_remove_(may_remove), deadline_(deadline) {}

  void examine(GroupView& view) {
    GroupRecord& record = *view.record;
    if (record.back_off && now_ - record.back_off->failed >= settings_.forget_after) record.back_off.reset();
    if (!view.group->set_aside.empty()) return;
    blame_members(view);
    notice_undone_growth(view);
    warn_of_lost_machines(view);
    view.withdrawing = withdraw_unfilled(view);
    const size_t cancelled_before = recovery_.cancellations.size();
    if (may_remove_ && !view.withdrawing) cancel_members(view);
    // An increase that came before the controller had acted would only keep the hopeless machine.
    const auto is_being_cancelled = [](const Member& member) {
      return member.state == MemberState::Leaving && member.instance->marked &&
             (member.host == nullptr || !member.host->node.ready);
    };
    if (recovery_.cancellations.size() > cancelled_before || std::ranges::any_of(view.members, is_being_cancelled))
      view.withdrawing = true;
  }

  Recovery take() { return std::move(recovery_); }

 private:
  void report(GroupView& view, Setback setback) {
    constexpr std::array<const char*, 3> kCodes{"ProvisioningFailed", "timeout", "cloudProviderError"};
    back_off(*view.record, settings_, now_, kCodes.at(static_cast<size_t>(setback.kind)), setback.message);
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
      if (!suspect || (counted && member.created <= *counted && !newly_late)) continue;
      std::string fault = fault_of(member, view, settings_, now_);
      if (fault.empty()) continue;
      view.record->blamed_through = std::max(view.record->blamed_through.value_or(Time()), member.created);
      setback.kind =
          member.instance->phase == Instance::Phase::Failed ? Setback::Kind::MachineFailed : Setback::Kind::TimedOut;
      setback.message = std::move(fault);
      ++setback.machines;
    }
    if (setback.machines > 0) report(view, std::move(setback));
  }

  // Once may be a person's change of mind. Twice is a tool that owns the number, and would win every time.
  void notice_undone_growth(GroupView& view) {
    GroupRecord& record = *view.record;
    if (!record.recent_growth) return;
    const bool undone = view.target <= record.recent_growth->from;
    if (!undone && now_ < record.recent_growth->made + view.group->options.provision_time) return;
    record.recent_growth.reset();
    record.undone_growths = undone ? record.undone_growths + 1 : 0;
    if (record.undone_growths < 2) return;
    const Symbol& other = view.group->other_scaler;
    report(view,
           {view.group->id, Setback::Kind::Undone, 0,
            fmt::format("its size was put back to {} after {} increases in a row; {}", view.target,
                        record.undone_growths, other.empty() ? "stop whatever else is setting it" : other.view())});
  }

  void warn_of_lost_machines(const GroupView& view) {
    std::vector<Symbol> unexplained;
    for (const Member& member : view.members) {
      if (member.state != MemberState::Lost || !member.doubt.empty() || has_lost_its_node(member, *view.record))
        continue;
      if (!std::exchange(view.record->lost.at(member.instance->id).warned, true))
        unexplained.push_back(member.instance->id);
    }
    if (unexplained.empty()) return;
    recovery_.warnings.push_back(
        fmt::format("{} machines of {}, such as {}, have joined and have no Node here. They may belong to another "
                    "cluster, so they are left alone; delete them, or stop managing that group",
                    unexplained.size(), view.group->id, unexplained.front()));
  }

  // With no machine named, the provider picks one if it has more than we know of.
  bool may_lower_blindly(const GroupView& view) const {
    const Group& group = *view.group;
    const GroupRecord& record = *view.record;
    if (!group.keeps_target.empty() || !view.cannot_shrink.empty()) return false;
    const Time ordered =
        std::min(record.unfilled_since.value_or(now_), record.open_order ? record.open_order->since : now_);
    // A Node's time has whole seconds.
    return !group.listing_may_lag || (record.unlisted_nodes.empty() && survey_.newest_stranger + 1s <= ordered);
  }

  // Places that look empty, and might be filled by nodes that the provider has never listed.
  int doubtful_places(const GroupView& view) const {
    return std::min(view.record->unexplained, survey_.stranger_workers);
  }

  bool withdraw_unfilled(GroupView& view) {
    GroupRecord& record = *view.record;
    if (!record.unfilled_since) return false;
    const Duration allowed = view.group->options.provision_time;
    const Time due = *record.unfilled_since + allowed;
    if (now_ < due) return false;
    const int lowered = std::max(view.filled() + doubtful_places(view), view.group->min_size);
    const bool possible = may_remove_ && !view.group->rolling_out && lowered < view.target && may_lower_blindly(view);
    // A withdrawal that comes after its back-off has ended starts another.
    if (!record.back_off || record.back_off->failed < due || (possible && now_ >= record.back_off->until())) {
      const int missing = view.target - view.filled();
      report(view, {view.group->id, Setback::Kind::TimedOut, missing,
                    fmt::format("{} of its machines were not created within {}", missing, format_duration(allowed))});
    }
    if (!possible) return false;
    recovery_.withdrawals.push_back({view.group->id, view.target, lowered});
    view.target = lowered;
    record.recent_growth.reset();
    return true;
  }

  // Empty for a machine that may yet be of use.
  std::string why_hopeless(const Member& member, const GroupView& view) {
    if (member.state == MemberState::Failed) return "it failed: " + member.instance->failure;
    if (member.state == MemberState::Overdue) return "it never joined";
    if (member.state != MemberState::Lost || !has_lost_its_node(member, *view.record)) return {};
    const Time since = view.record->lost.at(member.instance->id).since;
    return deadline_.passed(since + view.group->options.provision_time) ? "its Node has been deleted" : "";
  }

  void cancel_members(GroupView& view) {
    if (!view.cannot_shrink.empty()) return;
    int doubtful = doubtful_places(view);
    for (Member& member : view.members) {
      const Instance& instance = *member.instance;
      std::string reason = why_hopeless(member, view);
      if (reason.empty() || member.removing || !instance.pinned.empty() || view.target <= view.group->min_size)
        continue;
      // In a partition, a machine that seems never to have joined may be running.
      if (!member.doubt.empty() || (survey_.mass_unready && !instance.provider_id.empty())) continue;
      const bool is_blind = view.group->listing_may_lag && instance.provider_id.empty();
      if (is_blind && (doubtful-- > 0 || !may_lower_blindly(view))) continue;
      const bool has_node = member.host != nullptr;
      recovery_.cancellations.push_back({view.group->id, instance.id,
                                         has_node ? member.host->node.name : instance.node_name, std::move(reason),
                                         instance.provider_id, has_node});
      member.state = MemberState::Leaving;
      --view.target;
    }
  }

  const Survey& survey_;
  const BackOffSettings& settings_;
  bool may_remove_;
  Deadline& deadline_;
  Time now_ = deadline_.now();
  Recovery recovery_;
};

}  // namespace

Recovery plan_recovery(Survey& survey, const BackOffSettings& settings, bool may_remove, Deadline& deadline) {
  Recoverer recoverer(survey, settings, may_remove, deadline);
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
