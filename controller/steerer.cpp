#include "controller/steerer.h"

#include "kube/permission.h"
#include "support/log.h"

namespace plimsoll {
namespace {

constexpr size_t kMostRounds = 5;
constexpr size_t kFewestInARound = 4;
constexpr size_t kNodesAtATime = 32;
constexpr Duration kLongestRelease = 20s;
constexpr Duration kLongestFilling = 1500ms;
constexpr Duration kLookAgain = 100ms;

}  // namespace

void Steerer::note_refusal(const Error& error) {
  if (is_allowed()) log::warning("pods are not steered for now: {}", error.message);
  refused_until_ = client_.executor().now() + 10min;
}

Task<> Steerer::check_permission() {
  const kube::Permission to_patch{"patch", kube::kPods, "status"};
  const Result<> allowed = co_await kube::check_permission(client_, to_patch);
  if (!allowed) note_refusal(allowed.error());
}

void Steerer::start(const SteeringPlan& plan) {
  has_led_ = true;
  for (const NodeRef& node : plan.holds) {
    if (holding_.emplace(node.uid, node).second) scope_.spawn(hold(node));
  }
  if (is_releasing_) return;
  std::erase_if(turns_, [&](const auto& entry) { return entry.second.next + 2min < client_.executor().now(); });
  std::vector<SteeringPlan::Release> releases;
  for (const SteeringPlan::Release& each : plan.releases) {
    if (try_take_turn(each.node.uid)) releases.push_back(each);
  }
  for (const auto& [uid, node] : holding_) {
    if (plan.releases_unseen && try_take_turn(uid)) releases.push_back({node});
  }
  std::vector<PodRef> hinted;
  for (const PodRef& pod : plan.hinted) {
    if (is_allowed() && try_take_turn(pod.uid)) hinted.push_back(pod);
  }
  is_releasing_ = !releases.empty() || !hinted.empty();
  if (is_releasing_) scope_.spawn(release(std::move(releases), std::move(hinted)));
}

// What comes back, because a write failed or the cache is stale, waits longer each time and holds up nothing else.
bool Steerer::try_take_turn(const std::string& uid) {
  const Time now = client_.executor().now();
  Turn& turn = turns_[uid];
  if (now < turn.next) {
    if (!std::exchange(will_wake_, true)) scope_.spawn(wake_later());
    return false;
  }
  turn.wait = std::clamp<Duration>(2 * turn.wait, 1s, 1min);
  turn.next = now + turn.wait;
  return true;
}

Task<> Steerer::wake_later() {
  co_await sleep_for(client_.executor(), 2s);
  will_wake_ = false;
  on_done_();
}

// A failure is not worth another try: a node that is not held is only filled less well.
Task<> Steerer::hold(NodeRef node) {
  const Result<> held = co_await mark_node(client_, node.name, node.uid, NodeMark::Held, std::nullopt);
  if (!held && !failed_with(held, ErrorKind::NotFound))
    log::warning("cannot hold a new node: {}", held.error().message);
  co_await sleep_for(client_.executor(), held ? Duration(2min) : 15min);
  holding_.erase(node.uid);
}

Task<> Steerer::release(std::vector<SteeringPlan::Release> releases, std::vector<PodRef> hinted) {
  Executor& executor = client_.executor();
  const Time deadline = executor.now() + kLongestRelease;
  nominated_ = std::move(hinted);
  const size_t share = std::max(kFewestInARound, (releases.size() + kMostRounds - 1) / kMostRounds);
  for (size_t first = 0; first < releases.size(); first += share) {
    const std::span round = std::span(releases).subspan(first, std::min(share, releases.size() - first));
    std::vector<SteeringPlan::Release> own(round.begin(), round.end());
    co_await play_round(std::move(own), deadline);
  }
  co_await take_back(nominated_);
  nominated_.clear();
  co_await sleep_for(executor, kLookAgain);  // For the cache to show it all.
  is_releasing_ = false;
  on_done_();
}

Task<> Steerer::play_round(std::vector<SteeringPlan::Release> releases, Time deadline) {
  Executor& executor = client_.executor();
  std::vector<Hint> hints;
  for (const auto& [node, pods] : releases) {
    for (const PodRef& pod : pods) hints.push_back({nominated_.emplace_back(pod), node.name});
  }
  const bool steers = !hints.empty() && is_allowed() && executor.now() < deadline;
  if (steers) co_await nominate(hints, deadline);
  const std::function<Task<>(size_t)> open = [&](size_t i) { return let_go(releases[i].node); };
  co_await run_each(executor, releases.size(), kNodesAtATime, open);
  if (!steers) co_return;
  const Time end = std::min(deadline, executor.now() + kLongestFilling);
  while (count_pending(hints) > 0 && executor.now() < end) co_await sleep_for(executor, kLookAgain);
  log::detail("released {} nodes with {} pods nominated to them, of which {} are still pending", releases.size(),
              hints.size(), count_pending(hints));
}

int64_t Steerer::count_pending(std::span<const Hint> hints) const {
  return std::ranges::count_if(hints, [&](const Hint& hint) {
    const Pod* pod = cluster_.pod({hint.pod.ns, hint.pod.name});
    return pod != nullptr && pod->uid == hint.pod.uid && pod->node.empty();
  });
}

// Until a reading finds them all standing. The scheduler may still be going through the pods.
Task<> Steerer::nominate(std::vector<Hint> hints, Time deadline) {
  constexpr int kMostWritings = 5;
  for (int writings = 0; writings < kMostWritings && client_.executor().now() < deadline; ++writings) {
    const Result<size_t> written = co_await write_hints(client_, hints, deadline);
    if (!written && !written.error().is_passing()) note_refusal(written.error());
    if (written.value_or(0) == 0) co_return;
    co_await sleep_for(client_.executor(), kLookAgain);
  }
}

Task<> Steerer::let_go(NodeRef node) {
  const Result<> released = co_await mark_node(client_, node.name, node.uid, NodeMark::Released, std::nullopt);
  if (released || failed_with(released, ErrorKind::NotFound)) co_return;
  log::warning("a new node is still held: {}", released.error().message);
}

Task<> Steerer::take_back(std::vector<PodRef> pods) {
  if (pods.empty()) co_return;
  std::vector<Hint> hints;
  hints.reserve(pods.size());
  for (PodRef& pod : pods) hints.push_back({std::move(pod)});
  const Result<size_t> written =
      co_await write_hints(client_, std::move(hints), client_.executor().now() + kLongestRelease);
  if (!written && !written.error().is_passing()) note_refusal(written.error());
}

Task<> Steerer::stop() {
  scope_.stop();
  if (!has_led_) co_return;
  for (const auto& [name, info] : cluster_.node_infos()) {
    if (info.present && info.node.held) holding_[info.node.uid] = {name, info.node.uid};
  }
  std::vector<NodeRef> nodes;
  nodes.reserve(holding_.size());
  for (const auto& [uid, node] : holding_) nodes.push_back(node);
  std::ranges::stable_partition(nodes, [&](const NodeRef& node) {
    const NodeInfo* info = cluster_.node_info(node.name);
    return info != nullptr && info->node.held;
  });
  std::vector<Task<>> steps;
  steps.reserve(nodes.size() + 1);
  steps.push_back(take_back(nominated_));
  for (NodeRef& node : nodes) steps.push_back(let_go(std::move(node)));
  co_await run_all(client_.executor(), std::move(steps), kNodesAtATime);
}

}  // namespace plimsoll
