// What a pod shape asks of devices, with its templates, classes and selectors looked up.
#pragma once

#include "scaling/devices/allocator.h"
#include "scaling/fit/rejection.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

struct WantedClaim : ClaimWishes {
  const ResourceClaim* named = nullptr;  // Null if each pod gets a claim of its own.
  const Symbol* name = nullptr;          // Set with it.
  Symbol resource;                       // An extended one, which needs this claim on a node that has none to offer.
  std::optional<Rejection> fault;        // Why it cannot be allocated anywhere.

  bool is_needed_on(const Node& node) const { return resource.empty() || node.allocatable.get(resource) == 0; }
};

// It must not outlive any of its arguments.
class PodDevices {
 public:
  PodDevices(const PodShape& shape, const Cluster& cluster, SelectorCache& selectors);
  PodDevices(const PodDevices&) = delete;
  PodDevices& operator=(const PodDevices&) = delete;

  // Whether the shape has claims, or requests an extended resource that a class backs.
  static bool are_wanted(const PodShape& shape, const Cluster& cluster);

  // Set if a claim or template is missing, so that the scheduler would not even try the pod.
  const std::optional<Rejection>& missing() const { return missing_; }
  const std::vector<WantedClaim>& claims() const { return claims_; }
  const std::vector<Symbol>& backed_resources() const { return backed_; }
  std::span<const SelectingTaintRule> taint_rules() const { return taint_rules_; }

 private:
  void add_entry(const PodClaim& entry, const Symbol& ns);
  void add_extended(const Symbol& resource, int64_t amount, bool is_allocated);
  WantedClaim& add_claim(const ClaimSpec& spec);
  void add_taint_rules();

  const Cluster& cluster_;
  SelectorCache& selectors_;
  std::optional<Rejection> missing_;
  std::vector<WantedClaim> claims_;
  std::vector<Symbol> backed_;
  std::vector<Boxed<ClaimSpec>> made_specs_;
  std::vector<SelectingTaintRule> taint_rules_;
};

}  // namespace plimsoll
