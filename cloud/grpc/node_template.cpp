#include "cloud/grpc/node_template.h"

#include <algorithm>
#include "informers/decoders.h"
#include "support/text.h"

namespace plimsoll::grpc {
namespace {

constexpr int64_t kUsualPodSlots = 110;

// Some servers state only one of the two.
void set_size(Hints& hints, const Node& node) {
  hints.capacity = node.capacity;
  hints.capacity.raise_to(node.allocatable);
  if (hints.capacity.pods() == 0) hints.capacity.set(kPodSlots, kUsualPodSlots);
  for (const auto& [name, amount] : hints.capacity.all()) {
    if (!is_valid_label_key(name.view())) throw kube::DecodeError("a resource of the template has an invalid name");
    if (const int64_t usable = node.allocatable.get(name); usable > 0) hints.reserved.set(name, amount - usable);
  }
}

void check_trait(const Symbol& key, const Symbol& value) {
  if (!is_valid_label_key(key.view()) || !is_utf8(value.view()))
    throw kube::DecodeError("a label or taint of the template has an invalid key or value");
}

}  // namespace

Hints hints_from(const kube::Value& object) {
  const Node node = decode_node(object);
  Hints hints{.default_taints = node.taints, .origins = {.others = "the server's template"}};
  // Some servers list them in the order of a Go map.
  std::ranges::sort(hints.default_taints);
  set_size(hints, node);
  Labels& labels = hints.default_labels;
  labels.set(kOsLabel, "linux");
  object.for_field("status", 3, [&](const kube::Value& status) {
    status.for_field("nodeInfo", 7, [&](const kube::Value& info) {
      if (const Symbol os = info.text_of("operatingSystem", 9); !os.empty()) labels.set(kOsLabel, os);
      if (const Symbol arch = info.text_of("architecture", 10); !arch.empty()) labels.set(kArchLabel, arch);
    });
  });
  labels.set_all(node.labels);
  labels.erase(kHostnameLabel);
  for (const auto& [key, value] : labels) check_trait(key, value);
  for (const Taint& taint : node.taints) check_trait(taint.key, taint.value);
  return hints;
}

uint64_t version_of(const Hints& hints) {
  std::string text;
  for (const auto& [name, amount] : hints.capacity.all()) text += fmt::format("{}={}\n", name, amount);
  for (const Taint& taint : hints.default_taints) text += taint.str() + "\n";
  for (const auto& [key, value] : hints.default_labels) {
    const bool may_vary = key.view().find("kubernetes.io/") != std::string_view::npos || key.view().ends_with("zone");
    if (!may_vary || key == kArchLabel || key == kOsLabel) text += fmt::format("{}={}\n", key, value);
  }
  return stable_hash(text);
}

}  // namespace plimsoll::grpc
