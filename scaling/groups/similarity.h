// Which groups are so alike that nodes should be spread evenly among them. Their templates are compared: the sizes
// within the flags' ratios, the devices, and the labels apart from a few, such as the zone.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "scaling/groups/group_states.h"
#include "scaling/settings.h"

namespace plimsoll {

class Similarity {
 public:
  Similarity(const GroupStates& states, const BalanceSettings& settings);

  bool operator()(const GroupState& a, const GroupState& b) const;
  // Groups of one kind are similar to the same groups. Kinds are numbered from 0.
  size_t kind_of(const GroupState& group) const { return traits_of(group).kind; }

 private:
  // Equal labels have equal numbers.
  struct Traits {
    size_t kind = 0;
    size_t labels = 0;  // 0 for a group that is like no other.
    size_t hinted_labels = 0;
    bool has_sample = false;
    bool has_hints = false;
  };

  const Traits& traits_of(const GroupState& group) const { return traits_[static_cast<size_t>(&group - first_)]; }
  bool have_similar_sizes(const GroupState& a, const GroupState& b, bool by_hints) const;

  const GroupState* first_;
  const BalanceSettings& settings_;
  std::vector<Traits> traits_;  // Empty unless balancing is on.
  size_t kinds_ = 0;
  mutable absl::flat_hash_map<std::pair<size_t, size_t>, bool> by_kinds_;
};

}  // namespace plimsoll
