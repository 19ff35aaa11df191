// Why a pod does not fit a node. It is a code, and the sentence is built only if someone will read it.
#pragma once

#include <optional>
#include <string>

#include "scaling/state/node_info.h"

namespace plimsoll {

// Named and ordered as kube-scheduler's filters, so that the two can be compared.
enum class Rule {
  NodeUnschedulable,
  TaintToleration,
  NodeAffinity,
  NodePorts,
  NodeResourcesFit,
  VolumeRestrictions,
  NodeVolumeLimits,
  VolumeBinding,
  VolumeZone,
  PodTopologySpread,
  InterPodAffinity,
  DynamicResources,
  NodeDeclaredFeatures,
  Unreadable,  // Our own.
};

std::string_view name_of(Rule rule);

struct Rejection {
  Rule rule;
  // The fixed part of the sentence, with {} for the subject.
  const char* wording = "";
  // A label key, resource, claim or driver. It points into the pod's shape or the cluster.
  const Symbol* subject = nullptr;
  // Placing other pods may lift it.
  bool may_pass = false;

  Symbol subject_or_empty() const { return subject != nullptr ? *subject : Symbol(); }
};

// The key of the label or taint, or the name of the resource, claim or driver. Empty if there is none.
Symbol subject_of(const Rejection& rejection, const PodShape& shape, const NodeInfo& info);

// With the values on both sides: "needs kubernetes.io/arch=arm64, node has amd64".
std::string describe(const Rejection& rejection, const PodShape& shape, const NodeInfo& info);

}  // namespace plimsoll
