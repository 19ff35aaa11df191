// What decisions read of a Node. A heartbeat changes none of it.
#pragma once

#include <map>

#include "scaling/model/labels.h"
#include "scaling/model/resources.h"
#include "scaling/model/taints.h"
#include "support/time.h"

namespace plimsoll {

// Present while the cordon is ours. Its value is the version of this format.
constexpr std::string_view kCordonAnnotation = "plimsoll.io/cordoned";
constexpr std::string_view kHeldAnnotation = "plimsoll.io/held";
inline const Symbol kCordonTaint = "node.kubernetes.io/unschedulable";
constexpr std::string_view kNodeRemovalAnnotation = "plimsoll.io/removal";

// Whose removal has tainted a node, which tells us apart from another autoscaler once the node is in no group of ours.
// All is empty on a node that has only the cordon annotation, as the first release left them.
struct NodeRemoval {
  Symbol owner;  // The remover's namespace, Lease and status ConfigMap.
  Symbol group;
  Symbol instance;

  static std::optional<NodeRemoval> parse(std::string_view annotation);
  std::string str() const;
  bool operator==(const NodeRemoval&) const = default;
};

// What a Node shows to have been written by a person, or by a stranger long after the node joined.
struct LaterEdits {
  struct Label {
    Symbol key;
    bool may_recur = false;  // It was set soon after the node joined, as by a boot script, or else by a program.
    bool operator==(const Label&) const = default;
  };

  std::vector<Label> labels;
  bool taints = false;  // They are one field, so nothing tells which of them changed.

  const Label* label(const Symbol& key) const;
  bool operator==(const LaterEdits&) const = default;
};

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
  LaterEdits edits;
  std::optional<NodeRemoval> removal;
  Symbol unreadable;  // What is wrong with it. Such a node has no room.
  bool cordoned = false;
  bool held = false;  // Until its pods are nominated to it. That cordon is about to go, so it does not count as one.
  bool deleted = false;
  bool suspended = false;
  bool scale_down_disabled = false;
  bool deletion_delayed = false;
  // By its conditions; taints can still hold it back.
  bool ready = false;
  bool kubelet_ready = false;  // By the Ready condition alone.
  Time ready_changed;

  // Whoever is removing it.
  bool has_removal_taint() const { return find_taint(taints, kToBeDeletedTaint) != nullptr; }
  bool operator==(const Node&) const = default;
};

// How many volumes of each CSI driver a node can attach. A driver that is absent has no limit.
using AttachLimits = std::map<Symbol, int64_t>;

// One alternative of a required node affinity. With no requirement at all it matches nothing.
struct NodeTerm {
  Selector labels;
  std::vector<Requirement> name;

  // Such a term matches no node.
  bool is_blank() const { return labels.requirements.empty() && name.empty(); }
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
