#include "test/sim/fleet.h"

namespace plimsoll::sim {

void Fleet::add_group(const GroupSpec& group) { create_group(groups_[group.name] = group); }

std::vector<std::string> Fleet::live(const std::string& group) const {
  std::vector<std::string> names;
  for (const auto& [name, vm] : vms_) {
    if (vm.group == group && !vm.deleting) names.push_back(name);
  }
  return names;
}

void Fleet::tick() {
  refresh_caches();
  if (stage_.now() < back_at_ || timeline_.chance(0.3)) return;
  reconcile();
  for (auto next = vms_.begin(); next != vms_.end();) {
    Vm& vm = (next++)->second;
    if (!vm.deleting || stage_.now() < vm.next_step) continue;
    if (vm.draining) {
      drain(vm);
    } else {
      const auto gone = vms_.extract(vm.name);
      stage_.say("machine {} is gone", gone.key());
      erase_pods_on(gone.key());
      on_gone(gone.mapped());
    }
  }
}

Fleet::Fate Fleet::draw_fate(const std::string& group) {
  if (is_out_of_stock(group)) return Fate::Fails;
  if (!timeline_.chance(failure_rate)) return Fate::Joins;
  return static_cast<Fate>(timeline_.between(static_cast<int>(Fate::JoinsLate), static_cast<int>(Fate::Fails)));
}

void Fleet::launch(const std::string& group, const std::string& owner, Fate fate) {
  // The letter keeps the order of names apart from the order of age.
  const std::string name = fmt::format("{}-{}{}", group, static_cast<char>('a' + timeline_.between(0, 25)), ++serial_);
  stage_.say("machine {} is launched", name);
  on_launch(vms_[name] = {name, group, owner, stage_.now()});
  if (fate == Fate::Present) {
    boot(name, fate);
  } else if (fate != Fate::Silent) {
    const Duration delay = timeline_.up_to(kProvisionTime / 3) + (fate == Fate::JoinsLate ? kProvisionTime - 10s : 0s);
    timeline_.after(delay, [this, name, fate] { boot(name, fate); });
  }
}

void Fleet::boot(const std::string& name, Fate fate) {
  const auto found = vms_.find(name);
  if (found == vms_.end() || found->second.deleting) return;
  Vm& vm = found->second;
  stage_.say("machine {} {}", name, fate == Fate::Fails ? "fails" : "joins");
  if (fate == Fate::Fails) {
    vm.failed = true;
    on_failure(vm);
    return;
  }
  vm.joined = stage_.now();
  Json node = json_of(fmt::format(
      R"({{"metadata":{{"name":"{0}","labels":{{"kubernetes.io/hostname":"{0}"}}}},
          "status":{{"capacity":{1},"allocatable":{1}}}}})",
      name, fmt::format(R"({{"cpu":"{}","memory":"16Gi","pods":"110"}})", groups_.at(vm.group).cpus)));
  describe_node(vm, node);
  server_.store("nodes", std::move(node));
  set_ready(name, fate == Fate::Present);
  observer.on_join(vm);
  if (fate != Fate::Present) timeline_.after(timeline_.up_to(8s), [this, name] { set_ready(name, true); });
}

void Fleet::set_ready(const std::string& node, bool ready) {
  constexpr std::string_view kNotReady = "node.kubernetes.io/not-ready";
  if (ready && !vms_.contains(node)) return;
  server_.change("nodes", node, [&](Json& object) {
    remove_taint(object, kNotReady);
    if (!ready) add_taint(object, kNotReady);
    object.edit("status").edit("conditions") =
        Json::Array{Json::object({{"type", "Ready"},
                                  {"status", ready ? "True" : "Unknown"},
                                  {"lastTransitionTime", format_time(stage_.now())}})};
  });
}

void Fleet::resize_as_someone_else(const std::string& group, int to) {
  const int from = target(group);
  stage_.say("someone scales {} from {} to {}", group, from, to);
  set_target(group, to);
  // A cloud may still take off a removal that it has accepted.
  if (target(group) < from) observer.on_foreign_decrement(group, from - target(group));
}

void Fleet::delete_as_someone_else(const std::string& name) {
  stage_.say("someone deletes machine {}", name);
  begin_deleting(name, has_machines(stage_.world));
}

void Fleet::remove_surplus(const std::string& name, bool drain) {
  stage_.say("the controller deletes machine {}", name);
  observer.on_surplus(vms_.at(name));
  begin_deleting(name, drain);
}

void Fleet::begin_deleting(const std::string& name, bool drain) {
  Vm& vm = vms_.at(name);
  if (std::exchange(vm.deleting, true)) return;
  vm.draining = drain;
  if (!drain) linger(vm);
  on_deleting(vm);
}

// It honours budgets and has no timeout, so it may be waiting for a new node.
void Fleet::drain(Vm& vm) {
  const Json& node = server_.get("nodes", vm.name);
  if (!is_cordoned(node))
    server_.change("nodes", vm.name, [](Json& object) { object.edit("spec").edit("unschedulable") = true; });
  bool drained = true;
  for (const std::string& name : pods_on(server_, vm.name)) {
    const Json& pod = server_.get("pods", name);
    if (!is_ready(node) || tolerates_all(pod)) continue;
    drained = false;
    if (is_deleting(pod) || server_.budget_allows(pod)) {
      server_.begin_deleting("pods", name, 30s);
    } else {
      stage_.count(Seen::BlockedDrain);
      vm.next_step = stage_.now() + 20s;
    }
  }
  if (drained) linger(vm);
}

void Fleet::linger(Vm& vm) {
  vm.draining = false;
  vm.next_step = stage_.now() + timeline_.up_to(stage_.weather.stormy && timeline_.chance(0.15) ? 200s : 10s);
  if (vm.next_step > stage_.now() + 10s && is_ready(server_.get("nodes", vm.name))) {
    // Its kubelet stops long before the cloud has finished.
    timeline_.after(10s, [this, name = vm.name] {
      erase_pods_on(name);
      set_ready(name, false);
    });
  }
}

// The Node outlives its machine until the cloud controller notices.
void Fleet::erase_node_later(const Vm& vm) {
  set_ready(vm.name, false);
  timeline_.after(timeline_.up_to(timeline_.chance(0.3) ? 120s : 10s), [this, name = vm.name] {
    erase_pods_on(name);
    server_.erase("nodes", name);
  });
}

void Fleet::erase_pods_on(const std::string& node) {
  for (const std::string& pod : pods_on(server_, node)) server_.erase("pods", pod);
}

}  // namespace plimsoll::sim
