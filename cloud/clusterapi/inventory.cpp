#include "cloud/clusterapi/inventory.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

std::optional<int64_t> revision_of(const Scalable& set) {
  const std::string* text = set.annotation("machinedeployment.clusters.x-k8s.io/revision");
  return text != nullptr ? parse_integer(*text) : std::nullopt;
}

bool differ(const Symbol& a, const Symbol& b) { return !a.empty() && !b.empty() && a != b; }

// For a Machine whose owner is missing or not yet in the cache. An empty selector would claim the control plane too.
const Scalable* selecting(const Table<Scalable>& table, const Machine& machine) {
  for (const auto& [key, scalable] : table) {
    if (key.ns == machine.key.ns && scalable.deployment.empty() && !differ(scalable.cluster, machine.cluster) &&
        !scalable.selector.requirements.empty() && scalable.selector.matches(machine.labels)) {
      return &scalable;
    }
  }
  return nullptr;
}

const Scalable* group_of(const Inventory& inventory, const Machine& machine, const Symbol& pool_label) {
  const ObjectKey owner{machine.key.ns, machine.owner_name};
  if (machine.owner_kind == kMachinePool) return inventory.pools.find(owner);
  if (machine.owner_kind == kMachineDeployment) return inventory.deployments.find(owner);
  if (const Symbol* pool = machine.labels.find(pool_label)) return inventory.pools.find({machine.key.ns, *pool});
  if (machine.owner_kind == kMachineSet) {
    if (const Scalable* set = inventory.sets.find(owner)) {
      return set->deployment.empty() ? set : inventory.deployments.find({machine.key.ns, set->deployment});
    }
  } else if (!machine.owner_kind.empty()) {
    return nullptr;
  }
  const Scalable* deployment = selecting(inventory.deployments, machine);
  return deployment != nullptr ? deployment : selecting(inventory.sets, machine);
}

}  // namespace

Table<Scalable>& Inventory::of_kind(const Symbol& kind) {
  if (kind == kMachineSet) return sets;
  return kind == kMachineDeployment ? deployments : pools;
}

std::map<const Scalable*, std::vector<const Machine*>> Inventory::machines_by_group(const Settings& settings) const {
  const Symbol pool_label = settings.key("pool-name");
  std::map<const Scalable*, std::vector<const Machine*>> by_group;
  for (const auto& [key, machine] : machines) by_group[group_of(*this, machine, pool_label)].push_back(&machine);
  return by_group;
}

std::vector<const Scalable*> Inventory::old_sets(const Scalable& deployment) const {
  static const Symbol kDeploymentLabel = "cluster.x-k8s.io/deployment-name";
  std::vector<const Scalable*> owned;
  if (deployment.kind != kMachineDeployment) return owned;
  for (const auto& [key, set] : sets) {
    const Symbol owner = set.deployment.empty() ? set.labels.get(kDeploymentLabel) : set.deployment;
    if (key.ns == deployment.key.ns && owner == deployment.key.name) owned.push_back(&set);
  }
  const auto newest = std::ranges::max_element(owned, {}, [](const Scalable* set) { return revision_of(*set); });
  // Right after an edit the new MachineSet does not exist yet, and even the newest one is old.
  if (newest != owned.end() && !differ((*newest)->template_name, deployment.template_name) &&
      !differ((*newest)->kubernetes_version, deployment.kubernetes_version)) {
    owned.erase(newest);
  }
  return owned;
}

bool Inventory::is_rolling_out(const Scalable& group) const {
  return std::ranges::any_of(old_sets(group),
                             [](const Scalable* set) { return set->replicas > 0 || set->status_replicas > 0; });
}

std::vector<std::string> Roster::bare_instances() const {
  if (scalable->provider_ids.empty()) return {};
  const auto last_part = [](std::string_view id) { return id.substr(id.rfind('/') + 1); };
  std::set<std::string_view> with_machine;
  for (const Machine* machine : machines) with_machine.insert(last_part(machine->provider_id));
  std::vector<std::string> bare = scalable->provider_ids;
  std::erase_if(bare, [&](const std::string& id) { return with_machine.contains(last_part(id)); });
  return bare;
}

int Roster::live() const {
  return static_cast<int>(std::ranges::count(machines, false, &Machine::deleted) + std::ssize(bare_instances()));
}

int Roster::size() const {
  return scalable->replicas ? *scalable->replicas : std::max(scalable->status_replicas, live());
}

VictimRule::VictimRule(const Roster& roster, bool rolling_out) {
  int spoken_for = 0;
  for (const Machine* machine : roster.machines) {
    if (machine->has_error && !machine->deleted && !machine->goes_first) broken_.push_back(machine);
    if (machine->deleted || !machine->goes_first) continue;
    if (machine->mark && roster.is_past(*machine->mark)) {
      ++spoken_for;
    } else {
      rivals_.push_back(machine);
    }
  }
  if (rolling_out) {
    for_all_ = "its group is rolling out";
  } else if (roster.surplus() != spoken_for) {
    for_all_ = "its group's Machines do not match its replicas yet";
    unsettled_ = true;
  }
}

Symbol VictimRule::pinned(const Machine& machine) const {
  if (!for_all_.empty()) return for_all_;
  for (const Machine* other : broken_) {
    // Among broken Machines it does not matter which goes first, unless the other has a node.
    if (other != &machine && (!machine.has_error || !other->node.empty()))
      return fmt::format("Machine {} has an error, and might go in its place", other->id());
  }
  for (const Machine* rival : rivals_) {
    if (rival != &machine)
      return fmt::format("Machine {} has the delete-machine annotation, and might go in its place", rival->id());
  }
  return {};
}

}  // namespace plimsoll::clusterapi
