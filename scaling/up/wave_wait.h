// Holds back pods while the scheduler fills the last wave of nodes that was ordered for them.
//
// Until it has, nobody knows which of them will be left over. A wave is filling while any node is on its way, or while
// one of its pods fits a node and has not been put there yet.
#pragma once

#include "scaling/groups/group_states.h"

namespace plimsoll {

class WaveWait {
 public:
  WaveWait(const Pass& pass, PodRecords& pods);

  // The pod fits a node, and the scheduler should soon put it there.
  void note_fitting(const PodRecord& entry) { is_filling_ = is_filling_ || entry.waves > 0; }
  // The pod needs a new node. If it need not wait, its wave is over.
  bool must_wait(const Pod& pod);
  // How many it has been in.
  int waves_of(const Pod& pod) const;
  bool is_in_wave(const Pod& pod) const;
  // The nodes on their way are a wave for the pod. If the record does not know that, its wait begins now.
  void resume(const Pod& pod);

 private:
  const Pass& pass_;
  PodRecords& pods_;
  absl::flat_hash_set<std::string_view, absl::Hash<std::string_view>, std::equal_to<>> being_ordered_;  // By UID.
  bool is_filling_;
};

}  // namespace plimsoll
