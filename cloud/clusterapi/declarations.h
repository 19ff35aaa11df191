// Objects that other controllers turn into groups: a Cluster's topology, and OpenShift's MachineAutoscaler.
#pragma once

#include "cloud/clusterapi/settings.h"
#include "kube/message.h"

namespace plimsoll::clusterapi {

// A MachineSet, MachineDeployment or MachinePool in a what-if.
struct ScalableInFiles {
  Json before;  // Null if it is new, or if that is not known.
  Json after;
  bool is_in_files = false;
  bool is_declared = false;  // By a manifest, as opposed to a dump.
};

// Of one namespace, by kind and name.
using ScalablesInFiles = std::map<std::pair<std::string, std::string>, ScalableInFiles>;

// Throws kube::DecodeError for a worker that the server would refuse.
void check_topology(const kube::Value& cluster);

// Makes or edits an object for each worker in the topology, as its controller would. Either of the Cluster as it was
// and its ClusterClass may be null.
void apply_topology(const Json& cluster, const Json& cluster_before, const Json& cluster_class,
                    ScalablesInFiles& scalables);

// Writes the bounds on its target. False if there is no such target.
bool try_apply_machine_autoscaler(const Json& autoscaler, const Settings& settings, ScalablesInFiles& scalables);

}  // namespace plimsoll::clusterapi
