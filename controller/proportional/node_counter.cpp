#include "controller/proportional/node_counter.h"

#include "informers/decoders.h"

namespace plimsoll {

NodeCounter::NodeCounter(kube::Client& client, const std::string& node_selector, std::optional<Symbol> own_namespace,
                         const std::function<void()>& on_change)
    : node_informer_(
          client, {.resource = kube::kNodes, .label_selector = node_selector, .protobuf = true},
          Informer::Need::Required,
          table_store(nodes_, [](const kube::Value& object) { return CountedNode::of(decode_node(object)); }),
          on_change) {
  if (!own_namespace) return;
  const auto decode = [ns = *own_namespace](const kube::Value& object) {
    const Pod pod = decode_pod(object);
    return is_load(pod) ? Load{pod.node, pod.shape->ns == ns ? pod.shape->labels : Labels()} : Load();
  };
  pod_informer_.emplace(client,
                        Collection{.resource = kube::kPods, .field_selector = kUnfinishedPods, .protobuf = true},
                        Informer::Need::Optional, table_store(pods_, decode), on_change);
}

Result<> NodeCounter::check() const {
  if (!node_informer_.problem().empty()) return invalid("cannot list nodes: {}", node_informer_.problem());
  if (pod_informer_ && !pod_informer_->problem().empty())
    return invalid("cannot list pods for --exclude-own-nodes: {}", pod_informer_->problem());
  return {};
}

Census NodeCounter::count(const OwnPods* own) const {
  const bool only_loaded = own != nullptr && pod_informer_ && pod_informer_->synced();
  absl::flat_hash_set<Symbol> loaded;
  for (const auto& [key, load] : pods_) {
    if (only_loaded && !own->include(key.ns, load.labels)) loaded.insert(load.node);
  }
  Census census;
  for (const auto& [key, node] : nodes_) {
    if (!only_loaded || loaded.contains(key.name)) census.add(node);
  }
  return census;
}

}  // namespace plimsoll
