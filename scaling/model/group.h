// A node group as its provider reports it. Nothing here is particular to one provider.
#pragma once

#include <algorithm>

#include "scaling/model/controls.h"
#include "scaling/model/devices.h"

namespace plimsoll {

using GroupId = Symbol;

// One machine of a group, from being ordered until it is gone.
struct Instance {
  enum class Status {
    Live,
    Failed,   // For good.
    Leaving,  // Being deleted, or already taken out of the target.
  };

  Symbol id;                // The provider's own name for it.
  std::string provider_id;  // Empty until the cloud has made it.
  Symbol node_name;         // Set once the provider has seen it join.
  // All its times are on the provider's clock.
  Time created;  // Zero if the provider does not know.
  // Set by a provider that cannot tell whether it had joined before then. Its provision time runs from this.
  Time first_seen;
  // Since when it is being deleted, if it takes up a place in the target until it has gone.
  Time holds_place_since = kNever;
  Status status = Status::Live;
  std::string failure;
  bool outdated = false;         // Made from an earlier spec of the group.
  bool marked = false;           // A removal of ours has begun, and is neither carried through nor undone.
  Symbol pinned;                 // Why the provider cannot be told to remove this very machine now. Empty if it can.
  bool node_is_certain = false;  // The provider has matched the named Node itself, whatever its provider id says.
  bool node_deleted = false;     // The provider says that its Node has been deleted.
  Symbol doubt;                  // Why the provider cannot tell which Node is its own, or whether it has one.

  bool operator==(const Instance&) const = default;
};

// Where each hint came from, in words that follow "from".
struct Origins {
  std::map<Symbol, Symbol> resources;
  std::map<Symbol, Symbol> labels;
  std::map<Symbol, Symbol> taints;
  std::map<Symbol, Symbol> devices;  // By driver.
  Symbol others = "the provider";

  bool operator==(const Origins&) const = default;
};

// What the provider says a new node would be like.
struct Hints {
  Resources capacity;
  Resources reserved;  // The part of that which pods cannot have.
  Labels labels;
  Labels default_labels;  // Guesses, which even an outdated node overrules.
  std::vector<Taint> taints;
  std::vector<Taint> default_taints;  // Guesses, which a node of the current spec overrules.
  std::vector<Symbol> zones;          // Set if the provider may put a machine in any of several.
  AttachLimits attach_limits;
  NodeDevices devices;  // One pool for each driver.
  Origins origins;

  bool give_size() const { return capacity.cpu() > 0 && capacity.memory() > 0; }
  bool operator==(const Hints&) const = default;
};

// Settings that a group may override.
struct GroupOptions {
  double utilization_threshold = 0.5;
  double gpu_utilization_threshold = 0.5;
  Duration unneeded_time = 10min;
  Duration unready_time = 20min;
  Duration provision_time = 15min;
  Duration startup_time = 15min;
  bool ignore_daemon_utilization = false;

  bool operator==(const GroupOptions&) const = default;
};

// A deletion that has lasted this long may well be stuck, and is no longer waited for.
constexpr Duration kLingeringDeletion = 20s;

// The provider removed another machine than the one that was chosen, and would do so again.
struct ShrinkStop {
  Time since;
  std::string reason;  // With the way to lift it.
  bool operator==(const ShrinkStop&) const = default;
};

struct Group {
  GroupId id;
  int min_size = 0;
  int max_size = 0;
  int target = 0;
  std::vector<Instance> instances;
  GroupOptions options;

  Hints hints;
  std::string hints_problem;  // Why the hints are incomplete, if the provider knows.
  // These change when new nodes may differ from old ones. The second is absent while its source cannot be read.
  uint64_t spec_version = 0;
  std::optional<uint64_t> hints_version;

  // Why it must be left alone: paused, or misconfigured. Empty for a group in service.
  std::string set_aside;
  bool rolling_out = false;
  std::optional<double> price;  // Of one node, for an hour.
  Schedules schedules;

  // How far the provider's clock is ahead of the workload cluster's, on which plans are made.
  Duration clock_lead{};
  // It may have instances that it does not list, since the list is not what its target is held against.
  bool listing_may_lag = false;
  Symbol keeps_target;        // Why lowering the target without naming a machine might cost one. Empty if it cannot.
  Symbol other_scaler;        // Who else may be setting the target, and what to do about it. Empty if nothing is known.
  std::string cannot_shrink;  // Why it may grow and not shrink. Empty if it may do both.
  std::optional<ShrinkStop> shrink_stop;
  Time shrink_resumed;  // Stops up to this time have been lifted.

  // No cluster is larger, so a larger number is a slip. Counting those machines as on their way would stop all growth.
  static constexpr int kLargest = 100'000;
  void set_aside_if_absurd() {
    if (std::max(target, min_size) <= kLargest) return;
    set_aside = fmt::format("its {} is {}, above the limit of {}; correct it",
                            target > kLargest ? "size" : "minimum size", std::max(target, min_size), kLargest);
  }
  // Null if it is not listed.
  const Instance* find_instance(const Symbol& instance) const {
    const auto found = std::ranges::find(instances, instance, &Instance::id);
    return found != instances.end() ? &*found : nullptr;
  }
  Symbol advice_on_other_scaler() const {
    return other_scaler.empty() ? "stop whatever else is setting it" : other_scaler;
  }
  bool operator==(const Group&) const = default;
};

}  // namespace plimsoll
