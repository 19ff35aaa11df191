#include "cloud/clusterapi/victim_rule.h"

#include <algorithm>

namespace plimsoll::clusterapi {
namespace {

// The rank by age is a float that reaches its ceiling, the rank of a mark, at 375 days.
constexpr Duration kAncient = 370 * 24h;

// If the controller has just made a Machine that we do not know of, it has one too many, and picks by its own order.
Symbol why_it_might_precede_a_new_machine(const Machine& machine, const Scalable& group) {
  if (machine.node.empty()) return {};
  if (machine.goes_first && !machine.mark) return fmt::format("Machine {} is marked to go first", machine.id());
  if (machine.unhealthy) return fmt::format("Machine {} is unhealthy, and has a node", machine.id());
  return group.is_machine_api && group.deletes_oldest ? "its oldest Machine would go first" : "";
}

const char* how_it_is_unhealthy(const Machine& machine) {
  return machine.node.empty() && machine.failure.empty() ? "has not joined" : "is unhealthy";
}

}  // namespace

VictimRule::VictimRule(const Roster& roster, bool rolling_out, Deadline& deadline)
    : ties_go_by_name_(!roster.scalable->is_machine_api) {
  const Scalable& group = *roster.scalable;
  const bool is_pool = group.kind == kMachinePool;
  for (const Machine* machine : roster.machines) {
    if (machine->deleted) continue;
    if (keeps_target_.empty() && !is_pool) keeps_target_ = why_it_might_precede_a_new_machine(*machine, group);
    if (machine->goes_first || machine->mark) {
      marked_.push_back(machine);
    }
    const bool ancient = group.deletes_oldest && deadline.now() - machine->created >= kAncient;
    if (machine->mark_can_tie && !is_pool && (machine->unhealthy || ancient)) level_.push_back(machine);
  }
  if (group.list_frozen || (is_pool && group.status_replicas > roster.live()))
    keeps_target_ = "its list of instances may be out of date";
  if (rolling_out) {
    for_all_ = fail(ErrorKind::Busy, "its group is rolling out");
  } else if (group.list_frozen) {
    for_all_ = fail(ErrorKind::Unsettled, "its pool is not ready, so its list of instances may be out of date");
  } else {
    judge_size(roster, deadline);
  }
}

// The replicas may exceed the live Machines by the places that lingering deletions hold. A removal gives those up too.
void VictimRule::judge_size(const Roster& roster, Deadline& deadline) {
  const int missing = -roster.surplus();
  if (missing == 0) return;
  const auto lingers = [&](const Machine* machine) {
    return machine->deleted && deadline.passed(machine->deleted_at + kLingeringDeletion);
  };
  const bool only_held = missing > 0 && roster.scalable->counts_deleting() && keeps_target_.empty() &&
                         missing <= std::ranges::count_if(roster.machines, lingers);
  if (!only_held) for_all_ = fail(ErrorKind::Unsettled, "its group's Machines do not match its replicas yet");
}

Result<> VictimRule::check(const Machine& victim) const {
  if (!for_all_) return for_all_;
  for (const Machine* other : marked_) {
    if (other == &victim) continue;
    if (other->mark) return fail(ErrorKind::Unsettled, "the removal of Machine {} is under way", other->id());
    return fail(ErrorKind::Busy, "Machine {} has the delete-machine annotation, and might go in its place",
                other->id());
  }
  const bool is_level = !level_.empty() && std::ranges::find(level_, &victim) != level_.end();
  for (const Machine* other : level_) {
    // Without these two exceptions, broken Machines would keep each other for good.
    // OpenShift fails a Machine only once it has no instance, whatever Node it still names.
    const bool is_dead = ties_go_by_name_ ? other->node.empty() && !other->failure.empty()
                                          : other->node.empty() || !other->failure.empty();
    if (other == &victim || (is_level && (is_dead || (ties_go_by_name_ && victim.key < other->key)))) continue;
    if (other->unhealthy) {
      return fail(ErrorKind::Busy, "Machine {} {}, and might go in its place", other->id(),
                  ties_go_by_name_ ? how_it_is_unhealthy(*other) : "has an error");
    }
    return fail(ErrorKind::Busy,
                "Machine {} is over a year old, and might go in its place; change the delete policy from Oldest",
                other->id());
  }
  return {};
}

}  // namespace plimsoll::clusterapi
