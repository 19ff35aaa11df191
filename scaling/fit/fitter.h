// Predicts kube-scheduler's filters for one pod shape: prepared once, then asked cheaply about each node.
//
// Its answers follow the simulation as pods and nodes come and go. It must not outlive the simulation or the shape.
#pragma once

#include "scaling/fit/dynamic_resources.h"
#include "scaling/fit/pod_affinity.h"
#include "scaling/fit/room_index.h"
#include "scaling/fit/topology_spread.h"
#include "scaling/fit/volume_binding.h"
#include "scaling/fit/volume_limits.h"
#include "scaling/fit/volume_restrictions.h"
#include "scaling/fit/volume_zone.h"

namespace plimsoll {

class Fitter {
 public:
  Fitter(const PodShape& shape, Simulation& simulation);

  const PodShape& shape() const { return shape_; }
  const DynamicResourcesRule& devices() const { return devices_; }
  // No node with less room can take the pod.
  Room need() const { return Room::needed_by(shape_, devices_.extra_devices()); }

  // Set when no node, old or new, can take the pod.
  std::optional<Rejection> check_anywhere() const;
  // The first filter that rejects the node, in the scheduler's order, except that the rules of check_neighbours() come
  // last. The subject of a template's rejection lasts only until the next check.
  std::optional<Rejection> check(const NodeInfo& info) const;
  // Agrees with check() on whether the pod fits, but tries the likeliest rejection first.
  std::optional<Rejection> check_quickly(const NodeInfo& info) const;
  // Leaves out the rules that look at other nodes, so it also suits a template that is not in the cluster.
  std::optional<Rejection> check_alone(const NodeInfo& info) const;
  // The rules that check_alone() leaves out.
  std::optional<Rejection> check_neighbours(const NodeInfo& info) const;

  bool fits_nowhere() const { return check_anywhere().has_value(); }
  bool fits_alone(const NodeInfo& info) const { return !check_alone(info); }
  bool fits_with_neighbours(const NodeInfo& info) const { return !check_neighbours(info); }

  // Whether placing other pods can make room for this one.
  bool depends_on_others() const { return !shape_.spread.empty() || !shape_.affinity.empty(); }
  bool opens_domain(const Node& node) const { return spread_.opens_domain(node); }

  // Each node that can take the pod has one of the values of each of these.
  std::vector<const Requirement*> needed_labels() const;
  const PodAffinityRule::Term* shunned_on_host() const { return pod_affinity_.shunned_on_host(); }

  void place(const Pod& pod, const NodeInfo& info) const;

 private:
  const PodShape& shape_;
  Simulation& simulation_;
  VolumeRestrictionsRule volume_restrictions_;
  VolumeLimitsRule volume_limits_;
  VolumeBindingRule volume_binding_;
  VolumeZoneRule volume_zone_;
  TopologySpreadRule spread_;
  PodAffinityRule pod_affinity_;
  DynamicResourcesRule devices_;
};

}  // namespace plimsoll
