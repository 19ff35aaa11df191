// A cluster and its groups, built by hand, and the planners run over them as one pass of the loop would.
#pragma once

#include <deque>

#include "scaling/consolidation/consolidation.h"
#include "scaling/down/scale_down.h"
#include "scaling/up/scale_up.h"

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
  std::set<Symbol> removing;
  bool caches_live = true;

  // From the last pass.
  FailurePlan failures;
  ScaleUpPlan grown;
  ScaleDownPlan shrunk;
  std::vector<Resize> replacements;
  std::string news;
  Time next_deadline;

  Group& add_group(const Symbol& id, int64_t cpus, int64_t memory = 16 * kGiB);
  Group& group(const Symbol& id);
  // Raises the target, and returns the instance.
  Instance& order(const Symbol& group_id);
  // An hour-old ready node like the group's hints, named "<group>-<n>". The edit may change it first.
  Symbol add_node(const Symbol& group_id, const std::function<void(Node&)>& edit = nullptr);
  void edit_node(const Symbol& name, const std::function<void(Node&)>& edit);
  // Pending unless given a node.
  void add_pods(int count, const PodShape& shape, const Symbol& node = {});

  // "a+2 b+1", by group id. The targets are raised.
  std::string grow();
  // The nodes whose removal starts now, joined by spaces. Replacements raise their targets.
  std::string shrink_now();
  std::string why_pending() const;
  std::string why_stays(const Symbol& node) const;

 private:
  std::deque<Group> groups_;
  int serial_ = 0;
};

}  // namespace plimsoll
