#include "informers/later_edits.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll {
namespace {

// Whatever sets a node up has done so by then.
constexpr Duration kSetUpTime = 10min;

// A writer is named after its program, unless it gives a name. These can only change a node that exists.
constexpr auto kEditors = std::to_array<std::string_view>(
    {"kubectl-label", "kubectl-taint", "kubectl-edit", "kubectl-patch", "k9s", "Mozilla", "node-fetch"});

// Parts of the names of those that write to every node in the ordinary run of things, such as when it turns unready.
constexpr auto kRoutineWriters =
    std::to_array<std::string_view>({"kubelet", "controller-manager", "capi-", "cloud-", "k3s", "rke2",
                                     "machine-config", "machineconfig", "nodelink", "autoscaler", "plimsoll"});

// These keep their labels up to date on every node. Cluster API's controllers are called "manager".
constexpr auto kLabellingAgents = std::to_array<std::string_view>(
    {"manager", "nfd", "feature", "gpu", "labeler", "labeller", "csi", "calico", "cilium", "virt-handler"});

void read_managed_fields(LaterEdits& edits, const kube::Value& entry, Time created) {
  const std::string_view writer = entry.text_of("manager", 1);
  Time written = kNever;
  entry.for_field("time", 4, [&](const kube::Value& time) { written = time.time().value_or(kNever); });
  const bool is_late = written > created + kSetUpTime;
  const bool by_hand = std::ranges::count(kEditors, writer) > 0 || (writer.starts_with("kubectl") && written > created);
  const auto in_its_name = [&](std::string_view part) { return writer.find(part) != std::string_view::npos; };
  if (!by_hand && (!is_late || !entry.text_of("subresource", 8).empty())) return;
  if (!by_hand && std::ranges::any_of(kRoutineWriters, in_its_name)) return;

  const Json fields = managed_fields_of(entry);
  if (!fields["f:spec"]["f:taints"].is_null()) edits.taints = true;
  if (!by_hand && std::ranges::any_of(kLabellingAgents, in_its_name)) return;
  for (const auto& member : fields["f:metadata"]["f:labels"].members()) {
    if (std::string_view key = member.first; remove_prefix(key, "f:"))
      edits.labels.push_back({key, !is_late || !by_hand});
  }
}

void read_time_added(LaterEdits& edits, const kube::Value& taint, Time created) {
  taint.for_field("timeAdded", 4, [&](const kube::Value& time) {
    const bool is_kubernetes_own = taint.text_of("key", 1).starts_with("node.kubernetes.io/");
    if (!is_kubernetes_own && time.time().value_or(created) > created + kSetUpTime) edits.taints = true;
  });
}

}  // namespace

// Protobuf carries them as JSON text.
Json managed_fields_of(const kube::Value& entry) {
  Json fields;
  entry.for_field("fieldsV1", 7, [&](const kube::Value& value) {
    fields = value.is_json() ? value.json() : Json::parse(value.text_of("", 1)).value_or(Json());
  });
  return fields;
}

LaterEdits read_later_edits(const kube::Value& node, Time created) {
  LaterEdits edits;
  node.for_field("metadata", 1, [&](const kube::Value& metadata) {
    metadata.for_field("managedFields", 17,
                       [&](const kube::Value& entry) { read_managed_fields(edits, entry, created); });
  });
  node.for_field("spec", 2, [&](const kube::Value& spec) {
    spec.for_field("taints", 5, [&](const kube::Value& taint) { read_time_added(edits, taint, created); });
  });
  return edits;
}

}  // namespace plimsoll
