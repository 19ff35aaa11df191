// Finds the Nodes that belong to a group although its list of instances does not hold them.
//
// As a rule an instance's id is its Node's provider id, or else its name, and nothing need be asked. But a server may
// know its Nodes by a label, and list ids of its own. So while a group has places that no Node accounts for, the
// server is asked about each Node that no list holds, and its answer is remembered. Each Node that it claims then
// stands for one running instance. Any instance that is left over may be one of theirs, and is never given up.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "cloud/grpc/node_group.h"
#include "informers/informer.h"

namespace plimsoll::grpc {

class Membership {
 public:
  using Groups = std::map<GroupId, NodeGroup>;

  Membership(kube::Client& workload, Service& service, const Groups& groups, std::function<void()> on_change);

  const Informer& informer() const { return informer_; }
  NodeSign sign_of(const Symbol& node) const;
  // Its machine has gone, so it stands for no instance any more. Unless the server has said so, that may be wrong.
  void note_removed(const Symbol& node, bool is_certain);

  // Compares the Nodes with the last readings. The rest goes by that.
  void match();
  // The group is the report of that reading.
  void link(Group& group, const NodeGroup& read, const PendingWrites& writes) const;

  // Asks what is worth asking. A Node that was not managed is asked about again once it is twice as old.
  Task<> ask();
  // Before an instance is given up for never having joined: reads the Nodes afresh, and renews the answers.
  Task<Result<>> ask_afresh();

  // Empty if there is no such Node.
  Task<Result<std::optional<NodeDescription>>> describe(Symbol name);
  // One of the group's Nodes, if it has any.
  Task<std::optional<NodeDescription>> describe_any(GroupId group);

 private:
  struct Facts {
    Symbol name;
    std::string uid;
    Symbol provider_id;
    Time created;
    bool ready = false;
    bool leaving = false;  // It has the removal taint.

    bool operator==(const Facts&) const = default;
  };
  struct Claim {
    GroupId group;  // Empty for a Node that is not managed.
    Time asked;
    Time ask_again = kNever;
    Time removed = kNever;  // When a write in doubt was last taken to have removed its machine.
    bool is_spent = false;  // It has been listed by its id, or removed, so no other instance is its own.
  };

  static Facts decode(const kube::Value& object);
  Task<Result<std::vector<NodeDescription>>> describe_each(std::set<Symbol> names);
  Task<Result<>> ask_about(std::set<Symbol> names);
  Task<> ask_about_one(const NodeDescription& node, Result<>& outcome);
  bool has_unexplained_places(const NodeGroup& group) const;
  bool is_unlinked(const ListedInstance& instance) const;
  std::vector<const Facts*> unlisted_nodes_of(const GroupId& group) const;
  static void stand_in(Instance& instance, const Facts& node);

  kube::Client& workload_;
  Service& service_;
  const Groups& groups_;
  std::function<void()> on_change_;
  Table<Facts> nodes_;
  absl::flat_hash_map<std::string, Claim> claims_;  // By the Node's UID.
  absl::flat_hash_map<Symbol, Symbol> linked_;      // The Node's name, by instance.
  std::vector<Facts> unlisted_;
  absl::flat_hash_map<GroupId, std::vector<const Facts*>> unlisted_by_claim_;
  std::vector<const Facts*> unclaimed_;
  Informer informer_;
};

}  // namespace plimsoll::grpc
