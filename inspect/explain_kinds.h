// Kinds as people write them for kubectl, and the owners that a pod answers to.
#pragma once

#include <span>

#include "scaling/model/pod.h"

namespace plimsoll {

struct KnownKind {
  std::string_view kind;
  std::string_view short_name;  // It may be empty.
};
// Those that `explain` knows by name. Any other is looked for among the pods' controllers.
std::span<const KnownKind> explainable_kinds();

// Whether "deploy", "Deployment", "deployments.apps" or "deployments.v1.apps" means this kind.
bool names_kind(std::string_view written, std::string_view kind, std::string_view api_version);

// The pod's controller, and then the Deployment, Rollout or CronJob behind that.
//
// The latter is told from the controller's name, since its own object is not read. A pod made from a file has its
// workload's own name there, so a plain ReplicaSet or Job also answers to those kinds.
std::vector<Owner> owners_by_name(const PodShape& shape);

}  // namespace plimsoll
