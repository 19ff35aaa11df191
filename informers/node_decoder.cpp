// Nodes and CSINodes.
#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "informers/later_edits.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

struct NodeDraft {
  Node node;
  bool impaired = false;
};

void read_condition(NodeDraft& draft, const Value& condition) {
  const std::string_view type = condition.text_of("type", 1);
  const bool holds = condition.text_of("status", 2) == "True";
  if (type == "DiskPressure" || type == "NetworkUnavailable") draft.impaired = draft.impaired || holds;
  if (type == "Suspended") draft.node.suspended = holds;
  if (type != "Ready") return;
  draft.node.kubelet_ready = holds;
  condition.for_field("lastTransitionTime", 4,
                      [&](const Value& time) { draft.node.ready_changed = time.time().value_or(Time()); });
}

constexpr Field<Node> kSpec[] = {
    {"providerID", 3, [](Node& n, const Value& v) { n.provider_id = v.text(); }},
    {"unschedulable", 4, [](Node& n, const Value& v) { n.cordoned = v.flag(); }},
    {"taints", 5, [](Node& n, const Value& v) { n.taints.push_back(read_taint(v)); }},
};

constexpr Field<NodeDraft> kStatus[] = {
    {"capacity", 1, [](NodeDraft& d, const Value& v) { add_resources(d.node.capacity, v); }},
    {"allocatable", 2, [](NodeDraft& d, const Value& v) { add_resources(d.node.allocatable, v); }},
    {"conditions", 4, read_condition},
    {"declaredFeatures", 14, [](NodeDraft& d, const Value& v) { d.node.features.emplace_back(v.text()); }},
};

constexpr Field<NodeDraft> kNode[] = {
    {"spec", 2, [](NodeDraft& d, const Value& v) { v.read_into(d.node, kSpec); }},
    {"status", 3, [](NodeDraft& d, const Value& v) { v.read_into(d, kStatus); }},
};

}  // namespace

Node decode_node(const Value& object) {
  Metadata metadata = read_metadata(object);
  NodeDraft draft = object.read(kNode);
  Node& node = draft.node;
  node.name = metadata.name;
  node.uid = metadata.uid;
  node.created = metadata.created;
  node.deleted = metadata.deleted != kNever;
  node.scale_down_disabled = metadata.annotation("cluster-autoscaler.kubernetes.io/scale-down-disabled") == "true";
  for (const auto& [key, value] : metadata.annotations) {
    if (key.starts_with("delay-deletion.cluster-autoscaler.kubernetes.io/")) node.deletion_delayed = true;
  }
  if (const auto removal = metadata.annotation(kNodeRemovalAnnotation)) node.removal = NodeRemoval::parse(*removal);
  if (!node.removal && metadata.annotation(kCordonAnnotation)) node.removal.emplace();
  node.held = metadata.annotation(kHeldAnnotation).has_value();
  if (node.held) {
    node.cordoned = false;
    std::erase_if(node.taints, [](const Taint& taint) { return taint.key == kCordonTaint; });
  }
  node.labels = std::move(metadata.labels);
  node.edits = read_later_edits(object, node.created);
  node.ready = node.kubelet_ready && !draft.impaired;
  return std::move(node);
}

Node unreadable_node(const Value& object, std::string_view fault) {
  const Metadata metadata = read_metadata(object);
  Node node = read_spec(object, kSpec);
  node.name = metadata.name;
  node.uid = metadata.uid;
  node.created = metadata.created;
  node.labels = metadata.labels;
  node.held = metadata.annotation(kHeldAnnotation).has_value();
  node.unreadable = fault;
  return node;
}

Node decode_any_node(const Value& object) {
  const Result<Node> node = kube::decode_safely([&] { return decode_node(object); });
  return node ? *node : unreadable_node(object, node.error().message);
}

AttachLimits decode_csi_node(const Value& object) {
  AttachLimits limits;
  object.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("drivers", 1, [&](const Value& driver) {
      driver.for_field("allocatable", 4, [&](const Value& allocatable) {
        allocatable.for_field("count", 1,
                              [&](const Value& count) { limits[driver.text_of("name", 1)] = count.integer(); });
      });
    });
  });
  return limits;
}

}  // namespace plimsoll
