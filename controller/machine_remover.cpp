#include "controller/machine_remover.h"

#include <algorithm>

#include "scaling/plan/outcomes.h"
#include "support/log.h"

namespace plimsoll {
namespace {

constexpr Duration kTimeToSettle = 1min;

bool is_asked_for(const Instance& instance) { return instance.status == Instance::Status::Leaving && instance.marked; }

}  // namespace

const Group* MachineRemover::fresh_group(const GroupId& id) const {
  provider_.refresh();
  return provider_.find_group(id);
}

bool MachineRemover::awaits_provider(const GroupId& id) const {
  const Group* group = fresh_group(id);
  return group != nullptr && std::ranges::any_of(group->instances, is_asked_for);
}

Task<Result<>> MachineRemover::remove(Provider::Victim victim, Check last_check) {
  const Time began = workload_.server_time();
  const Result<> asked = co_await ask_in_turn(victim, std::move(last_check));
  if (!asked) {
    const Provider::Fate fate = co_await release(victim);
    if (fate == Provider::Fate::Staying) co_return asked;
  }
  record_target_lowered(record_.groups[victim.group], fresh_group(victim.group), began, workload_.server_time());
  const Provider::Fate fate = co_await await_departure(victim);
  if (fate == Provider::Fate::Going) co_return Result<>();
  const Group* group = fresh_group(victim.group);
  if (group != nullptr && group->shrink_stop) co_return invalid("{}", group->shrink_stop->reason);
  if (record_.groups[victim.group].last_asked_to_grow >= began)
    co_return fail(ErrorKind::Busy, "its group had to grow again before the machine went");
  co_return invalid("the size of {} was put back before the machine went; {}", victim.group,
                    (group != nullptr ? *group : Group()).advice_on_other_scaler());
}

// Machines of one group go one after another: a controller that has one too many takes any marked one that it sees.
// That, or a scale-up, leaves a group unsettled for a moment, which is no reason to waste a drain.
Task<Result<>> MachineRemover::ask_in_turn(Provider::Victim victim, Check last_check) {
  const Time began = executor().now();
  Queue& queue = queues_.try_emplace(victim.group, executor()).first->second;
  const Turns::Turn turn = co_await queue.turns.take();
  const Time give_up = std::max(began, queue.last_moved) + kTimeToSettle;
  victim.check_again = last_check;
  for (Duration pause = 500ms;; pause = std::min<Duration>(2 * pause, 5s)) {
    while (awaits_provider(victim.group) && executor().now() < give_up) co_await changed_.wait(give_up);
    Result<> outcome = co_await last_check();
    if (outcome) outcome = co_await provider_.remove(victim);
    if (outcome) queue.last_moved = executor().now();
    if (!failed_with(outcome, ErrorKind::Unsettled) || executor().now() >= give_up) co_return outcome;
    log::info("waiting to remove machine {}: {}", victim.instance, outcome.error().message);
    co_await sleep_for(executor(), pause);
  }
}

Task<Provider::Fate> MachineRemover::await_departure(Provider::Victim victim) {
  for (Time warn_at = executor().now() + 5min;;) {
    const Group* group = fresh_group(victim.group);
    if (group == nullptr) co_return co_await release(victim);
    const Instance* instance = group->find_instance(victim.instance);
    const bool is_leaving = instance == nullptr || instance->status == Instance::Status::Leaving;
    if (is_leaving && (instance == nullptr || !instance->marked)) co_return Provider::Fate::Going;
    if (executor().now() >= warn_at) {
      log::warning("the size of {} has been lowered, and machine {} is still there; check its controller", victim.group,
                   victim.instance);
      warn_at = kNever;
    }
    if (is_leaving) {
      co_await changed_.wait(warn_at);
      continue;
    }
    // The cache says that it is staying, and may only be behind.
    const Provider::Fate fate = co_await release(victim);
    if (fate == Provider::Fate::Staying) co_return fate;
    co_await sleep_for(executor(), 2s);
  }
}

Task<Provider::Fate> MachineRemover::release(Provider::Victim victim) {
  RetryPause pause(executor(), 3s);
  for (std::string problem;;) {
    const Result<Provider::Fate> fate = co_await provider_.release(victim);
    if (fate) co_return *fate;
    if (std::exchange(problem, fate.error().message) != fate.error().message)
      log::warning("cannot call off the removal of machine {} yet: {}", victim.instance, problem);
    co_await pause.wait();
  }
}

}  // namespace plimsoll
