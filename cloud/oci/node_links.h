// Finds the Node of each instance, also in self-managed clusters whose Nodes have no provider id.
#pragma once

#include "cloud/oci/pool.h"

namespace plimsoll::oci {

class NodeLinks {
 public:
  using Pools = std::map<GroupId, Pool>;

  NodeLinks(kube::Client& workload, Api& api, const Settings& settings, const Pools& pools,
            std::function<void()> on_change);

  const Informer& informer() const { return informer_; }
  // Gives the instances their node names. One that may be a Node's, with no way to tell yet, is pinned.
  void link(std::vector<Group>& groups);

 private:
  struct Facts {
    std::string instance;
    std::string pool;
    std::vector<std::string> addresses;
    bool operator==(const Facts&) const = default;
  };

  static Facts decode(const kube::Value& object);
  Task<> investigate();
  Task<Result<>> read_addresses(std::string instance, std::string compartment);
  Task<> mark_non_members();
  Symbol node_at(const std::string& instance) const;

  kube::Client& workload_;
  Api& api_;
  const Settings& settings_;
  const Pools& pools_;
  std::function<void()> on_change_;
  Table<Facts> nodes_;
  std::map<std::string, std::vector<std::string>> addresses_;  // By instance.
  std::map<std::string, Symbol> linked_;             // Kept after the Node has gone, so it counts as having joined.
  std::map<std::string, std::string> unidentified_;  // Instances whose addresses are wanted, with their compartments.
  Signal work_;
  Informer informer_;
  Scope scope_;
};

}  // namespace plimsoll::oci
