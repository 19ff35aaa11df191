#include "controller/remover.h"

#include <algorithm>

#include "controller/node_marks.h"
#include "informers/decoders.h"
#include "informers/listing.h"
#include "scaling/groups/node_index.h"
#include "scaling/plan/outcomes.h"
#include "support/log.h"

namespace plimsoll {
namespace {

Provider::Victim victim_of(const Removal& removal) {
  return {.group = removal.group, .instance = removal.instance, .node = removal.node.name, .drained = true};
}

}  // namespace

void Remover::settle(const Leftover& leftover) {
  const Removal& removal = leftover.removal;
  // Going on takes the usual way, and so checks everything again.
  const Origin origin = leftover.step == Leftover::Step::Finish ? Origin::Leftover : Origin::InterruptedDrain;
  start(removal.instance, leftover.step == Leftover::Step::Undo ? undo(removal) : run(removal, origin));
}

void Remover::call_off(const UnremovableNode& stays) {
  using enum UnremovableReason;
  if (!under_way_.contains(stays.node.instance)) return;
  const bool is_paused = stays.reason == ScaleDownPaused || stays.reason == NoScaleDownWindow;
  called_off_.emplace(stays.node.instance, Error{is_paused ? ErrorKind::Paused : ErrorKind::Busy, stays.why.str()});
  interrupted_.notify();
}

void Remover::start(const Symbol& instance, Work work) {
  if (!resting_.contains(instance) && under_way_.insert(instance).second)
    scope_.spawn(track(instance, std::move(work)));
}

Task<> Remover::track(Symbol instance, Work work) {
  const Duration rest = co_await work;
  under_way_.erase(instance);
  called_off_.erase(instance);
  wiring_.on_done();
  if (rest == Duration()) co_return;
  resting_.insert(instance);
  co_await sleep_for(executor(), rest);
  resting_.erase(instance);
  wiring_.on_done();
}

Result<> Remover::is_wanted(const GroupId& group, const Symbol& instance, Origin origin) const {
  const Group* found = wiring_.provider.find_group(group);
  const auto hold = found != nullptr ? wiring_.hold_on(*found) : std::nullopt;
  if (hold && (hold->code != ShrinkObstacle::Window || origin != Origin::Cancellation))
    return fail(ErrorKind::Paused, "{}", hold->why);
  const auto called_off = called_off_.find(instance);
  return called_off != called_off_.end() ? Result<>(Failure(called_off->second)) : Result<>();
}

Result<> Remover::may_go_on(const GroupId& group, const Symbol& instance, Origin origin) const {
  if (Result<> wanted = is_wanted(group, instance, origin); !wanted) return wanted;
  wiring_.provider.warm_up();
  if (!wiring_.caches_live()) return fail(ErrorKind::Unsettled, "a watch is down, so the cache may be stale");
  wiring_.provider.refresh();
  const Group* found = wiring_.provider.find_group(group);
  if (found == nullptr) return fail(ErrorKind::Busy, "{} is no longer a node group", group);
  if (!found->set_aside.empty()) return fail(ErrorKind::Busy, "{} is set aside: {}", group, found->set_aside);
  return {};
}

Remover::Work Remover::run(Removal removal, Origin origin) {
  FailedRemoval failure{.began = wiring_.client.server_time()};
  Provider::Victim victim = victim_of(removal);
  victim.resumed = origin == Origin::Leftover;
  Drain drain({wiring_.client, wiring_.cluster, wiring_.reporter,
               [this, &removal, origin] { return may_go_on(removal.group, removal.instance, origin); },
               [this, &removal, origin] { return is_wanted(removal.group, removal.instance, origin); }, interrupted_,
               [this, &removal] { record_eviction(wiring_.record, removal, wiring_.client.server_time()); }},
              removal, settings_, scale_down_.eviction);
  Result<> outcome;
  if (origin != Origin::Leftover) {
    // Before the rehearsal, or a pass in the meantime would not count these evictions.
    record_removal_begun(wiring_.record, removal, scale_down_, failure.began);
    outcome = co_await rehearse(removal, failure.lacks_permission);
  }
  if (outcome && origin == Origin::Plan) outcome = co_await drain.rehearse_surge();
  // The next leader must know of these evictions, even if this one ends as it makes them.
  if (outcome && origin == Origin::Plan && scale_down_.max_evictions_per_hour > 0 && !removal.pod_uids.empty())
    outcome = co_await wiring_.stored_record.save(Duration());
  if (outcome) outcome = is_wanted(removal.group, removal.instance, origin);
  if (outcome) outcome = co_await taint_and_drain(removal, drain);
  record_drain_ended(wiring_.record, removal, wiring_.client.server_time());
  if (outcome) {
    const MachineRemover::Check still_empty = [&drain] { return drain.confirm(); };
    outcome = co_await machines_.remove(victim, still_empty);
  } else if (origin == Origin::Leftover) {
    const Provider::Fate fate = co_await machines_.release(victim);
    if (fate == Provider::Fate::Going) co_return Duration();
  }
  if (outcome) {
    record_removed(wiring_.record, removal, wiring_.client.server_time());
    wiring_.reporter.removed(removal);
    co_return Duration();
  }
  failure.error = outcome.error();
  failure.evicted_pods = drain.has_disturbed();
  record_failed_removal(wiring_.record, removal, failure, scale_down_.recheck_after_failure,
                        wiring_.client.server_time());
  wiring_.reporter.gave_back(removal, outcome.error());
  co_return co_await give_back(removal.node);
}

// Finds out, while it still costs nothing, whether the last step would be refused.
Task<Result<>> Remover::rehearse(const Removal& removal, bool& lacks_permission) {
  std::set<Symbol> namespaces;
  if (const NodeInfo* info = wiring_.cluster.node_info(removal.node.name)) {
    for (const Pod* pod : info->pods) {
      if (removal.pod_uids.contains(pod->uid)) namespaces.insert(pod->shape->ns);
    }
  }
  const Result<> permitted = co_await wiring_.permissions.check_removal(removal.group, std::move(namespaces));
  lacks_permission = !permitted;
  if (!permitted || removal.pod_uids.empty()) co_return permitted;
  co_return co_await wiring_.provider.rehearse(victim_of(removal));
}

Task<Result<>> Remover::taint_and_drain(const Removal& removal, Drain& drain) {
  wiring_.reporter.began_removal(removal);
  const NodeMark mark = settings_.cordon ? NodeMark::LeavingAndCordoned : NodeMark::Leaving;
  const std::optional note = NodeRemoval{scale_down_.owner, removal.group, removal.instance};
  const Result<> tainted = co_await mark_node(wiring_.client, removal.node.name, removal.node.uid, mark, note);
  if (!tainted) co_return tainted;
  co_return co_await drain.run();
}

// One try. A node that keeps its taint is found again as a leftover, and meanwhile keeps no other drain waiting.
Remover::Work Remover::give_back(Node node) {
  if (node.name.empty()) co_return Duration();
  const Result<> marked = co_await mark_node(wiring_.client, node.name, node.uid, NodeMark::Staying, std::nullopt);
  if (marked || failed_with(marked, ErrorKind::NotFound)) co_return Duration();
  log::warning("{}; trying again", marked.error().message);
  co_return marked.error().is_passing() ? 2s : 30s;
}

Remover::Work Remover::undo(Removal removal) {
  Provider::Victim victim = victim_of(removal);
  victim.resumed = true;
  const Provider::Fate fate = co_await machines_.release(victim);
  if (fate == Provider::Fate::Going) co_return 30s;
  const Duration rest = co_await give_back(removal.node);
  if (rest > Duration()) co_return rest;
  wiring_.reporter.cleaned_up(removal);
  // Time for the cache to show it, so that it is not taken for a leftover again.
  co_await sleep_for(executor(), 1s);
  co_return Duration();
}

// A machine is cancelled without a drain, so the cache's word that it runs nothing is not enough.
Task<Result<>> Remover::check_still_hopeless(const Cancellation& cancellation) {
  if (cancellation.provider_id.empty() && cancellation.node.empty())
    co_return is_wanted(cancellation.group, cancellation.instance, Origin::Cancellation);
  const Collection all{.resource = kube::kNodes, .protobuf = true};
  const std::function decode = [id = cancellation.provider_id, name = cancellation.node](const kube::Value& object) {
    const Node node = decode_any_node(object);
    const bool is_its_own =
        provider_ids_resemble(node.provider_id, id) || (node.name == name && node.provider_id.empty());
    return std::pair(is_its_own ? node.name : Symbol(), node.kubelet_ready);
  };
  const Result<std::vector<std::pair<Symbol, bool>>> nodes = co_await list_now(wiring_.client, all, decode);
  if (!nodes) co_return failure_of(nodes, "cannot read the Nodes");
  for (const auto& [name, is_ready] : *nodes) {
    if (!name.empty() && (is_ready || !cancellation.has_node || name != cancellation.node))
      co_return fail(ErrorKind::Busy, "it has joined as node {}", name);
  }
  const NodeInfo* info = cancellation.has_node ? wiring_.cluster.node_info(cancellation.node) : nullptr;
  if (info != nullptr && (info->node.kubelet_ready || info->runs_workload()))
    co_return fail(ErrorKind::Busy, "its node {} has come into use", cancellation.node);
  co_return may_go_on(cancellation.group, cancellation.instance, Origin::Cancellation);
}

Remover::Work Remover::run(Cancellation cancellation) {
  const Provider::Victim victim{cancellation.group, cancellation.instance, cancellation.node};
  const MachineRemover::Check still_hopeless = [this, &cancellation] { return check_still_hopeless(cancellation); };
  const Result<> outcome = co_await machines_.remove(victim, still_hopeless);
  wiring_.reporter.cancelled(cancellation, outcome);
  int& failures = failed_cancellations_[cancellation.group];
  failures = outcome ? 0 : failures + 1;
  if (outcome) co_return Duration();
  // Still under way, so that no plan counts on it meanwhile.
  const Duration pause =
      outcome.error().is_refusal() ? growing_pause(failures, 1, 2s, 32s) : growing_pause(failures, 1, 30s, 32min);
  co_await sleep_for(executor(), pause);
  co_return Duration();
}

}  // namespace plimsoll
