#include "test/sim/machine_sets.h"

namespace plimsoll::sim {
namespace {

bool deletes_oldest(const Json& set) { return set["spec"]["deletePolicy"].text() == "Oldest"; }

}  // namespace

void MachineSets::create_group(const GroupSpec& group) {
  Json set = group_object(group);
  if (openshift_ && timeline_.chance(0.25)) {
    set.edit("spec").edit("deletePolicy") = "Oldest";
    ancient_.insert(group.name);
    for (int i = 0; i < group.first_size; ++i) launch(group.name, group.name, Fate::Present);
    ancient_.clear();
    reconcile_machines();
  }
  server_.store(resource_, std::move(set));
}

// While an ancient Machine ranks with a marked one, no autoscaler can shrink the set safely.
void MachineSets::mend() {
  for (const std::string& name : names_where(server_.all("machinesets"), deletes_oldest))
    server_.change("machinesets", name, [](Json& set) { set.edit("spec").erase("deletePolicy"); });
}

std::vector<std::string> MachineSets::machines_of(const std::string& set) const {
  std::vector<std::string> names;
  for (const auto& [name, vm] : vms_) {
    if (vm.owner == set && !(vm.deleting && openshift_)) names.push_back(name);
  }
  return names;
}

void MachineSets::reconcile() {
  reconcile_machines();
  for (const auto& [name, set] : server_.all("machinesets")) {
    if (cached(name) != nullptr) reconcile(name, set);
  }
}

int MachineSets::rank(const Vm& vm, const Json& set) {
  const Json& machine = server_.get("machines", vm.name);
  if (vm.deleting) return 3;
  if (is_marked(machine)) return 2;
  if (deletes_oldest(set) && stage_.now() - 375 * 24h > time_of(machine, "creationTimestamp")) return 2;
  if (vm.has_node() && vm.sick_since == kNever) return 0;
  const bool has_error = vm.failed || vm.lost || vm.sick_since != kNever;
  if (openshift_ && !has_error) return deletes_oldest(set) ? 0 : 1;
  return old_release_ ? 2 : 1;
}

void MachineSets::reconcile(const std::string& name, const Json& set) {
  const std::string group = set["spec"]["selector"]["matchLabels"]["group"].str();
  const int replicas = cached(name)->replicas;
  std::vector<std::string> names = machines_of(name);
  const int surplus = static_cast<int>(names.size()) - replicas;
  for (int i = surplus; i < 0; ++i) launch(group, name, draw_fate(group));
  if (surplus != 0 && replicas != target(group) && !is_rolling_out(group)) stage_.count(Seen::StaleNumber);
  if (surplus == 0 && std::ranges::any_of(names, [&](const std::string& machine) { return vms_.at(machine).deleting; }))
    stage_.count(Seen::HeldPlace);
  if (surplus > 0) {
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& machine) {
      const int order = rank(vms_.at(machine), set);
      // OpenShift breaks ties in no particular order.
      return std::pair(order, busiest_first_ && (order == 0 || openshift_) ? pods_on(server_, machine).size() : 0);
    });
    names.resize(static_cast<size_t>(surplus));
    for (const std::string& machine : names) {
      if (!vms_.at(machine).deleting) remove_surplus(machine, true);
    }
  }
  if (surplus != 0) names = machines_of(name);
  report("machinesets", name, static_cast<int>(names.size()), count_ready(names));
}

std::unique_ptr<Fleet> make_machine_sets(Stage& stage) { return std::make_unique<MachineSets>(stage, "MachineSet"); }

}  // namespace plimsoll::sim
