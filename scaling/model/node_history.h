// What a group's nodes have shown of themselves, as the record keeps it.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "scaling/model/devices.h"
#include "scaling/model/storage.h"

namespace plimsoll {

struct DaemonLoad {
  int64_t generation = 0;
  Resources requests;

  bool operator==(const DaemonLoad&) const = default;
};

// What a real node of a group turned out to be, without what was done to it later.
struct NodeSample {
  Labels labels;
  std::vector<Taint> taints;
  Resources capacity;
  Resources allocatable;
  std::vector<Symbol> features;
  AttachLimits attach_limits;
  std::map<ObjectKey, DaemonLoad> daemons;
  Resources other_load;  // Static pods, and per-node pods that no DaemonSet owns.
  NodeDevices devices;   // Those that drivers publish in ResourceSlices.

  // Only a new node can show whether it gets these labels, and whether it has those of the taints.
  Labels doubtful_labels;
  std::set<Symbol> doubtful_taints;
  bool provisional = false;  // The node was still starting.

  bool operator==(const NodeSample&) const = default;
};

// The last node that was watched from its start, as it was when it had finished starting.
struct Birth {
  Symbol node;
  Labels labels;
  std::vector<Taint> taints;
  // An agent may merely be stuck. So taints that older nodes were without are doubted at once, and the others that no
  // spec states are doubted in time, unless nodes still bear them out.
  std::set<Symbol> surprises;
  Time born;
  int repeats = 0;  // How many nodes before it had the same taints.
  bool is_stale = false;

  bool operator==(const Birth&) const = default;
};

// What the nodes of the current spec have shown over time.
struct NodeHistory {
  std::optional<Birth> birth;
  std::set<Symbol> shed_taints;          // Nodes were born with them, and lost them.
  std::map<Symbol, int> partial_labels;  // Doubtful ones that a node did not get, with how many nodes had them then.
  std::set<Symbol> without_devices;      // The last nodes in a row to lack the expected devices. Two at most.
  std::map<Symbol, std::set<Symbol>> without_pools;  // The same for ResourceSlices, by driver.

  bool operator==(const NodeHistory&) const = default;
};

// A node whose time to start has not run out, or has only just.
struct YoungNode {
  bool watched = false;                   // From its start.
  bool arrived = false;                   // It has finished starting, and whatever changes now is done to it later.
  std::vector<Taint> born_with;           // Those that it was seen with while it started.
  std::vector<Symbol> owed_labels;        // Older nodes have them, and it was not waited for any longer.
  std::shared_ptr<const Node> predicted;  // The group's template when it joined.
  NodeDevices predicted_devices;

  bool operator==(const YoungNode&) const = default;
};

}  // namespace plimsoll
