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

std::map<ObjectKey, Inventory::OwnedSets> Inventory::sets_by_deployment() const {
  static const Symbol kDeploymentLabel = "cluster.x-k8s.io/deployment-name";
  std::map<ObjectKey, OwnedSets> by_owner;
  for (const auto& [key, set] : sets)
    by_owner[{key.ns, set.deployment.empty() ? set.labels.get(kDeploymentLabel) : set.deployment}].push_back(&set);
  for (auto& [owner, owned] : by_owner)
    std::ranges::stable_sort(owned, {}, [](const Scalable* set) { return revision_of(*set); });
  return by_owner;
}

Inventory::OwnedSets Inventory::sets_of(const Scalable& group) const {
  return group.kind == kMachineDeployment ? sets_by_deployment()[group.key] : OwnedSets();
}

Inventory::OwnedSets old_sets(const Scalable& deployment, Inventory::OwnedSets owned) {
  if (owned.empty()) return owned;
  // Right after an edit the new MachineSet does not exist yet, and even the newest one is old.
  const bool edited = differ(owned.back()->template_name, deployment.template_name) ||
                      differ(owned.back()->kubernetes_version, deployment.kubernetes_version);
  if (!edited || deployment.rollout_paused) owned.pop_back();
  return owned;
}

bool is_rolling_out(const Scalable& group, const Inventory::OwnedSets& owned) {
  return std::ranges::any_of(old_sets(group, owned),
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

RemovalMark Roster::mark_for(const Machine& victim) const {
  RemovalMark mark{size(), scalable->generation, victim.goes_first};
  if (scalable->kind != kMachinePool || live() < 2) return mark;
  mark.peers = live() - 1;
  for (const Machine* machine : machines) mark.newest_peer = std::max(mark.newest_peer, machine->created);
  return mark;
}

bool Roster::has_passed_over(const Machine& victim) const {
  if (!victim.mark || victim.deleted || !is_past(*victim.mark) || surplus() > 0) return false;
  const auto is_newcomer = [newest = victim.mark->newest_peer](const Machine* machine) {
    return !machine->deleted && machine->created > newest;
  };
  // A list that stands still goes on naming an instance whose Machine has gone.
  const int64_t sure = live() - (scalable->list_frozen ? std::ssize(bare_instances()) : 0);
  return victim.mark->peers > 0 && sure - 1 - std::ranges::count_if(machines, is_newcomer) < victim.mark->peers;
}

Time Roster::shrink_resumed() const {
  const std::string* text = scalable->annotation(kResumeAnnotation);
  return text != nullptr ? parse_time(trim(*text)).value_or(Time()) : Time();
}

std::optional<ShrinkStop> Roster::shrink_stop() const {
  const auto latest = std::ranges::max_element(machines, {}, &Machine::passed_over);
  const Time since = latest != machines.end() ? (*latest)->passed_over.value_or(Time()) : Time();
  if (since <= shrink_resumed()) return std::nullopt;
  return ShrinkStop{
      since, fmt::format("{} no longer shrinks, because its provider removed another machine than the "
                         "marked one; once that provider honours the delete-machine annotation, run: kubectl annotate "
                         "--overwrite -n {} machinepool {} {}={}",
                         scalable->id(), scalable->key.ns, scalable->key.name, kResumeAnnotation, format_time(since))};
}

}  // namespace plimsoll::clusterapi
