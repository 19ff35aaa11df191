// Plays workloads' controllers, one step at a time. Between two steps a pass says which pods have found a node.
//
// For example, a Deployment of 4 pods with a new template, a surge of 1 and none unavailable first adds one pod. Only
// if the pass finds or buys room for that does the next step delete an old pod and add another. A pod that is deleted
// is gone at once.
#pragma once

#include "inspect/what_if/pod_maker.h"
#include "inspect/what_if/workload_spec.h"

namespace plimsoll {

// Which of the pods without a node will run.
struct Readiness {
  absl::flat_hash_set<std::string> served;  // By UID.
  absl::flat_hash_set<std::string> unserved;
  bool is_presumed = false;  // No more passes are run, and a pod that none has judged will run.

  void note(const ScaleUpPlan& plan);
  bool of(const Pod* pod, const Cluster& cluster) const;
};

// A workload as a what-if finds it.
struct WorkloadState {
  WorkloadSpec spec;
  int replicas = 0;
  int final_replicas = 0;  // Once an autoscaler has lowered them.
  PodModel model;
  std::map<Symbol, VolumeClaim> claim_templates;
  std::vector<std::string> current;  // Its pods by name: those of the template in the files, and the others.
  std::vector<std::string> old;
};

class PlayedController {
 public:
  static std::unique_ptr<PlayedController> make(WorkloadState state, PodMaker& maker, Snapshot& snapshot);
  virtual ~PlayedController() = default;

  // Does all that it can until more pods run. Returns whether that was anything.
  virtual bool step(const Readiness& readiness) = 0;
  // It has more to do, if only its pods ran or a quota had room.
  virtual bool is_waiting() const = 0;
  // Tells of the pods that were never created.
  virtual void report(Findings& findings) const = 0;
};

// Until each has finished or is stuck.
void play(std::span<const std::unique_ptr<PlayedController>> controllers, Snapshot& snapshot);

}  // namespace plimsoll
