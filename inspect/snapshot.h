// Everything that a pass reads, at one moment: from a cluster, from files, or from both.
//
// The daemon may need several passes, for a limit on each or for the steps of a rollout. What the earlier ones order is
// then taken to be on its way, and plan() tells of them all as if they were one.
#pragma once

#include "controller/settings.h"
#include "inspect/findings.h"
#include "kube/overlay.h"
#include "scaling/pass.h"

namespace plimsoll {

// Reads what the daemon does not watch. Both are null if there is no cluster.
struct LiveSources {
  kube::ListObjects workload;
  kube::ListObjects management;
};

struct Snapshot {
  Snapshot(AutoscalerSettings flags, Time time) : settings(std::move(flags)), now(time), cluster(settings.pods) {
    settings.scale_up.max_wave_wait = {};  // So that the whole of a mix shows.
  }

  // Moves the clock, and takes it that nothing else changes. Machines that are on their way do not become late.
  void travel_to(Time time);
  // Runs to the end, and leaves the targets as they are.
  Plan plan(std::optional<Question> question = std::nullopt);
  // Orders nodes for the pods that wait now. Returns the last pass's verdicts.
  ScaleUpPlan advance();
  // How many of the nodes that the plan adds are needed only on the way, as by the surge of a rollout.
  int count_passing_nodes();
  // What the price expander would take off the hourly cost of the nodes that the plan adds, if it is not in use.
  double saving_by_price();

  AutoscalerSettings settings;
  Symbol default_namespace = "default";  // Of named objects, and of manifests that state none.
  Time now;
  Cluster cluster;
  std::vector<Group> groups;
  Priorities priorities;
  Pauses pauses;
  Record record;

  std::string source;  // "the cluster at ...". Empty if none was read.
  Presence daemon;
  bool has_travelled = false;
  std::optional<Plan> without_files;
  Findings findings;
  std::map<GroupId, int> targets_before_files;
  std::vector<ObjectKey> new_daemon_sets;
  std::vector<NoScaleUp> stranded;  // Their pods, on nodes that have no room for them.

 private:
  struct Order {
    Resize resize;
    bool had_upcoming = false;  // Before it, other nodes of the group were on their way.
  };

  // All that taking an order changes.
  struct Checkpoint {
    std::vector<Group> groups;
    Record record;
    std::map<GroupId, Order> ordered;
  };

  // As if the pods had all come together.
  ScaleUpPlan plan_at_once();
  void go_back(Checkpoint checkpoint);
  Plan go_on(Plan plan, const PassInputs& inputs);
  void take_orders(const Plan& plan);
  void add_orders(Plan& plan) const;

  std::map<GroupId, Order> ordered_;
};

}  // namespace plimsoll
