#include "controller/surge.h"

#include "controller/pod_marks.h"
#include "informers/decoders.h"
#include "informers/listing.h"
#include "informers/pod_use.h"
#include "kube/permission.h"
#include "scaling/down/surge_rules.h"

namespace plimsoll {
namespace {

// The next round reads the pod again, and sees what came of it.
bool is_for_next_round(const Error& error) {
  return error.is_passing() || error.kind == ErrorKind::Conflict || error.kind == ErrorKind::NotFound;
}

// It concerns one pod, and is no reason for the whole group to wait.
Failure cannot_detach(const PodRef& pod, const Error& error) {
  if (error.kind == ErrorKind::Paused) return Failure(error);
  return fail(ErrorKind::Busy, "cannot detach pod {} for its replacement to start first: {}", pod.str(), error.message);
}

}  // namespace

Task<Result<>> Surge::rehearse(std::vector<PodRef> pods) {
  std::vector<QuotaCharge> twins;
  for (const PodRef& pod : pods) {
    const SurgeMark mark{.deadline = wiring_.client.server_time()};
    const Result<Json> object = co_await detach_pod(wiring_.client, pod, mark, true, nullptr);
    if (!object && is_for_next_round(object.error())) continue;
    if (failed_with(object, ErrorKind::Forbidden)) {
      const kube::Permission to_patch{"patch", kube::kPods, "", pod.ns.str()};
      const Result<> permitted = co_await kube::check_permission(wiring_.client, to_patch);
      if (!permitted) co_return cannot_detach(pod, permitted.error());
    }
    if (!object) co_return cannot_detach(pod, object.error());
    const Result<PodUse> use = kube::decode_safely([&] { return use_of((*object)["spec"]); });
    if (use) twins.push_back({pod.ns, use->requests, use->limits, use->scopes(), true});
  }
  const Sentence why = why_quota_refuses(twins, wiring_.cluster.surge.quotas);
  if (!why.empty()) co_return fail(ErrorKind::Busy, "{} must get a replacement first, but {}", name_first(pods), why);
  co_return Result<>();
}

Task<Result<bool>> Surge::advance(std::vector<Pod> pods) {
  std::map<ObjectKey, std::vector<Pod>> by_replica_set;
  for (Pod& pod : pods) by_replica_set[{pod.shape->ns, pod.shape->controller.name}].push_back(std::move(pod));
  bool all_replaced = true;
  for (const auto& entry : by_replica_set) {
    const Result<bool> replaced = co_await advance_siblings(entry.second);
    if (!replaced) co_return replaced;
    all_replaced = all_replaced && *replaced;
  }
  co_return all_replaced;
}

Task<Result<bool>> Surge::advance_siblings(std::vector<Pod> siblings) {
  const Result<int> ready = co_await count_ready_elsewhere(siblings.front());
  if (!ready) co_return failure_of(ready);
  bool all_replaced = true;
  SurgeMark mark{.awaits = *ready, .deadline = wiring_.client.server_time() + timeout_};
  for (const Pod& pod : siblings) {
    if (!pod.shape->is_detached()) continue;
    mark.awaits = std::max(mark.awaits, pod.shape->surge_mark()->awaits);
    const Result<bool> replaced = is_replaced(pod, *ready);
    if (!replaced) co_return replaced;
    all_replaced = all_replaced && *replaced;
  }
  for (const Pod& pod : siblings) {
    if (pod.shape->is_detached()) continue;
    all_replaced = false;
    const PodRef ref = PodRef::of(pod);
    const Progress& progress = progress_.try_emplace(pod.uid, Progress{mark.deadline}).first->second;
    if (progress.was_detached)
      co_return fail(ErrorKind::Busy, "someone has given pod {} back to its ReplicaSet", ref.str());
    if (wiring_.client.server_time() >= progress.deadline)
      co_return fail(ErrorKind::Busy, "pod {} could not be detached within --surge-timeout", ref.str());
    ++mark.awaits;
    const Result<Json> detached = co_await detach_pod(wiring_.client, ref, mark, false, wiring_.may_go_on);
    if (!detached && !is_for_next_round(detached.error())) co_return cannot_detach(ref, detached.error());
    has_begun_ = true;
    if (detached) wiring_.on_detached(pod, mark.deadline);
  }
  co_return all_replaced;
}

Task<Result<int>> Surge::count_ready_elsewhere(const Pod& pod) {
  const PodShape& shape = *pod.shape;
  const Symbol hash = shape.is_detached() ? shape.surge_mark()->hash : shape.labels.get(kTemplateHashLabel);
  const Collection family{.resource = kube::kPods,
                          .ns = shape.ns.str(),
                          .label_selector = fmt::format("{}={}", kTemplateHashLabel, hash),
                          .protobuf = true};
  const Decoder<Pod> decode = decode_any_pod;
  const Result<std::vector<Pod>> pods = co_await list_now(wiring_.client, family, decode);
  if (!pods) co_return failure_of(pods, fmt::format("cannot read the pods of ReplicaSet {}", shape.controller.name));
  co_return static_cast<int>(std::ranges::count_if(*pods, [&](const Pod& other) {
    const NodeInfo* home = wiring_.cluster.node_info(other.node);
    return other.shape->controller.name == shape.controller.name && other.health == PodHealth::Ready &&
           !other.finished && !other.terminating() && other.node != pod.node && home != nullptr && home->node.ready &&
           !home->node.has_removal_taint();
  }));
}

Result<bool> Surge::is_replaced(const Pod& pod, int ready) {
  has_begun_ = true;
  const Time now = wiring_.client.server_time();
  const SurgeMark& mark = *pod.shape->surge_mark();
  // A stored time may be nonsense.
  const auto [entry, is_inherited] = progress_.try_emplace(pod.uid, Progress{std::min(mark.deadline, now + timeout_)});
  Progress& progress = entry->second;
  progress.was_detached = true;
  const Workload* set = wiring_.cluster.workloads.controller_of(*pod.shape);
  const bool is_late = now >= progress.deadline;
  if (set == nullptr || ready < std::max(std::min(mark.awaits, set->replicas), 1) || (is_inherited && is_late)) {
    progress.ready_since.reset();
    if (!is_late) return false;
    return fail(ErrorKind::Busy, "the replacement of pod {} was not ready by {} (--surge-timeout)", pod.str(),
                format_time(progress.deadline));
  }
  const Time since = progress.ready_since.value_or(now);
  progress.ready_since = since;
  return now >= since + set->min_ready;
}

}  // namespace plimsoll
