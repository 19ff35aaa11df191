#include "cloud/clusterapi/catalogue.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "cloud/clusterapi/annotations.h"
#include "cloud/clusterapi/victim_rule.h"
#include "cloud/schedules.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll::clusterapi {

namespace {

constexpr std::string_view kTopologyAdvice = "remove `replicas` for it from the Cluster's spec.topology";

void add_shrink_limits(Group& group, const Roster& roster, std::vector<std::string>& warnings) {
  const Scalable& scalable = *roster.scalable;
  if (scalable.rollout_paused) group.cannot_shrink = fmt::format("{} is paused, so it only grows", group.id);
  group.shrink_stop = roster.shrink_stop();
  group.shrink_resumed = roster.shrink_resumed();
  if (const std::string* text = scalable.annotation(kResumeAnnotation); text != nullptr && !parse_time(trim(*text))) {
    warnings.push_back(fmt::format("ignoring annotation {}: {} is not a time; give one such as 2030-01-31T12:00:00Z",
                                   kResumeAnnotation, quote(*text)));
  }
}

}  // namespace

void Catalogue::note_newer(const Scalable& scalable) { newer_scalables_.insert_or_assign(scalable.id(), scalable); }
void Catalogue::note_newer(const Machine& machine) {
  newer_machines_.insert_or_assign(machine.key, NewerMachine{machine});
}

const Scalable* Catalogue::newer_than(const Scalable& cached) {
  const auto newer = newer_scalables_.find(cached.id());
  if (newer == newer_scalables_.end()) return nullptr;
  if (newer->second.uid == cached.uid && newer->second.generation > cached.generation) return &newer->second;
  newer_scalables_.erase(newer);
  return nullptr;
}

void Catalogue::drop_overtaken_machines(Deadline& deadline) {
  for (auto& [key, newer] : newer_machines_) newer.expires = newer.expires.value_or(deadline.now() + 2min);
  std::erase_if(newer_machines_, [&](const auto& entry) {
    const auto& [machine, expires] = entry.second;
    const Machine* cached = inventory.machines.find(entry.first);
    return cached == nullptr || cached->uid != machine.uid || cached->deleted ||
           (cached->mark == machine.mark && cached->passed_over == machine.passed_over) ||
           deadline.passed(expires.value_or(Time()));
  });
}

void Catalogue::use_newer(std::vector<const Machine*>& machines) const {
  for (const Machine*& machine : machines) {
    if (const auto newer = newer_machines_.find(machine->key); newer != newer_machines_.end())
      machine = &newer->second.machine;
  }
}

// Empty if the object is not a group.
std::optional<Result<Bounds>> Catalogue::bounds_of(const Scalable& scalable) const {
  if (!scalable.authoritative) return std::nullopt;
  if (const auto named = settings_.named.find(scalable.id()); named != settings_.named.end())
    return named->second.bounds;
  const auto discovers = [&](const DiscoveryRule& rule) {
    return (rule.ns.empty() || rule.ns == scalable.key.ns) &&
           (rule.cluster.empty() || rule.cluster == scalable.cluster) && rule.labels.matches(scalable.labels);
  };
  // A MachineDeployment's annotations are copied to its MachineSets.
  if (!scalable.deployment.empty() || std::ranges::none_of(settings_.discovery, discovers)) return std::nullopt;
  Result<Bounds> bounds = read_bounds(scalable, settings_);
  if (bounds && bounds->max == 0) return std::nullopt;
  return bounds;
}

std::string Catalogue::reason_to_leave_alone(const Scalable& scalable) const {
  if (scalable.deleted) return "it is being deleted";
  if (scalable.paused) return "it is paused";
  const ClusterState* cluster = clusters.find({scalable.key.ns, scalable.cluster});
  if (cluster != nullptr && cluster->paused) return fmt::format("its Cluster {} is paused", scalable.cluster);
  if (!scalable.deployment.empty())
    return fmt::format("it belongs to MachineDeployment {}; name that instead", scalable.deployment);
  if (scalable.topology_owns_replicas)
    return fmt::format("its Cluster's topology sets its replicas, and would undo every resize; {}", kTopologyAdvice);
  return {};
}

void Catalogue::rebuild(Deadline& deadline, const std::function<std::string(const Symbol& ns)>& unreadable) {
  groups_.clear();
  complete_ = true;
  drop_overtaken_machines(deadline);
  auto machines = inventory.machines_by_group(settings_);
  owned_sets_ = inventory.sets_by_deployment();
  for (const Table<Scalable>* table : {&inventory.deployments, &inventory.pools, &inventory.sets}) {
    for (const auto& [key, cached] : *table) {
      const Scalable* newer = newer_than(cached);
      const Scalable& scalable = newer != nullptr ? *newer : cached;
      const std::optional<Result<Bounds>> found = bounds_of(scalable);
      if (found) add_group({&scalable, std::move(machines[&cached])}, *found, unreadable(key.ns), deadline);
    }
  }
  owned_sets_.clear();
  absl::flat_hash_set<GroupId> found;
  for (const Group& group : groups_) found.insert(group.id);
  const auto is_missing = [&](const GroupId& id) { return !found.contains(id); };
  for (const auto& [id, named] : settings_.named) {
    if (settings_.expects_named && is_missing(id)) warn(id, "it is named by --nodes, but was not found");
  }
  std::erase_if(warned_of_replicas_, is_missing);
  first_seen_ = std::exchange(still_seen_, {});
  warned_ = std::exchange(still_warned_, {});
}

void Catalogue::add_group(Roster roster, const Result<Bounds>& found, const std::string& unreadable,
                          Deadline& deadline) {
  const Scalable& scalable = *roster.scalable;
  const Bounds bounds = found.value_or(Bounds());

  use_newer(roster.machines);
  Group& group = groups_.emplace_back(Group{scalable.id(), bounds.min, bounds.max, roster.size()});
  group.rolling_out = is_rolling_out(scalable, sets_of(scalable));
  group.set_aside = found ? reason_to_leave_alone(scalable) : found.error().message;
  if (group.set_aside.empty()) group.set_aside = unreadable;

  group.set_aside_if_absurd();
  group.listing_may_lag = scalable.kind == kMachinePool;
  if (scalable.from_topology) group.other_scaler = fmt::format("a ClusterClass topology owns it; {}", kTopologyAdvice);
  std::vector<std::string> warnings;
  group.options = read_options(scalable, settings_, warnings);
  group.price = read_price(scalable, warnings);
  group.schedules =
      read_schedules({"annotation", "plimsoll.io/", {scalable.annotations.begin(), scalable.annotations.end()}});
  add_shrink_limits(group, roster, warnings);
  add_instances(group, roster, deadline);
  if (scalable.rollout_paused) {
    add_hints(group, with_template_in_use(scalable), warnings);
  } else {
    add_hints(group, scalable, warnings);
  }
  if (!group.set_aside.empty()) warnings.push_back("set aside: " + group.set_aside);
  for (const std::string& warning : warnings) warn(group.id, warning);
  if (!scalable.replicas && warned_of_replicas_.insert(group.id).second) {
    log::warning("{} has nil spec.replicas; using status.replicas, or its live Machines if there are more ({})",
                 group.id, group.target);
  }
}

Inventory::OwnedSets Catalogue::sets_of(const Scalable& group) const {
  const auto owned = group.kind == kMachineDeployment ? owned_sets_.find(group.key) : owned_sets_.end();
  return owned != owned_sets_.end() ? owned->second : Inventory::OwnedSets();
}

// While its rollout is paused, a deployment grows by its newest MachineSet, whatever its own template has become.
Scalable Catalogue::with_template_in_use(Scalable deployment) const {
  const std::vector<const Scalable*> sets = sets_of(deployment);
  if (sets.empty() || sets.back()->template_name.empty()) return deployment;
  const Scalable& set = *sets.back();
  deployment.template_kind = set.template_kind;
  deployment.template_name = set.template_name;
  deployment.kubernetes_version = set.kubernetes_version;
  deployment.failure_domain = set.failure_domain;
  deployment.template_hash = set.template_hash;
  return deployment;
}

void Catalogue::add_instances(Group& group, const Roster& roster, Deadline& deadline) {
  const Inventory::OwnedSets replaced = old_sets(*roster.scalable, sets_of(*roster.scalable));
  const VictimRule victims(roster, group.rolling_out, deadline);
  group.keeps_target = victims.keeps_target();
  int surplus = roster.surplus();
  for (const Machine* machine : roster.machines) {
    const std::optional<RemovalMark>& mark = machine->mark;
    const Result<> certain = victims.check(*machine);
    Instance& instance = group.instances.emplace_back(Instance{.id = machine->id(),
                                                               .provider_id = machine->provider_id,
                                                               .node_name = machine->node,
                                                               .created = machine->created,
                                                               .failure = machine->failure,
                                                               .marked = mark && !machine->deleted,
                                                               .pinned = certain ? "" : certain.error().message,
                                                               .node_deleted = machine->node_deleted});
    instance.outdated =
        std::ranges::any_of(replaced, [&](const Scalable* set) { return set->key.name == machine->owner_name; });
    if (machine->deleted) {
      instance.status = Instance::Status::Leaving;
      if (roster.scalable->counts_deleting()) instance.holds_place_since = machine->deleted_at;
    } else if (mark && roster.is_past(*mark) && surplus > 0) {
      instance.status = Instance::Status::Leaving;
      --surplus;
    } else if (!machine->failure.empty()) {
      instance.status = Instance::Status::Failed;
    }
  }
  for (const std::string& id : roster.bare_instances()) {
    const Time seen = still_seen_[id] = first_seen_.try_emplace(id, deadline.now()).first->second;
    group.instances.push_back(
        {.id = id,
         .provider_id = id,
         .first_seen = seen,
         .pinned = "its MachinePool has no Machine for it, so another node might go in its place"});
  }
}

void Catalogue::add_hints(Group& group, const Scalable& scalable, std::vector<std::string>& warnings) {
  const Templates::Answer answer = look_up_template_(scalable);
  complete_ = complete_ && !answer.waiting;
  group.spec_version = spec_version(scalable);
  if (answer.found != nullptr) group.hints_version = answer.found->hash;
  const Result<Hints> hints = read_hints(scalable, answer.found, settings_, warnings);
  if (!hints) {
    group.hints_problem = hints.error().message;
  } else {
    group.hints = *hints;
    if (hints->give_size()) return;
    group.hints_problem = fmt::format(
        "{}; give cpu and memory in the template's status.capacity, or in capacity.cluster-autoscaler.kubernetes.io "
        "annotations",
        answer.found != nullptr ? "its template does not tell it" : answer.problem);
  }
  if (!answer.waiting && (!hints || group.target == 0)) {
    warnings.push_back("set aside unless one of its nodes has been seen: " + group.hints_problem);
  }
}

void Catalogue::warn(const GroupId& id, std::string_view message) {
  std::string line = fmt::format("node group {}: {}", id, message);
  if (!warned_.contains(line)) log::warning("{}", line);
  still_warned_.insert(std::move(line));
}

std::optional<Target> Catalogue::target(const Group& group) {
  const std::optional<Scalable> named = Scalable::from_id(group.id);
  const Scalable* cached = named ? inventory.of_kind(named->kind).find(named->key) : nullptr;
  if (cached == nullptr) return std::nullopt;
  const Scalable* newer = newer_than(*cached);
  return Target{newer != nullptr ? *newer : *cached, group.target, {group.min_size, group.max_size}};
}

}  // namespace plimsoll::clusterapi
