#include "cloud/clusterapi/writer.h"

#include <algorithm>

#include "cloud/clusterapi/victim_rule.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

// Each write to a group's status is a conflict, and a busy controller makes several a second.
constexpr int kAttempts = 10;
// The API server gives up on a request after a minute.
constexpr Duration kLongestFlight = 90s;
// The controller has one cache for Machines and another for replicas, and must see the mark first.
constexpr Duration kMarkHeadStart = 300ms;
// How long a controller that does not report its progress is given to see new replicas.
constexpr Duration kUsualLag = 15s;

bool needs_fresh_read(const Result<>& written) {
  return failed_with(written, ErrorKind::Conflict) || failed_with(written, ErrorKind::Unknown);
}

Failure busy(std::string_view why) { return fail(ErrorKind::Busy, "{}", why); }

// What a deployment's MachineSets have been told, less what the deployment itself says now.
int64_t replicas_astray(const FreshGroup& fresh) {
  const std::vector<const Scalable*> sets = fresh.inventory.sets_of(*fresh.roster.scalable);
  if (sets.empty()) return 0;
  int64_t total = 0;
  for (const Scalable* set : sets) total += set->replicas.value_or(set->status_replicas);
  return total - fresh.roster.size();
}

bool is_surplus_in_its_set(const FreshGroup& fresh, const Machine& machine) {
  const Scalable* set = fresh.inventory.sets.find({machine.key.ns, machine.owner_name});
  const auto is_sibling = [&](const Machine* other) {
    return !other->deleted && other->owner_name == machine.owner_name;
  };
  return set != nullptr && set->replicas && std::ranges::count_if(fresh.roster.machines, is_sibling) > *set->replicas;
}

// For how long a controller may go on acting on replicas that have since been replaced.
Duration longest_lag(const FreshGroup& fresh) {
  // The infrastructure provider reads a pool's replicas for itself, and reports nothing.
  if (fresh.roster.scalable->kind == kMachinePool) return kLongestFlight;
  std::vector<const Scalable*> chain = fresh.inventory.sets_of(*fresh.roster.scalable);
  chain.push_back(fresh.roster.scalable);
  Duration lag{};
  for (const Scalable* link : chain) {
    if (!link->observed_generation) {
      lag = kUsualLag;
    } else if (*link->observed_generation < link->generation) {
      return kLongestFlight;
    }
  }
  return lag;
}

// For a write of the replicas whose every reply was lost, given a read that came after them.
Result<> judge_last_try(const Result<Scalable>& read, int to, const Error& error) {
  if (!read) return still_in_doubt(read.error());
  if (read->replicas == to) return {};
  // Reads work and this write keeps failing, so the fault is the group's and not the connection's.
  return invalid("{}", error.message);
}

}  // namespace

Task<Turns::Turn> Writer::take_turn(const GroupId& group) {
  return turns_.try_emplace(group, executor_).first->second.take();
}

Result<> Writer::may_resize(const FreshGroup& fresh, int from, int to) const {
  if (fresh.roster.live() > to) return fail(ErrorKind::Conflict, "it has {} machines now", fresh.roster.live());
  if (to >= from) return {};
  Deadline deadline(management_.client().server_time());
  const VictimRule rule(fresh.roster, false, deadline);
  if (!rule.keeps_target().empty()) return busy(rule.keeps_target().view());
  if (is_rolling_out(*fresh.roster.scalable, fresh.inventory.sets_of(*fresh.roster.scalable)))
    return busy("it is rolling out");
  return {};
}

Task<Result<>> Writer::resize(Target target, int from, int to) {
  Result<> written;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    // Lowering needs the live Machines, and so does an object without replicas.
    if (to < from || (attempt > 0 && !target.scalable.replicas)) {
      FreshGroup fresh;
      Result<> allowed = co_await management_.read_all(target.scalable, fresh);
      if (!allowed && to > from) co_return still_in_doubt(allowed.error());
      if (allowed) allowed = may_resize(fresh, from, to);
      if (!allowed) co_return allowed;
      target.scalable = *fresh.roster.scalable;
      target.size = fresh.roster.size();
    } else if (attempt > 0) {
      const Result<Scalable> group = co_await management_.read_group(target.scalable);
      if (!group) co_return still_in_doubt(group.error());
      target.scalable = *group;
      target.size = group->replicas.value_or(target.size);
    }
    if (target.size == to && attempt > 0) co_return Result<>();
    if (target.size != from || target.scalable.paused)
      co_return fail(ErrorKind::Conflict, "it has changed since the plan was made");
    written = co_await management_.write_size(target.scalable, to);
    if (!needs_fresh_read(written)) co_return written;
    if (failed_with(written, ErrorKind::Unknown)) co_await sleep_for(executor_, 100ms * (attempt + 1));
  }
  if (!failed_with(written, ErrorKind::Unknown)) co_return written;
  const Result<Scalable> last = co_await management_.read_group(target.scalable);
  co_return judge_last_try(last, to, written.error());
}

Result<> Writer::may_remove(const FreshGroup& fresh, const Machine& victim, const Symbol& empty_node,
                            Bounds bounds) const {
  const Roster& roster = fresh.roster;
  if (!victim.node.empty() && victim.node != empty_node)
    return fail(ErrorKind::Busy, "it has joined as node {}", victim.node);
  if (roster.scalable->paused || roster.scalable->rollout_paused) return busy("the group is paused");
  if (const std::optional<ShrinkStop> stop = roster.shrink_stop()) return busy(stop->reason);
  if (roster.size() <= bounds.min) return busy("the group is at its minimum size");
  Deadline deadline(management_.client().server_time());
  const VictimRule rule(roster, is_rolling_out(*roster.scalable, fresh.inventory.sets_of(*roster.scalable)), deadline);
  if (Result<> certain = rule.check(victim); !certain) return certain;
  if (roster.live() <= bounds.min) return busy("the group is at its minimum size");
  if (replicas_astray(fresh) != 0) return fail(ErrorKind::Unsettled, "its MachineSet does not have its replicas yet");
  return {};
}

Task<Result<>> Writer::rehearse(Target target, Provider::Victim victim) {
  Result<> outcome;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    FreshGroup fresh;
    outcome = co_await management_.read_all(target.scalable, fresh);
    if (!outcome) break;
    const Machine* machine = fresh.machine(victim.instance);
    if (machine == nullptr || machine->deleted) co_return busy("its Machine is not among the group's");
    outcome = may_remove(fresh, *machine, victim.node, target.bounds);
    if (!outcome && !failed_with(outcome, ErrorKind::Unsettled)) break;
    outcome = co_await management_.mark(*machine, fresh.roster.mark_for(*machine), Management::Write::Trial);
    if (outcome) {
      outcome =
          co_await management_.write_size(*fresh.roster.scalable, fresh.roster.size() - 1, Management::Write::Trial);
    }
    if (!needs_fresh_read(outcome)) break;
  }
  co_return outcome;
}

Task<Result<>> Writer::remove(Target target, Provider::Victim victim) {
  Result<> outcome;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    FreshGroup fresh;
    const Result<> read = co_await management_.read_all(target.scalable, fresh);
    if (!read) co_return read;
    const Machine* machine = fresh.machine(victim.instance);
    if (machine == nullptr && attempt == 0) co_return busy("its Machine is not among the group's");
    if (machine == nullptr || machine->deleted) co_return Result<>();
    if (victim.resumed && !machine->mark) co_return busy("its removal has already been called off");
    Result<> allowed = may_remove(fresh, *machine, victim.node, target.bounds);
    if (machine->mark && fresh.roster.is_past(*machine->mark)) {
      if (is_surplus(fresh.roster, *machine)) co_return Result<>();
      // Our decrement may have been undone. Or a pool's own controller has changed its list of instances.
      allowed = fail(ErrorKind::Unsettled, "the group has changed since the Machine was marked, and has no surplus");
    }
    if (!allowed) co_return co_await step_back(*machine, allowed.error());
    outcome = co_await mark_and_decrement(fresh.roster, *machine);
    if (!needs_fresh_read(outcome)) break;
  }
  co_return outcome;
}

bool Writer::may_have_landed(const Machine& machine) const {
  const auto known = decrements_.find(machine.uid);
  return known == decrements_.end() || known->second.may_have_landed;
}

// A pool still lists an instance for a moment after its Machine has gone, which only looks like a surplus.
bool Writer::is_surplus(const Roster& roster, const Machine& machine) const {
  return roster.surplus() > (may_have_landed(machine) ? 0 : std::ssize(roster.bare_instances()));
}

// Unsettled promises the caller that there is no mark, and a mark is the only trace of a decrement that may have
// landed.
Task<Result<>> Writer::step_back(const Machine& machine, Error why) {
  if (!machine.mark) co_return Failure(why);
  if (may_have_landed(machine) || why.kind != ErrorKind::Unsettled) co_return busy(why.message);
  const Result<> unmarked = co_await management_.unmark(machine);
  co_return unmarked ? Failure(why) : unmarked;
}

// The decrement is conditional on a resource version of the generation in the mark, so at most one can ever land.
Task<Result<>> Writer::mark_and_decrement(const Roster& roster, const Machine& machine) {
  if (!machine.mark) decrements_[machine.uid] = {.may_have_landed = false};
  if (!machine.mark || !machine.goes_first) {
    const Result<> marked = co_await management_.mark(machine, roster.mark_for(machine));
    if (!marked) co_return marked;
    co_await sleep_for(executor_, kMarkHeadStart);
  }
  const Result<> written = co_await management_.write_size(*roster.scalable, roster.live() - 1);
  if (written) {
    decrements_.erase(machine.uid);
  } else if (failed_with(written, ErrorKind::Unknown)) {
    decrements_[machine.uid] = {.in_flight_until = executor_.now() + kLongestFlight};
  }
  co_return written;
}

// The mark stays for as long as anything can act on the lower number: the request, or a controller that has read it.
Result<> Writer::may_unmark(const FreshGroup& fresh, const Machine& machine, Time asked) {
  // A mark that is not known here may be a predecessor's, whose last write may also be on its way.
  Decrement& decrement = decrements_.try_emplace(machine.uid, Decrement{true, asked + kLongestFlight}).first->second;
  if (!fresh.roster.is_past(machine.mark.value_or(RemovalMark()))) {
    if (asked < decrement.in_flight_until) return busy("a write that lowers the target may still arrive");
    return {};
  }
  if (is_surplus_in_its_set(fresh, machine)) return busy("its MachineSet still has the lower replicas");
  if (!decrement.undone) decrement.undone = executor_.now();
  const Duration lag = decrement.may_have_landed ? longest_lag(fresh) : Duration();
  if (lag > Duration() && asked < *decrement.undone + lag)
    return busy("a controller may still act on the lower replicas");
  return {};
}

Task<Result<Provider::Fate>> Writer::release(Scalable group, Symbol instance) {
  using enum Provider::Fate;
  const Time asked = executor_.now();
  FreshGroup fresh;
  const Result<> read = co_await management_.read_all(group, fresh);
  if (!read && !failed_with(read, ErrorKind::Conflict)) co_return failure_of(read);
  const Machine* machine = fresh.machine(instance);
  if (machine == nullptr) {
    if (read && std::ranges::count(fresh.roster.bare_instances(), instance.view()) > 0) co_return Staying;
    co_return co_await release_stray(instance);
  }
  // An earlier try may have lifted the mark, and lost its reply.
  if (!machine->mark) management_.echo(*machine);
  if (machine->mark && !machine->deleted) {
    // While some Machine must go, this drained one is the best choice, whoever lowered the target.
    if (is_surplus(fresh.roster, *machine)) {
      decrements_.erase(machine->uid);
      co_return Going;
    }
    const bool passed_over = may_have_landed(*machine) && fresh.roster.has_passed_over(*machine);
    Result<> unmarked = passed_over ? Result<>() : may_unmark(fresh, *machine, asked);
    if (passed_over) unmarked = co_await stop_shrinking(fresh.roster, *machine);
    if (unmarked) unmarked = co_await management_.unmark(*machine);
    if (!unmarked) co_return failure_of(unmarked);
  }
  decrements_.erase(machine->uid);
  co_return machine->deleted ? Going : Staying;
}

// The role may not annotate the pool itself. The note is on a few Machines, in case one goes before the record is
// saved.
Task<Result<>> Writer::stop_shrinking(const Roster& roster, const Machine& passed_over) {
  const std::optional<ShrinkStop> earlier = roster.shrink_stop();
  const Time when = earlier ? earlier->since : management_.client().server_time();
  const Result<> noted = co_await management_.note_passed_over(passed_over, when);
  int copies = 2;
  for (const Machine* other : roster.machines) {
    if (other != &passed_over && !other->deleted && copies-- > 0)
      std::ignore = co_await management_.note_passed_over(*other, when);
  }
  co_return noted;
}

// A Machine that is in the group no more, so that the group's replicas cannot cost it anything.
Task<Result<Provider::Fate>> Writer::release_stray(Symbol instance) {
  const Cut name = cut(instance.view(), '/');
  const ObjectKey key{name.before, name.after};
  const Result<Machine> machine = co_await management_.read_machine(key);
  if (!machine && !failed_with(machine, ErrorKind::NotFound)) co_return failure_of(machine);
  if (!machine || machine->deleted) co_return Provider::Fate::Going;
  if (machine->mark) {
    const Result<> unmarked = co_await management_.unmark(*machine);
    if (!unmarked) co_return failure_of(unmarked);
  }
  co_return Provider::Fate::Staying;
}

}  // namespace plimsoll::clusterapi
