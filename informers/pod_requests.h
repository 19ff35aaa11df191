// Works out what a pod takes from a node, out of its containers, its own resources and its status.
#pragma once

#include <absl/container/inlined_vector.h>

#include "kube/message.h"
#include "scaling/model/pod.h"

namespace plimsoll {

// The server completes a Pod when it is created, but leaves a workload's template as it was written.
enum class PodSource { Pod, Template };

class PodRequests {
 public:
  // Exact, so that a sum is rounded once.
  using Amounts = absl::InlinedVector<std::pair<std::string_view, Quantity>, 3>;

  struct Container {
    std::string_view name;
    bool is_init = false;
    bool is_sidecar = false;
    bool restarts_all = false;
    Amounts requests;
    std::optional<kube::Value> resources;
    std::vector<kube::Value> ports;
  };

  // The values must outlive this object.
  void add_container(const kube::Value& container, bool is_init);
  void set_pod_resources(const kube::Value& resources) { pod_resources_ = resources; }
  void add_overhead(const kube::Value& map);
  // For a bound pod, whose resize may be under way.
  void apply_status(const kube::Value& status, bool resize_is_infeasible);

  Resources effective(PodSource source);
  std::vector<HostPort> host_ports(bool from_container_ports) const;
  bool restarts_all_containers() const;

 private:
  Amounts pod_level(PodSource source, const Amounts& from_containers) const;

  absl::InlinedVector<Container, 2> containers_;
  std::optional<kube::Value> pod_resources_;
  Amounts overhead_;
  std::optional<Amounts> pod_status_;
  bool resize_is_infeasible_ = false;
};

}  // namespace plimsoll
