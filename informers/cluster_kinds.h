// The kinds of object that a Cluster is made of, each with the store that puts it there.
#pragma once

#include "informers/informer.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

struct ClusterKind {
  enum class Use {
    Always,
    // Older and hand-written roles lack some of these. A pod that needs what cannot be read fits nowhere.
    IfReadable,
    ForDraining,  // Disruption budgets, and the controllers that own pods.
    ForSurges,    // What tells whether a pod can have a twin, once the flag or some pod asks for that.
    ForDevices,   // Resource claims and their templates, once the cluster shows a sign of them.
    // The same, but for the version, which differs between releases and is asked of the server.
    ForDevicesInAnyVersion,
  };

  std::string_view kind;
  kube::Resource resource;
  Use use;
  Store store;
};

std::vector<ClusterKind> cluster_kinds(Cluster& cluster);

}  // namespace plimsoll
