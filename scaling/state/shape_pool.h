// Hands out one shared copy of each distinct pod shape, and forgets it with its last holder.
#pragma once

#include <memory>

#include "scaling/model/pod.h"

namespace plimsoll {

class ShapePool {
 public:
  ShapePool();

  SharedShape share(const PodShape& shape);
  size_t size() const;
  // Whether some shape selects other pods by this label.
  bool is_label_read(const Symbol& key) const;

 private:
  struct Entry;
  struct Index;

  // Shared with the entries, which may outlive the pool.
  std::shared_ptr<Index> index_;
};

}  // namespace plimsoll
