#include "controller/remover.h"

#include "controller/node_marks.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr Duration kTimeToSettle = 1min;

Provider::Victim victim_of(const Removal& removal) { return {removal.group, removal.instance, removal.node.name}; }

}  // namespace

void Remover::settle(const Leftover& leftover) {
  // Finishing takes the usual way, as for an empty node, and so checks everything again.
  start(leftover.removal.instance, leftover.finish ? run(leftover.removal, Origin::Leftover) : undo(leftover.removal));
}

void Remover::call_off(const Symbol& instance, const std::string& reason) {
  if (under_way_.contains(instance)) called_off_.emplace(instance, reason);
}

void Remover::start(const Symbol& instance, Task<> work) {
  if (under_way_.insert(instance).second) scope_.spawn(track(instance, std::move(work)));
}

Task<> Remover::track(Symbol instance, Task<> work) {
  co_await work;
  under_way_.erase(instance);
  called_off_.erase(instance);
  wiring_.on_done();
}

Result<> Remover::may_go_on(const Symbol& instance) const {
  if (const auto found = called_off_.find(instance); found != called_off_.end())
    return fail(ErrorKind::Busy, "{}", found->second);
  if (!wiring_.caches_live()) return fail(ErrorKind::Busy, "a watch is down, so the cache may be stale");
  return {};
}

Task<> Remover::run(Removal removal, Origin origin) {
  wiring_.reporter.began_removal(removal);
  Provider::Victim victim = victim_of(removal);
  victim.resumed = origin == Origin::Leftover;
  Drain drain({wiring_.client, wiring_.cluster, [this, &removal] { return may_go_on(removal.instance); },
               [this](const Pod& pod, const Result<>& outcome) { wiring_.reporter.evicted(pod, outcome); }},
              removal, settings_, rules_);
  Result<> outcome = co_await taint_and_drain(removal.node, drain);
  const bool evicted_pods = outcome && !removal.pod_uids.empty();
  if (outcome) {
    outcome = co_await remove_once_settled(victim, drain);
  } else {
    // A predecessor may have left a mark.
    const Provider::Fate fate = co_await release(victim);
    if (fate == Provider::Fate::Going) co_return;
  }

  GroupRecord& group = wiring_.record.groups[removal.group];
  if (outcome) {
    group.last_shrunk = executor().now();
    group.failed_removals = 0;
    wiring_.reporter.removed(removal, wiring_.provider.gpu_label());
    co_return;
  }
  // A refusal for safety's sake concerns this node alone.
  if (!outcome.error().is_refusal()) {
    group.last_failed_removal = executor().now();
    if (evicted_pods) ++group.failed_removals;
  }
  wiring_.record.nodes[removal.node.uid] = {.retry_after = executor().now() + settings_.recheck_after_failure,
                                            .failure = shorten(outcome.error().message, 300)};
  wiring_.reporter.gave_back(removal, outcome.error());
  co_await give_back(removal.node);
}

Task<Result<>> Remover::taint_and_drain(const Node& node, Drain& drain) {
  const NodeMark mark = settings_.cordon ? NodeMark::LeavingAndCordoned : NodeMark::Leaving;
  const Result<> tainted = co_await mark_node(wiring_.client, node.name, node.uid, mark);
  if (!tainted) co_return tainted;
  co_return co_await drain.run();
}

// Another removal or a scale-up leaves a group unsettled for a moment, which is no reason to waste a drain.
Task<Result<>> Remover::remove_once_settled(Provider::Victim victim, Drain& drain) {
  const Time give_up = executor().now() + kTimeToSettle;
  for (Duration pause = 500ms;; pause = std::min<Duration>(2 * pause, 5s)) {
    const Result<> removed = co_await remove_machine(victim);
    if (!failed_with(removed, ErrorKind::Unsettled) || executor().now() >= give_up) co_return removed;
    log::info("waiting to remove node {}: {}", victim.node, removed.error().message);
    co_await sleep_for(executor(), pause);
    const Result<> still_empty = co_await drain.confirm();
    if (!still_empty) co_return still_empty;
  }
}

// A failure means that the machine is staying, with no mark of ours.
Task<Result<>> Remover::remove_machine(Provider::Victim victim) {
  const Result<> removed = co_await wiring_.provider.remove(victim);
  if (removed) co_return removed;
  const Provider::Fate fate = co_await release(victim);
  if (fate == Provider::Fate::Going) co_return Result<>();
  co_return removed;
}

Task<Provider::Fate> Remover::release(Provider::Victim victim) {
  RetryPause pause(executor());
  for (std::string problem;;) {
    const Result<Provider::Fate> fate = co_await wiring_.provider.release(victim);
    if (fate) co_return *fate;
    if (std::exchange(problem, fate.error().message) != fate.error().message) {
      log::warning("cannot call off the removal of machine {} yet: {}", victim.instance, problem);
    }
    co_await pause.wait();
  }
}

Task<> Remover::give_back(Node node) {
  RetryPause pause(executor());
  while (!node.name.empty()) {
    const Result<> marked = co_await mark_node(wiring_.client, node.name, node.uid, NodeMark::Staying);
    if (marked || failed_with(marked, ErrorKind::NotFound)) co_return;
    log::warning("{}; trying again", marked.error().message);
    co_await pause.wait();
  }
}

Task<> Remover::undo(Removal removal) {
  const Provider::Victim victim = victim_of(removal);
  const Provider::Fate fate = co_await release(victim);
  if (fate == Provider::Fate::Staying) {
    co_await give_back(removal.node);
    wiring_.reporter.cleaned_up(removal);
  }
  // Time for the cache to show it, so that it is not taken for a leftover again.
  co_await sleep_for(executor(), 1s);
}

Task<> Remover::run(Cancellation cancellation) {
  const Provider::Victim victim{cancellation.group, cancellation.instance, cancellation.node};
  const Result<> outcome = co_await remove_machine(victim);
  wiring_.reporter.cancelled(cancellation, outcome);
  if (!outcome) co_await sleep_for(executor(), outcome.error().is_refusal() ? 2s : 30s);
}

}  // namespace plimsoll
