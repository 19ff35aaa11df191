// A pod needs a node that can reach its allocated claims, and has devices for all the others together.
//
// An extended resource that a device class backs is one more claim, on a node that does not offer the resource itself.
#pragma once

#include <span>

#include "scaling/fit/rejection.h"
#include "scaling/state/simulation.h"

namespace plimsoll {

class DynamicResourcesRule {
 public:
  DynamicResourcesRule(const PodShape& shape, Simulation& simulation);

  bool applies() const { return solver_ != nullptr; }
  // The extended resources that a node need not offer.
  std::span<const Symbol> backed_resources() const { return backed_; }
  // What to add to the pod's extended resources for the fewest devices that it takes of a node's own. May be negative.
  int64_t extra_devices() const { return extra_devices_; }

  // The rest are only for a pod that the rule applies to.
  std::optional<Rejection> check_anywhere() const;
  std::optional<Rejection> check(const NodeInfo& info) const;
  // For a template that check() rejects, with the values on both sides. The subject lasts until the next call.
  Rejection in_detail(const Rejection& rejection, const NodeInfo& node_template) const;
  // What the pod would take of the node's own devices, as device_load() counts.
  Resources load_on(const NodeInfo& info, bool with_named_claims) const;
  void allocate(const NodeInfo& info) const;

 private:
  class Solver;

  std::shared_ptr<Solver> solver_;
  std::span<const Symbol> backed_;
  int64_t extra_devices_ = 0;
};

}  // namespace plimsoll
