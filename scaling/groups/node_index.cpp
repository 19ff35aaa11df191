#include "scaling/groups/node_index.h"

namespace plimsoll {
namespace {

// A machine controller and a cloud controller may spell one provider id differently, but agree on its last part.
// In an Azure scale set that part is only an index.
std::string_view last_part(std::string_view id) {
  if (id.starts_with("azure://") && id.find("virtualMachineScaleSets") != std::string_view::npos) return id;
  return id.substr(id.rfind('/') + 1);
}

class NodeIndex {
 public:
  explicit NodeIndex(const Cluster& cluster) : cluster_(cluster) {
    for (const auto& [name, info] : cluster.node_infos()) {
      if (info.present && !info.node.provider_id.empty())
        by_last_part_[last_part(info.node.provider_id)].push_back(&info);
    }
  }

  const NodeInfo* exactly(const Instance& instance) const {
    const NodeInfo* found = nullptr;
    for (const NodeInfo* info : resembling(instance)) {
      const bool better = found == nullptr || info->node.name == instance.node_name;
      if (info->node.provider_id == instance.provider_id && better) found = info;
    }
    return found;
  }

  const NodeInfo* loosely(const Instance& instance) const {
    const NodeInfo* named = cluster_.node_info(instance.node_name);
    if (named != nullptr &&
        (instance.node_is_certain || instance.provider_id.empty() || named->node.provider_id.empty() ||
         last_part(named->node.provider_id) == last_part(instance.provider_id))) {
      return named;
    }
    const auto candidates = resembling(instance);
    return candidates.size() == 1 ? candidates.front() : nullptr;
  }

  std::span<const NodeInfo* const> resembling(const Instance& instance) const {
    const auto found = by_last_part_.find(last_part(instance.provider_id));
    return found != by_last_part_.end() ? found->second : std::span<const NodeInfo* const>();
  }

 private:
  const Cluster& cluster_;
  absl::flat_hash_map<std::string_view, std::vector<const NodeInfo*>, absl::Hash<std::string_view>, std::equal_to<>>
      by_last_part_;
};

struct Claimant {
  InstanceState* machine;
  bool exact;
};
using Claimants = absl::flat_hash_map<const NodeInfo*, Claimant>;

void claim_node(InstanceState& machine, bool exact, const NodeIndex& index, Claimants& claimants) {
  if (machine.node_info != nullptr || !machine.doubt.empty()) return;
  const NodeInfo* info = exact ? index.exactly(*machine.instance) : index.loosely(*machine.instance);
  if (info == nullptr) return;
  const auto [first, is_new] = claimants.try_emplace(info, Claimant{&machine, exact});
  if (is_new) {
    machine.node_info = info;
  } else if (first->second.exact == exact) {
    machine.doubt = first->second.machine->doubt = "more than one machine claims it";
  }
}

// A machine that registers again under a new name leaves its old Node behind, and either may have the pods.
Symbol doubt_about(const InstanceState& machine, const NodeIndex& index, const Claimants& claimants) {
  for (const NodeInfo* other : index.resembling(*machine.instance)) {
    if (claimants.contains(other)) continue;
    if (machine.node_info == nullptr) return fmt::format("node {} may be its own", other->node.name);
    return fmt::format("nodes {} and {} may be the same machine, going by their provider ids; delete the stale Node",
                       machine.node_info->node.name, other->node.name);
  }
  return machine.instance->doubt;
}

}  // namespace

bool provider_ids_resemble(std::string_view a, std::string_view b) {
  return !a.empty() && !b.empty() && last_part(a) == last_part(b);
}

std::vector<const NodeInfo*> find_nodes(const Cluster& cluster, std::span<GroupState> groups) {
  const NodeIndex index(cluster);
  Claimants claimants;
  for (const bool exact : {true, false}) {
    for (GroupState& group : groups) {
      for (InstanceState& machine : group.machines) claim_node(machine, exact, index, claimants);
    }
  }
  for (GroupState& group : groups) {
    for (InstanceState& machine : group.machines) {
      if (machine.doubt.empty()) machine.doubt = doubt_about(machine, index, claimants);
    }
  }
  std::vector<const NodeInfo*> unmanaged;
  for (const auto& [name, info] : cluster.node_infos()) {
    if (info.present && !claimants.contains(&info)) unmanaged.push_back(&info);
  }
  return unmanaged;
}

}  // namespace plimsoll
