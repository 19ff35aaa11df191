// Finds the Node of each instance, also in self-managed clusters whose Nodes have no provider id of OCI's.
//
// The evidence, strongest first: the provider id, the labels or annotation that name an instance, and an address.
// Addresses are used again, so one counts only for a Node that names no instance. What is left open is a doubt.
#pragma once

#include <map>

#include "cloud/oci/pool.h"
#include "informers/informer.h"

namespace plimsoll::oci {

class NodeLinks {
 public:
  using Pools = std::map<GroupId, Pool>;

  NodeLinks(kube::Client& workload, Api& api, const Settings& settings, const Pools& pools,
            std::function<void()> on_change);

  const Informer& informer() const { return informer_; }
  // Gives the instances their nodes, or their doubts.
  void link(std::vector<Group>& groups);
  // Reads the Nodes afresh. Unsettled if link() has not seen all of them.
  Task<Result<>> check_is_current();

 private:
  struct Facts {
    Symbol name;
    std::string instance;
    std::string pool;
    std::vector<std::string> addresses;  // Only of a Node that names no instance.
    Time created;
    bool ready = false;

    bool operator==(const Facts&) const = default;
  };
  struct Addresses {
    std::vector<std::string> known;
    bool complete = false;  // It has a VNIC, and none is still attaching.

    bool operator==(const Addresses&) const = default;
  };
  struct Index;

  static Facts decode(const kube::Value& object);
  Time creation_of(const Facts& node) const;
  const Facts* link_by_name(Instance& instance, const Index& index) const;
  const Facts* link_by_address(Instance& instance, const Index& index) const;
  void weigh_strangers(Instance& instance, const Pool& pool, const Index& index);
  void note_unlisted_nodes(std::vector<Group>& groups) const;
  Task<> investigate();
  Task<Result<Addresses>> read_addresses(std::string instance, std::string compartment);
  Task<> mark_non_members();

  kube::Client& workload_;
  Api& api_;
  const Settings& settings_;
  const Pools& pools_;
  std::function<void()> on_change_;
  Table<Facts> nodes_;
  std::map<std::string, Addresses> addresses_;       // By instance.
  std::map<std::string, Symbol> linked_;             // Kept after the Node has gone, so it counts as having joined.
  std::map<std::string, std::string> unidentified_;  // Instances whose addresses are wanted, with their compartments.
  Signal work_;
  Informer informer_;
  Scope scope_;
};

}  // namespace plimsoll::oci
