// The drop-in mode's cache. It keeps a few bytes for each node, and reads pods only to leave out own nodes.
#pragma once

#include "informers/informer.h"
#include "scaling/proportional/census.h"

namespace plimsoll {

class NodeCounter {
 public:
  // The server applies the selector. `own_namespace` is that of the targets, if pods are to be read.
  NodeCounter(kube::Client& client, const std::string& node_selector, std::optional<Symbol> own_namespace,
              const std::function<void()>& on_change);

  bool settled() const { return node_informer_.settled() && (!pod_informer_ || pod_informer_->settled()); }
  // Fails while the nodes, or the pods if they are wanted, cannot be watched. The counts may then be wrong.
  Result<> check() const;
  // If pods cannot be read, every node counts.
  Census count(const OwnPods* own) const;

 private:
  struct Load {
    Symbol node;    // Empty for a pod that is not load.
    Labels labels;  // Kept only in the targets' namespace.
    bool operator==(const Load&) const = default;
  };

  Table<CountedNode> nodes_;
  Table<Load> pods_;
  Informer node_informer_;
  std::optional<Informer> pod_informer_;
};

}  // namespace plimsoll
