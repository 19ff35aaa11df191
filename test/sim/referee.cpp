#include "test/sim/referee.h"

#include "support/text.h"
#include "test/sim/network.h"

namespace plimsoll::sim {

// A terminating pod counts until its grace period is well over, since a dead kubelet never confirms it.
std::string Referee::running_pod_on(const std::string& node) {
  const auto pods = names_where(server_.all("pods"), [&](const Json& pod) {
    return node_of(pod) == node && timeline_.now() - 30s < time_of(pod, "deletionTimestamp");
  });
  return pods.empty() ? "" : pods.front();
}

void Referee::on_send(const Call& call, const std::string& sender) {
  if (call.method == "GET" || call.resource == "leases") return;
  const std::string holder = server_.get("leases", "cluster-autoscaler")["spec"]["holderIdentity"].str();
  if (holder != sender) violation("{} wrote to {} while the Lease was held by \"{}\"", sender, call.path, holder);
  if (call.resource == "pods" && call.subresource != "eviction") violation("{} wrote to pod {}", sender, call.name);
  const bool begins_removal = call.resource == "nodes" && has_taint(call.body, kHardTaint) &&
                              !has_taint(server_.get("nodes", call.name), kHardTaint);
  if (begins_removal && timeline_.now() - Weather::kLongestLag - 15s > mass_unready_since_) {
    violation("node {} was tainted during a partition", call.name);
  }
}

void Referee::on_write(const Call& call, const Json& before, const Json& after) {
  transcript_hash =
      stable_hash(fmt::format("{} {} {}", transcript_hash, timeline_.now().time_since_epoch().count(), call.path));
  if (call.subresource == "scale") {
    judge_resize(before, replicas_of(after));
  } else if (call.subresource == "eviction") {
    ++tally.evictions;
    if (annotation(before, kSafeToEvict).text() == "false") violation("pod {} must not be evicted", call.name);
    if (call.body["deleteOptions"]["preconditions"]["uid"].is_null())
      violation("pod {} was evicted by name alone", call.name);
  } else if (call.resource == "machines" && !is_marked(after)) {
    marks_.erase(call.name);
  } else if (call.resource == "machines") {
    const Json mark = json_of(annotation(after, "plimsoll.io/removal").text());
    marks_.try_emplace(call.name, label(after, "group"), number(mark["generation"]));
  } else if (call.resource == "nodes") {
    if (has_taint(before, kHardTaint) && !has_taint(after, kHardTaint)) {
      ++tally.give_backs;
      paid_for_.erase(call.name);
    }
    if (foreign_cordons_.contains(call.name) && !is_cordoned(after))
      violation("an administrator's cordon on {} was lifted", call.name);
  }
}

void Referee::judge_resize(const Json& before, int to) {
  const std::string group = name_of(before);
  const int from = replicas_of(before);
  if (to > from) ++tally.growths;
  if (to > from && to > number(annotation(before, kMaxSize))) violation("{} grew to {}, above its maximum", group, to);
  if (to >= from) return;
  if (to < number(annotation(before, kMinSize))) violation("{} shrank to {}, below its minimum", group, to);

  // A mark pays for one decrement, since that raises the generation.
  std::vector<std::string> victims;
  for (const auto& [machine, mark] : marks_) {
    if (mark == std::pair(group, number(before["metadata"]["generation"]))) victims.push_back(machine);
  }
  const auto busy = names_where(server_.all("machines"), [&](const Json& machine) {
    return label(machine, "group") == group && !is_deleting(machine) && !running_pod_on(name_of(machine)).empty();
  });
  if (!victims.empty() && to == from - 1) {
    ++tally.removals;
    for (const std::string& victim : victims) {
      if (has_taint(server_.get("nodes", victim), kHardTaint) && !paid_for_.insert(victim).second)
        violation("the target fell twice for {}", victim);
      if (std::ranges::count(busy, victim) > 0)
        violation("{} was given up while running {}", victim, running_pod_on(victim));
    }
  } else if (withdrawal_expected(group) && std::ssize(busy) <= to) {
    ++tally.withdrawals;
  } else {
    violation("{} fell from {} to {} with no marked machine to account for it", group, from, to);
  }
}

void Referee::on_surplus(const Json& machine) {
  const std::string name = name_of(machine);
  const std::string pod = running_pod_on(name);
  if (pod.empty()) return;
  // Someone else's decrement may cost a busy machine; ours may not.
  if (foreign_decrements_[label(machine, "group")]-- <= 0) violation("{} was removed while running {}", name, pod);
}

void Referee::on_tick() {
  int unready = 0;
  for (const auto& [name, node] : server_.all("nodes")) {
    const Json& machine = server_.get("machines", name);
    const bool past_start_up = timeline_.now() - kProvisionTime > time_of(machine, "creationTimestamp");
    if (!is_ready(node) && past_start_up && !is_deleting(machine) && !is_marked(machine)) ++unready;
  }
  const bool mass_unready = unready > 1 && 2 * static_cast<size_t>(unready) > server_.all("machines").size();
  mass_unready_since_ = mass_unready ? std::min(mass_unready_since_, timeline_.now()) : kNever;

  for (const auto& [group, set] : server_.all("machinesets")) {
    const auto live = names_where(server_.all("machines"), [&, &group = group](const Json& machine) {
      return label(machine, "group") == group && !is_deleting(machine);
    });
    if (std::ssize(live) >= replicas_of(set)) {
      unfilled_since_.erase(group);
    } else if (timeline_.now() - unfilled_since_.try_emplace(group, timeline_.now()).first->second >
               kProvisionTime / 2) {
      last_long_unfilled_[group] = timeline_.now();
    }
  }
}

// A stale cache and a late request can put the write well after its cause.
bool Referee::withdrawal_expected(const std::string& group) {
  return timeline_.now() - last_long_unfilled_[group] < 2min;
}

std::string Referee::unsettled() {
  for (const auto& [name, pod] : server_.all("pods")) {
    if (node_of(pod).empty() || is_deleting(pod)) return fmt::format("pod {} is not running", name);
  }
  for (const auto& [name, machine] : server_.all("machines")) {
    if (is_deleting(machine) || !machine["metadata"]["annotations"].members().empty())
      return fmt::format("machine {} is marked", name);
    const Json& set = server_.get("machinesets", label(machine, "group"));
    if (replicas_of(set) > number(annotation(set, kMinSize)) && running_pod_on(name).empty())
      return fmt::format("machine {} is idle", name);
  }
  for (const auto& [name, node] : server_.all("nodes")) {
    if (!node["spec"]["taints"].items().empty() || !node["metadata"]["annotations"].members().empty() ||
        (is_cordoned(node) && !foreign_cordons_.contains(name))) {
      return fmt::format("node {} is marked", name);
    }
  }
  return {};
}

}  // namespace plimsoll::sim
