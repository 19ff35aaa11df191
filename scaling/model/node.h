// What decisions read of a Node. A heartbeat changes none of it.
#pragma once

#include <map>

#include "scaling/model/labels.h"
#include "scaling/model/resources.h"
#include "scaling/model/taints.h"
#include "support/time.h"

namespace plimsoll {

struct Node {
  Symbol name;
  std::string uid;
  std::string provider_id;
  Time created;
  Labels labels;
  std::vector<Taint> taints;
  Resources capacity;
  Resources allocatable;
  std::vector<Symbol> features;
  bool cordoned = false;
  bool deleted = false;
  bool suspended = false;
  bool scale_down_disabled = false;
  bool deletion_delayed = false;
  // By its conditions; taints can still hold it back.
  bool ready = false;
  bool kubelet_ready = false;  // By the Ready condition alone.
  Time ready_changed;

  bool operator==(const Node&) const = default;
};

// How many volumes of each CSI driver a node can attach. A driver that is absent has no limit.
using AttachLimits = std::map<Symbol, int64_t>;

// One alternative of a required node affinity. With no requirement at all it matches nothing.
struct NodeTerm {
  Selector labels;
  std::vector<Requirement> name;

  auto operator<=>(const NodeTerm&) const = default;
};

// Absent, it matches every node; present and empty, none.
using NodeTerms = std::optional<std::vector<NodeTerm>>;

// With a null name, requirements on the name are ignored, as they are for volumes.
bool matches(const NodeTerms& terms, const Labels& labels, const Symbol* name);

// A pod's node selector and required node affinity together.
struct NodeChoice {
  Selector selector;
  NodeTerms affinity;

  bool allows(const Node& node) const {
    return selector.matches(node.labels) && matches(affinity, node.labels, &node.name);
  }
  auto operator<=>(const NodeChoice&) const = default;
};

}  // namespace plimsoll
