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
    for (const auto& [name, host] : cluster.hosts()) {
      if (host.present && !host.node.provider_id.empty())
        by_last_part_[last_part(host.node.provider_id)].push_back(&host);
    }
  }

  const Host* exactly(const Instance& instance) const {
    const Host* found = nullptr;
    for (const Host* host : resembling(instance)) {
      const bool better = found == nullptr || host->node.name == instance.node_name;
      if (host->node.provider_id == instance.provider_id && better) found = host;
    }
    return found;
  }

  const Host* loosely(const Instance& instance) const {
    const Host* named = cluster_.host(instance.node_name);
    if (named != nullptr &&
        (instance.node_is_certain || instance.provider_id.empty() || named->node.provider_id.empty() ||
         last_part(named->node.provider_id) == last_part(instance.provider_id))) {
      return named;
    }
    const auto candidates = resembling(instance);
    return candidates.size() == 1 ? candidates.front() : nullptr;
  }

  std::span<const Host* const> resembling(const Instance& instance) const {
    const auto found = by_last_part_.find(last_part(instance.provider_id));
    return found != by_last_part_.end() ? found->second : std::span<const Host* const>();
  }

 private:
  const Cluster& cluster_;
  absl::flat_hash_map<std::string_view, std::vector<const Host*>, absl::Hash<std::string_view>, std::equal_to<>>
      by_last_part_;
};

struct Claimant {
  Member* member;
  bool exact;
};
using Claimants = absl::flat_hash_map<const Host*, Claimant>;

void claim_node(Member& member, bool exact, const NodeIndex& index, Claimants& claimants) {
  if (member.host != nullptr || !member.doubt.empty()) return;
  const Host* host = exact ? index.exactly(*member.instance) : index.loosely(*member.instance);
  if (host == nullptr) return;
  const auto [first, is_new] = claimants.try_emplace(host, Claimant{&member, exact});
  if (is_new) {
    member.host = host;
  } else if (first->second.exact == exact) {
    member.doubt = first->second.member->doubt = "more than one machine claims it";
  }
}

// A machine that registers again under a new name leaves its old Node behind, and either may have the pods.
Symbol doubt_about(const Member& member, const NodeIndex& index, const Claimants& claimants) {
  for (const Host* other : index.resembling(*member.instance)) {
    if (claimants.contains(other)) continue;
    if (member.host == nullptr) return fmt::format("node {} may be its own", other->node.name);
    return fmt::format("nodes {} and {} may be the same machine, going by their provider ids; delete the stale Node",
                       member.host->node.name, other->node.name);
  }
  return member.instance->doubt;
}

}  // namespace

bool provider_ids_resemble(std::string_view a, std::string_view b) {
  return !a.empty() && !b.empty() && last_part(a) == last_part(b);
}

std::vector<const Host*> find_nodes(const Cluster& cluster, std::span<GroupView> groups) {
  const NodeIndex index(cluster);
  Claimants claimants;
  for (const bool exact : {true, false}) {
    for (GroupView& view : groups) {
      for (Member& member : view.members) claim_node(member, exact, index, claimants);
    }
  }
  for (GroupView& view : groups) {
    for (Member& member : view.members) {
      if (member.doubt.empty()) member.doubt = doubt_about(member, index, claimants);
    }
  }
  std::vector<const Host*> strangers;
  for (const auto& [name, host] : cluster.hosts()) {
    if (host.present && !claimants.contains(&host)) strangers.push_back(&host);
  }
  return strangers;
}

}  // namespace plimsoll
