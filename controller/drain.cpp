#include "controller/drain.h"

#include <algorithm>

#include "controller/eviction.h"
#include "controller/report/reporter.h"
#include "informers/decoders.h"
#include "informers/listing.h"

namespace plimsoll {
namespace {

constexpr Duration kLongestPoll = 5s;
constexpr Duration kLongestBlip = 2min;

}  // namespace

Drain::Drain(Wiring wiring, const Removal& removal, const DrainSettings& settings, const EvictionSettings& rules)
    : wiring_(std::move(wiring)),
      removal_(removal),
      settings_(settings),
      rules_(rules),
      surge_({wiring_.client, wiring_.cluster, wiring_.may_go_on,
              [this](const Pod& pod, Time deadline) { wiring_.reporter.detached(pod, deadline); }},
             settings.surge_timeout) {}

Task<Result<>> Drain::rest(Duration pause) const {
  Executor& executor = wiring_.client.executor();
  const Time end = executor.now() + pause;
  while (wiring_.is_wanted() && executor.now() < end) co_await wiring_.interrupted.wait(end);
  co_return wiring_.is_wanted();
}

Task<Result<>> Drain::run() {
  // The scheduler may bind a pod that it chose this node for before it saw the taint.
  const Result<> waited = co_await rest(settings_.delay_after_taint);
  if (!waited) co_return waited;
  if (!removal_.pod_uids.empty()) {
    const std::function<Task<Result<>>()> step = [this] { return rehearse(); };
    const Result<> evictable = co_await patiently(step);
    if (!evictable) co_return evictable;
  }
  for (int band = 0; band == 0 || band < std::ssize(settings_.bands); ++band) {
    const Result<> evicted = co_await evict_movers(band);
    if (!evicted) co_return evicted;
    co_await evict_daemons(band);
  }
  stop_delaying_ = wiring_.client.executor().now() + settings_.deletion_delay_timeout;
  const std::function<Task<Result<>>()> step = [this] { return honour_deletion_delay(); };
  co_return co_await patiently(step);
}

// A server that restarts, or a watch that is renewed, is no reason to waste a drain.
Task<Result<>> Drain::patiently(std::function<Task<Result<>>()> step) const {
  Executor& executor = wiring_.client.executor();
  const Time give_up = executor.now() + kLongestBlip;
  for (Duration pause = 500ms;; pause = std::min(pause * 2, kLongestPoll)) {
    Result<> outcome = co_await step();
    if (outcome || !outcome.error().is_passing()) co_return outcome;
    if (executor.now() >= give_up) co_return fail(ErrorKind::Busy, "{}", outcome.error().message);
    outcome = co_await rest(pause);
    if (!outcome) co_return outcome;
  }
}

Task<Result<>> Drain::rehearse() {
  const Result<Residents> residents = co_await read_residents();
  if (!residents) co_return failure_of(residents);
  for (const Pod& pod : residents->movers) {
    if (pod.terminating()) continue;
    const Result<> evictable = co_await evict(pod, true);
    // Its budget will allow it once the replacement runs.
    const bool surges = std::ranges::count(residents->surging, pod.uid, &Pod::uid) > 0;
    if (evictable || (surges && failed_with(evictable, ErrorKind::OverBudget))) continue;
    if (failed_with(evictable, ErrorKind::Paused)) co_return evictable;
    if (failed_with(evictable, ErrorKind::Throttled)) {
      slow_to_agree_.insert(pod.uid);
      continue;
    }
    const bool is_blip = failed_with(evictable, ErrorKind::Unreachable);
    if (!is_blip && !evictable.error().is_refusal()) wiring_.reporter.evicted(pod, evictable);
    co_return fail(is_blip ? ErrorKind::Unreachable : ErrorKind::Busy, "cannot evict pod {}: {}", pod.str(),
                   evictable.error().message);
  }
  co_return Result<>();
}

Task<Result<>> Drain::confirm() {
  return patiently([this] { return look_last(); });
}

Task<Result<>> Drain::look_last() {
  const Result<> step = co_await honour_deletion_delay();
  if (!step) co_return step;
  const Result<Residents> last_look = co_await read_residents();
  if (!last_look) co_return failure_of(last_look);
  if (!last_look->movers.empty())
    co_return fail(ErrorKind::Busy, "pod {} is still there", last_look->movers.front().str());
  co_return wiring_.may_go_on();
}

Task<Result<Drain::Residents>> Drain::read_residents() {
  const Collection on_node{
      .resource = kube::kPods, .field_selector = "spec.nodeName=" + removal_.node.name.str(), .protobuf = true};
  const std::function decode = decode_any_pod;
  const Result<std::vector<Pod>> pods = co_await list_now(wiring_.client, on_node, decode);
  if (!pods) co_return failure_of(pods, "cannot read its pods");

  Residents residents;
  Deadline deadline(wiring_.client.server_time());
  std::vector<const NodeInfo*> leaving;
  if (wiring_.cluster.surge.is_watched) {
    for (const auto& [name, info] : wiring_.cluster.node_infos()) {
      if (info.present && info.node.has_removal_taint()) leaving.push_back(&info);
    }
  }
  for (const Pod& pod : *pods) {
    const PodRuling ruling = rule_on(pod, wiring_.cluster, rules_, deadline, leaving);
    if (ruling.fate == PodFate::Ignored) {
      if (pod.shape->is_daemon && !pod.finished) residents.daemons.push_back(pod);
      continue;
    }
    // Once we have begun, a spent budget may be our own doing, and is worth waiting for.
    const bool awaits_budget = has_asked_ && (ruling.fate == PodFate::OverBudget || ruling.is_pinned);
    const bool surges = ruling.fate == PodFate::Surges && (pod.shape->is_detached() || !awaits_budget);
    if (ruling.fate != PodFate::Moves && !awaits_budget && !surges)
      co_return fail(ErrorKind::Busy, "{}", ruling.reason);
    if (!removal_.pod_uids.contains(pod.uid))
      co_return fail(ErrorKind::Busy, "pod {} has arrived since the plan was made", pod.str());
    residents.movers.push_back(pod);
    if (surges) residents.surging.push_back(pod);
    if (!ruling.no_surge.empty()) residents.no_surge.emplace(pod.uid, ruling.no_surge);
  }
  co_return residents;
}

Task<Result<Node>> Drain::read_node() {
  const Result<Json> object =
      co_await wiring_.client.send(kube::Request::get(kube::kNodes.object("", removal_.node.name.view())));
  Result<Node> node = object.and_then(
      [](const Json& json) { return kube::decode_safely([&] { return decode_node(kube::Value(json)); }); });
  if (!node) co_return failure_of(node, "cannot read the node");
  if (node->uid != removal_.node.uid || !node->has_removal_taint()) {
    co_return fail(ErrorKind::Busy, "someone has removed its taint");
  }
  if (node->scale_down_disabled) co_return fail(ErrorKind::Busy, "it has been annotated scale-down-disabled");
  co_return node;
}

Task<Result<>> Drain::evict_movers(int band) {
  Executor& executor = wiring_.client.executor();
  Time stop_retrying = executor.now() + settings_.max_eviction_time;
  bool none_left = false;
  const std::function<Task<Result<>>()> round = [&] { return press_movers(band, stop_retrying, none_left); };
  for (Duration pause = 250ms;; pause = std::min(pause * 2, kLongestPoll)) {
    Result<> pressed = co_await patiently(round);
    if (pressed && !none_left) pressed = co_await rest(pause);
    if (!pressed || none_left) co_return pressed;
  }
}

Task<Result<>> Drain::press_movers(int band, Time& stop_retrying, bool& none_left) {
  const Result<Node> node = co_await read_node();
  if (!node) co_return failure_of(node);
  Result<Residents> residents = co_await read_residents();
  if (!residents) co_return failure_of(residents);
  daemons_ = std::move(residents->daemons);
  const Result<bool> replaced = co_await surge_.advance(std::move(residents->surging));
  if (!replaced) co_return failure_of(replaced);
  if (!*replaced) {
    stop_retrying = wiring_.client.executor().now() + kLongestPoll + settings_.max_eviction_time;
    co_return Result<>();
  }
  std::vector<Pod>& movers = residents->movers;
  std::erase_if(movers, [&](const Pod& pod) { return band_of(pod) > band; });
  // Their replacements need their room in one piece, and the small ones would break it up.
  std::ranges::stable_sort(movers, std::greater(), [](const Pod& pod) {
    return std::pair(pod.shape->requests.cpu(), pod.shape->requests.memory());
  });
  none_left = movers.empty();
  if (none_left) co_return wiring_.may_go_on();
  // Such a webhook may agree once it has been asked in earnest, or never. The other pods wait for its answer.
  const auto is_in_doubt = [&](const Pod& pod) { return slow_to_agree_.contains(pod.uid) && !pod.terminating(); };
  if (std::ranges::any_of(movers, is_in_doubt)) std::erase_if(movers, std::not_fn(is_in_doubt));
  for (const Pod& pod : movers) {
    const Result<> pressed = co_await press(pod, stop_retrying, residents->no_surge[pod.uid]);
    if (!pressed) co_return pressed;
  }
  co_return Result<>();
}

// Evicts the pod, or goes on waiting for it. Fails when it is time to give up.
Task<Result<>> Drain::press(const Pod& pod, Time stop_retrying, Sentence no_surge) {
  Executor& executor = wiring_.client.executor();
  if (pod.terminating()) {
    // Long enough, as a rule, for a pod whose kubelet is dead to be written off as long terminating.
    const Duration patience = grace_cap(pod).value_or(2 * grace_for(pod));
    const Time limit = stop_waiting_.try_emplace(pod.uid, executor.now() + patience + 30s).first->second;
    if (executor.now() > limit) co_return fail(ErrorKind::Busy, "pod {} has not stopped in time", pod.str());
    co_return Result<>();
  }
  const Result<> allowed = wiring_.may_go_on();
  if (!allowed) co_return allowed;
  const Result<> evicted = co_await evict(pod, false);
  if (!evicted && !wiring_.is_wanted() && evicted.error().is_refusal()) co_return evicted;
  has_asked_ = true;
  const bool may_have_gone = evicted || failed_with(evicted, ErrorKind::Unknown);
  if (may_have_gone && counted_.insert(pod.uid).second) wiring_.on_eviction();
  // A webhook that says "not now" may have begun to move the pod all the same.
  has_evicted_ = has_evicted_ || may_have_gone || slow_to_agree_.contains(pod.uid);
  const bool gives_up = !evicted && (executor.now() >= stop_retrying || failed_with(evicted, ErrorKind::Forbidden));
  if (evicted || gives_up) wiring_.reporter.evicted(pod, evicted);
  if (evicted && !no_surge.empty()) wiring_.reporter.evicted_without_surge(pod, no_surge);
  if (gives_up) co_return fail(ErrorKind::Busy, "cannot evict pod {}: {}", pod.str(), evicted.error().message);
  co_return Result<>();
}

// The highest band that is not above its priority, or else the lowest.
int Drain::band_of(const Pod& pod) const {
  const auto above = settings_.bands.upper_bound(pod.shape->priority.value_or(0));
  return std::max(0, static_cast<int>(std::distance(settings_.bands.begin(), above)) - 1);
}

std::optional<Duration> Drain::grace_cap(const Pod& pod) const {
  const Duration cap = settings_.bands.empty() ? std::chrono::seconds(settings_.max_grace_seconds)
                                               : std::next(settings_.bands.begin(), band_of(pod))->second;
  return cap > Duration() ? std::optional(cap) : std::nullopt;
}

Duration Drain::grace_for(const Pod& pod) const {
  return std::min(pod.shape->grace_period, grace_cap(pod).value_or(Duration::max()));
}

Task<Result<>> Drain::evict(Pod pod, bool is_trial) {
  const PodRef ref = PodRef::of(pod);
  const Result<Json> reply = co_await wiring_.client.send(
      eviction_request(ref, grace_for(pod)).dry_run(is_trial).only_while(wiring_.is_wanted));
  if (!reply && !failed_with(reply, ErrorKind::NotFound)) co_return failure_of(reply);
  co_return Result<>();
}

// Last, since the other pods may need them while they stop; and best effort, since they go with the node anyway.
Task<> Drain::evict_daemons(int band) {
  const bool by_default =
      removal_.pod_uids.empty() ? settings_.evict_daemons_from_empty : settings_.evict_daemons_from_occupied;
  std::set<std::string> stopping;
  Duration longest{};
  for (const Pod& pod : daemons_) {
    if (band_of(pod) != band || pod.terminating() || !pod.shape->evict_daemon.value_or(by_default)) continue;
    const Result<> evicted = co_await evict(pod, false);
    if (!evicted && !wiring_.is_wanted()) co_return;
    wiring_.reporter.evicted(pod, evicted);
    if (evicted) stopping.insert(pod.uid);
    longest = std::max(longest, grace_for(pod));
  }
  if (!settings_.bands.empty())
    co_await wait_for_daemons(std::move(stopping), wiring_.client.executor().now() + longest + 30s);
}

Task<> Drain::wait_for_daemons(std::set<std::string> uids, Time limit) {
  Executor& executor = wiring_.client.executor();
  while (!uids.empty() && executor.now() < limit) {
    const Result<> rested = co_await rest(1s);
    if (!rested) break;
    const Result<Residents> residents = co_await read_residents();
    if (!residents || std::ranges::none_of(residents->daemons, [&](const Pod& pod) { return uids.contains(pod.uid); }))
      break;
  }
}

Task<Result<>> Drain::honour_deletion_delay() {
  Executor& executor = wiring_.client.executor();
  while (true) {
    const Result<Node> node = co_await read_node();
    if (!node) co_return failure_of(node);
    if (!node->deletion_delayed || executor.now() >= stop_delaying_) co_return Result<>();
    const Result<> rested = co_await rest(std::min<Duration>(1s, stop_delaying_ - executor.now()));
    if (!rested) co_return rested;
  }
}

}  // namespace plimsoll
