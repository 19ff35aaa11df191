// A cluster and its groups, built by hand, with the daemon's own pass run over them.
#pragma once

#include <deque>

#include "scaling/pass.h"

namespace plimsoll {

constexpr int64_t kGiB = int64_t{1} << 30U;

// A movable pod of the ReplicaSet `app`.
PodShape shape_of(const Symbol& app, int64_t millicores, int64_t memory = 0);
Selector selects(const Symbol& key, const Symbol& value);
SpreadConstraint spread_over(const Symbol& key, const Symbol& app);
AffinityTerm term_for(const Symbol& key, const Symbol& app);

class Scene : public ScalingSettings {
 public:
  explicit Scene(PodFilter filter = {-10});

  Time now = Time() + 1'000'000h;
  Cluster cluster;
  Record record;
  GroupOptions group_defaults{.unneeded_time = {}, .unready_time = {}};
  PassInputs inputs;                            // The time, the groups and the seed are filled in.
  std::optional<Result<>> answer = Result<>();  // The provider's, to each resize. With none, nothing is sent.

  bool gives_uuids = false;  // To pods, as a server does. Otherwise a pod's UID is its name.

  // From the last pass.
  Plan plan;
  ScaleDownPlan shrunk;

  Group& add_group(const Symbol& id, int64_t cpus, int64_t memory = 16 * kGiB);
  Group& group(const Symbol& id);
  // Raises the target, and returns the instance.
  Instance& order(const Symbol& group_id);
  // An hour-old ready node like the group's hints, named "<group>-<n>". The edit may change it first.
  Symbol add_node(const Symbol& group_id, const std::function<void(Node&)>& edit = nullptr);
  void edit_node(const Symbol& name, const std::function<void(Node&)>& edit);
  // Pending unless given a node.
  void add_pods(int count, const PodShape& shape, const Symbol& node = {});

  // Each runs one pass, and raises the targets that it asks for. The first does not judge nodes.
  // "a+2 b+1", by group id.
  std::string grow();
  // The nodes whose removal starts now, joined by spaces.
  std::string shrink_now();
  std::string news() const { return plan.consolidation.news ? plan.consolidation.news->why.str() : ""; }
  std::string why_pending() const;
  std::string why_stays(const Symbol& node) const;

 private:
  void run_pass(bool judges_nodes);

  std::deque<Group> groups_;
  int serial_ = 0;
};

}  // namespace plimsoll
