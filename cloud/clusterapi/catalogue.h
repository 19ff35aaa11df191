// Turns Cluster API's objects into node groups. Trouble with one object affects only its own group.
#pragma once

#include "cloud/clusterapi/inventory.h"
#include "cloud/clusterapi/templates.h"
#include "cloud/clusterapi/writer.h"
#include "scaling/model/deadline.h"

namespace plimsoll::clusterapi {

class Catalogue {
 public:
  using LookUpTemplate = std::function<Templates::Answer(const Scalable&)>;

  Catalogue(const Settings& settings, LookUpTemplate look_up_template)
      : settings_(settings), look_up_template_(std::move(look_up_template)) {}

  Inventory inventory;
  Table<ClusterState> clusters;

  // These stand in for the cached objects until the cache has caught up.
  void note_newer(const Scalable& scalable);
  void note_newer(const Machine& machine);

  // Logs each warning once, for as long as it lasts. `unreadable` says why a namespace's Machines are unknown, if so.
  void rebuild(Deadline& deadline, const std::function<std::string(const Symbol& ns)>& unreadable);

  const std::vector<Group>& groups() const { return groups_; }
  // It has been built, and no group waits for the first read of its template.
  bool is_complete() const { return complete_; }
  std::optional<Target> target(const Group& group);

 private:
  struct NewerMachine {
    Machine machine;
    std::optional<Time> expires;  // The cache may pass through its state unseen, on the way to a later one.
  };

  // Null once the cache has caught up.
  const Scalable* newer_than(const Scalable& cached);
  void drop_overtaken_machines(Deadline& deadline);
  void use_newer(std::vector<const Machine*>& machines) const;
  std::optional<Result<Bounds>> bounds_of(const Scalable& scalable) const;
  std::string reason_to_leave_alone(const Scalable& scalable) const;
  void add_group(Roster roster, const Result<Bounds>& found, const std::string& unreadable, Deadline& deadline);
  void add_instances(Group& group, const Roster& roster, Deadline& deadline);
  Inventory::OwnedSets sets_of(const Scalable& group) const;
  Scalable with_template_in_use(Scalable deployment) const;
  void add_hints(Group& group, const Scalable& scalable, std::vector<std::string>& warnings);
  void warn(const GroupId& id, std::string_view message);

  const Settings& settings_;
  LookUpTemplate look_up_template_;
  std::vector<Group> groups_;
  std::map<ObjectKey, Inventory::OwnedSets> owned_sets_;  // Only during a rebuild.
  std::map<GroupId, Scalable> newer_scalables_;
  std::map<ObjectKey, NewerMachine> newer_machines_;
  // A pool's bare instances carry no creation time.
  std::map<std::string, Time> first_seen_;
  std::map<std::string, Time> still_seen_;
  std::set<std::string> warned_;
  std::set<std::string> still_warned_;
  std::set<GroupId> warned_of_replicas_;
  bool complete_ = false;
};

}  // namespace plimsoll::clusterapi
