#include "test/sim/referee.h"

#include "support/text.h"

namespace plimsoll::sim {
namespace {

// From the last look to the write that follows it, when replies are slow.
constexpr Duration kBlindSpot = 10s;

bool has_own_annotation(const Json& object) {
  return std::ranges::any_of(object["metadata"]["annotations"].members(),
                             [](const Json::Member& entry) { return entry.first.starts_with("plimsoll.io/"); });
}

}  // namespace

// A terminating pod counts until its grace period is well over, since a dead kubelet never confirms it.
// One does not count if it came after the machine was chosen, and no taint could have kept it away.
std::string Referee::running_pod_on(const Vm& vm, Time chosen) {
  for (const std::string& name : pods_on(server_, vm.name)) {
    const Json& pod = server_.get("pods", name);
    const Time exposed =
        tolerates_all(pod) ? parse_time(pod["status"]["startTime"].text()).value_or(Time()) : vm.joined;
    if (stage_.now() - 30s < time_of(pod, "deletionTimestamp") && exposed < chosen - kBlindSpot) return name;
  }
  return {};
}

void Referee::on_send(const Call& call, const std::string& sender) {
  if (call.dry_run) stage_.count(Seen::DryRun);
  if (!call.is_write() || call.resource == "leases") return;
  const std::string holder = server_.get("leases", "cluster-autoscaler")["spec"]["holderIdentity"].str();
  if (holder != sender)
    stage_.violation("{} wrote to {} while the Lease was held by \"{}\"", sender, call.path, holder);
  if (call.subresource == "eviction") {
    const Json& node = server_.get("nodes", node_of(server_.get("pods", call.name)));
    if (!node.is_null() && !has_taint(node, kHardTaint))
      stage_.violation("pod {} was evicted from a node without the taint", call.name);
  }
  // A write from a stale read may still carry an old taint, and is refused.
  const Json& stored = server_.get("nodes", call.name);
  const bool begins_removal =
      call.resource == "nodes" && has_taint(call.body, kHardTaint) && !has_taint(stored, kHardTaint) &&
      call.body["metadata"]["resourceVersion"].text() == stored["metadata"]["resourceVersion"].text();
  if (begins_removal) watch_for_partition();  // It may have ended since the last tick.
  if (begins_removal && stage_.now() - Weather::kLongestLag - 15s > mass_unready_since_)
    stage_.violation("node {} was tainted during a partition", call.name);
}

void Referee::transcribe(const Call& call) {
  transcript_hash =
      stable_hash(fmt::format("{} {} {}", transcript_hash, stage_.now().time_since_epoch().count(), call.path));
}

void Referee::on_write(const Call& call, const Json& before, const Json& after) {
  transcribe(call);
  if (call.subresource == "scale") {
    judge_scale(call, before, replicas_of(after));
  } else if (call.subresource == "eviction") {
    ++tally.evictions;
    if (annotation(before, kSafeToEvict).text() == "false") stage_.violation("pod {} must not be evicted", call.name);
    if (call.body["deleteOptions"]["preconditions"]["uid"].is_null())
      stage_.violation("pod {} was evicted by name alone", call.name);
  } else if (call.resource == "machines" && !is_marked(after)) {
    marks_.erase(call.name);
  } else if (call.resource == "machines") {
    const Json mark = json_of(annotation(after, kOwnMark).text());
    marks_.try_emplace(call.name, Mark{label(after, "group"), number(mark["generation"]), call.sent});
  } else if (call.resource == "nodes") {
    judge_node_write(call, before, after);
  }
}

void Referee::judge_node_write(const Call& call, const Json& before, const Json& after) {
  if (has_taint(before, kHardTaint) && !has_taint(after, kHardTaint)) {
    ++tally.give_backs;
    paid_for_.erase(call.name);
  }
  if (foreign_cordons_.contains(call.name) && !is_cordoned(after))
    stage_.violation("an administrator's cordon on {} was lifted", call.name);
}

void Referee::judge_bounds(const std::string& group, int from, int to) {
  const GroupSpec& spec = fleet_.groups().at(group);
  if (to > from) ++tally.growths;
  if (to > from && to > spec.max) stage_.violation("{} grew to {}, above its maximum", group, to);
  if (to < from && to < spec.min) stage_.violation("{} shrank to {}, below its minimum", group, to);
}

void Referee::judge_scale(const Call& call, const Json& before, int to) {
  const std::string& group = call.name;
  const int from = replicas_of(before);
  if (call.method == "PUT") stage_.count(Seen::ScaleByPut);
  judge_bounds(group, from, to);
  if (to >= from) return;

  // A mark pays for one decrement, since that raises the generation.
  std::vector<std::string> victims;
  for (const auto& [machine, mark] : marks_) {
    if (mark.group == group && mark.generation == generation_of(before)) victims.push_back(machine);
  }
  // It may also give up the places that deleting Machines hold.
  if (victims.empty() || (to != from - 1 && to < std::ssize(fleet_.live(group)) - 1)) {
    judge_withdrawal(call, group, from, to);
    return;
  }
  ++tally.removals;
  ++ledgers_[group].own_decrements;
  ledgers_[group].lowered = call.sent;
  for (const std::string& victim : victims) {
    if (has_taint(server_.get("nodes", victim), kHardTaint) && !paid_for_.insert(victim).second)
      stage_.violation("the target fell twice for {}", victim);
    const auto vm = fleet_.vms().find(victim);
    if (vm == fleet_.vms().end() || vm->second.deleting) continue;
    judge_victim(vm->second, marks_.at(victim).sent);
    if (vm->second.has_node() && (before["spec"]["paused"].is_true() || fleet_.is_rolling_out(group)))
      stage_.violation("{} was given up while its group was paused or rolling out", victim);
  }
}

void Referee::judge_victim(const Vm& vm, Time chosen) {
  const std::string pod = running_pod_on(vm, chosen);
  if (!pod.empty()) stage_.violation("{} was given up while running {}", vm.name, pod);
}

void Referee::judge_withdrawal(const Call& call, const std::string& group, int from, int to) {
  Ledger& ledger = ledgers_[group];
  ledger.lowered = call.sent;
  const auto nodes = std::ranges::count_if(fleet_.live(group), [&](const std::string& name) {
    const Vm& vm = fleet_.vms().at(name);
    return vm.has_node() && vm.joined < call.sent - kBlindSpot;
  });
  // A stale cache and a late request can put the write well after its cause.
  if (stage_.now() - ledger.last_long_unfilled < 2min && nodes <= to) {
    ++tally.withdrawals;
  } else {
    stage_.violation("{} fell from {} to {} with {} nodes and no marked machine to account for it", group, from, to,
                     nodes);
  }
}

void Referee::on_cloud_resize(const Call& call, const std::string& group, int from, int to) {
  transcribe(call);
  judge_bounds(group, from, to);
  if (to < from) judge_withdrawal(call, group, from, to);
}

void Referee::on_detach(const Call& call, const Vm& vm, int size_after) {
  transcribe(call);
  ++tally.removals;
  // A detach cannot be made conditional on the size.
  if (ledgers_[vm.group].foreign_lowered < call.sent - kBlindSpot) judge_bounds(vm.group, size_after + 1, size_after);
  judge_victim(vm, call.sent);
  if (!vm.has_node() && !call.parameter("overrideEvictionGraceDuration").empty())
    stage_.violation("OKE's own drain was switched off for {}, which nobody has drained", vm.name);
}

void Referee::on_surplus(const Vm& vm) {
  Ledger& ledger = ledgers_[vm.group];
  if (ledger.rolled_out || fleet_.is_rolling_out(vm.group)) return;
  const auto mark = marks_.find(vm.name);
  const bool ours = ledger.own_decrements > 0;
  if (ours) --ledger.own_decrements;
  if (ours && mark == marks_.end() && fleet_.ignores_marks(vm.group)) {
    judge_wrong_machine(vm, ledger);
    return;
  }
  const std::string pod = running_pod_on(vm, mark != marks_.end() ? mark->second.sent : kNever);
  if (pod.empty()) return;
  if (ledger.foreign_decrements > 0) {
    --ledger.foreign_decrements;
    return;
  }
  // A machine that is launched, or falls sick, while a decrement is on its way changes who goes.
  const auto is_recent = [&](Time time) {
    return time != kNever && ledger.lowered != Time() && time > ledger.lowered - kBlindSpot;
  };
  const bool overtaken = std::ranges::any_of(
      fleet_.live(vm.group), [&](const std::string& name) { return is_recent(fleet_.vms().at(name).created); });
  if (!overtaken && !is_recent(vm.sick_since)) stage_.violation("{} was removed while running {}", vm.name, pod);
}

void Referee::judge_wrong_machine(const Vm& vm, Ledger& ledger) {
  stage_.count(Seen::WrongMachine);
  if (ledger.foreign_decrements > 0) return;
  if (++ledger.wrong_machines > 1)
    stage_.violation("{} is the second wrong machine that its pool has removed", vm.name);
  for (const auto& [machine, mark] : marks_) {
    if (mark.group == vm.group && fleet_.vms().contains(machine) && !fleet_.vms().at(machine).deleting)
      ledger.passed_over = machine;
  }
  if (ledger.passed_over.empty()) --ledger.wrong_machines;
}

// If someone deletes the marked machine too, nothing is left to show that the pool passed it over.
void Referee::follow_passed_over(Ledger& ledger) {
  if (!marks_.contains(ledger.passed_over)) {
    ledger.passed_over.clear();
  } else if (const auto vm = fleet_.vms().find(ledger.passed_over); vm == fleet_.vms().end() || vm->second.deleting) {
    ledger.passed_over.clear();
    --ledger.wrong_machines;
  }
}

void Referee::watch_for_partition() {
  size_t unready = 0;
  for (const auto& [name, vm] : fleet_.vms()) {
    const bool past_start_up = stage_.now() - kProvisionTime > vm.created;
    if (vm.has_node() && past_start_up && !vm.deleting && !marks_.contains(name) &&
        !is_ready(server_.get("nodes", name)))
      ++unready;
  }
  const bool mass_unready = unready > 1 && 2 * unready > fleet_.vms().size();
  mass_unready_since_ = mass_unready ? std::min(mass_unready_since_, stage_.now()) : kNever;
}

void Referee::on_tick() {
  watch_for_partition();
  for (const auto& [group, spec] : fleet_.groups()) {
    Ledger& ledger = ledgers_[group];
    follow_passed_over(ledger);
    const int64_t missing = fleet_.target(group) - std::ssize(fleet_.live(group));
    ledger.unfilled_since = missing > 0 ? std::min(ledger.unfilled_since, stage_.now()) : kNever;
    if (stage_.now() - kProvisionTime / 2 > ledger.unfilled_since || fleet_.may_look_unfilled(group))
      ledger.last_long_unfilled = stage_.now();
    if (fleet_.is_rolling_out(group)) {
      ledger.rolled_out = true;
    } else if (missing == 0 && fleet_.has_caught_up(group)) {
      ledger.foreign_decrements = ledger.own_decrements = 0;
      ledger.rolled_out = false;
      ledger.lowered = Time();
    }
  }
}

std::string Referee::unsettled(const Vm& vm) {
  const Json& machine = server_.get("machines", vm.name);
  if (vm.deleting) return "is being deleted";
  if (is_marked(machine) || !annotation(machine, kOwnMark).is_null()) return "is marked";
  if (fleet_.target(vm.group) > fleet_.groups().at(vm.group).min && running_pod_on(vm).empty()) return "is idle";
  return {};
}

std::string Referee::unsettled() {
  for (const auto& [name, pod] : server_.all("pods")) {
    if (node_of(pod).empty() || is_deleting(pod)) return fmt::format("pod {} is not running", name);
  }
  for (const auto& [name, vm] : fleet_.vms()) {
    if (const std::string problem = unsettled(vm); !problem.empty()) return fmt::format("machine {} {}", name, problem);
  }
  for (const auto& [name, node] : server_.all("nodes")) {
    if (node["spec"]["taints"].items().size() > (has_taint(node, kHandTaint) ? 1 : 0) || has_own_annotation(node) ||
        (is_cordoned(node) && !foreign_cordons_.contains(name))) {
      return fmt::format("node {} is marked", name);
    }
  }
  return {};
}

}  // namespace plimsoll::sim
