// ProvisioningRequests, CapacityBuffers, CapacityQuotas and pod groups in the files. Like the daemon, a what-if reads
// the first three only under their flags.
#pragma once

#include "informers/batch_kinds.h"
#include "inspect/snapshot.h"

namespace plimsoll {

class BatchObjects {
 public:
  BatchObjects(Snapshot& snapshot, kube::Overlay& objects) : snapshot_(snapshot), objects_(objects) {}

  // False for any other kind. Throws kube::DecodeError.
  bool try_put(const kube::Value& object, const kube::Kind& kind);
  // Sizes the buffers, once all other objects are known.
  void finish();

 private:
  const BatchKind& kind_for(BatchKind::Role role) const;
  void read_sources_of(const ObjectKey& key, const CapacityBuffer& buffer);

  Snapshot& snapshot_;
  kube::Overlay& objects_;
  BatchSources sources_;
  std::vector<BatchKind> kinds_ = batch_kinds(snapshot_.cluster.batch, sources_);
};

}  // namespace plimsoll
