// Turns workloads into the pods that their controllers would make, as a what-if on top of the pods that exist.
//
// Pods that already match a workload count towards its replicas, so a manifest that has been applied changes nothing.
#pragma once

#include "inspect/documents.h"
#include "inspect/priority_classes.h"
#include "inspect/snapshot.h"

namespace plimsoll {

class PodMaker {
 public:
  // Call it once the snapshot has all other objects.
  PodMaker(Snapshot& snapshot, PriorityClasses priority_classes);

  // Whether the object is a workload that nothing else controls, or a pod that no server has seen.
  static bool makes_pods(const Json& object);

  Result<> expand(const Document& document);

 private:
  using Names = std::vector<std::string>;
  struct Owned {
    int before = 0;
    std::vector<const Pod*> left;
  };

  void expand_pod(const kube::Value& pod);
  void expand_workload(const kube::Value& workload);
  Pod complete(const kube::Value& source, const Symbol& ns);
  Owned drop_outdated(const Json& workload, const PodShape& wanted);
  int keep_at_most(std::vector<const Pod*> kept, int replicas);
  void add_claims(const kube::Value& workload, const std::string& pod_name, PodShape& shape);
  void add(Pod pod, PodShape shape);

  Snapshot& snapshot_;
  PriorityClasses priority_classes_;
  // The cluster's own pods that are not terminating, by namespace and shape.
  std::map<Symbol, std::map<SharedShape, Names>> existing_;
  int added_ = 0;
};

}  // namespace plimsoll
