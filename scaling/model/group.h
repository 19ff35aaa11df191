// A node group as its provider reports it. Nothing here is particular to one provider.
#pragma once

#include "scaling/model/node.h"

namespace plimsoll {

using GroupId = Symbol;

// One machine of a group, from being ordered until it is gone.
struct Instance {
  enum class Phase {
    Live,
    Failed,   // For good.
    Leaving,  // Being deleted, or already taken out of the target.
  };

  Symbol id;                // The provider's own name for it.
  std::string provider_id;  // Empty until the cloud has made it.
  Symbol node_name;         // Set once the provider has seen it join.
  Time created;
  Phase phase = Phase::Live;
  std::string failure;
  bool outdated = false;  // Made from an earlier spec of the group.
  bool marked = false;    // A removal of ours has begun, and is neither carried through nor undone.
  Symbol pinned;          // Why the provider cannot be told to remove this very machine now. Empty if it can.

  bool operator==(const Instance&) const = default;
};

// Where each hint came from, in words that follow "from".
struct Origins {
  std::map<Symbol, Symbol> resources;
  std::map<Symbol, Symbol> labels;
  std::map<Symbol, Symbol> taints;
  Symbol others = "the provider";

  bool operator==(const Origins&) const = default;
};

// What the provider says a new node would be like.
struct Hints {
  Resources capacity;
  Labels labels;
  Labels default_labels;  // Guesses, which even an outdated node overrules.
  std::vector<Taint> taints;
  AttachLimits attach_limits;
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

  bool operator==(const Group&) const = default;
};

}  // namespace plimsoll
