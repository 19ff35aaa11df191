// What --max-evictions-per-hour still allows.
//
// A drain reserves all its evictions as it begins, so that it is never stopped halfway, and so that they are in the
// stored record before the first is made.
#pragma once

#include "scaling/down/candidates.h"

namespace plimsoll {

class EvictionLimit {
 public:
  EvictionLimit(const Record& record, const ScaleDownSettings& settings);

  int64_t left() const { return left_; }
  std::optional<UnremovableNode> why_not_yet(const Candidate& candidate) const;
  void count(const Candidate& candidate) { left_ -= cost_of(candidate); }
  // A drain that a crash has cut short has paid already, but not for pods that have come since.
  int prepaid(const Candidate& candidate) const;

 private:
  int64_t cost_of(const Candidate& candidate) const { return std::ssize(candidate.movers) - prepaid(candidate); }

  const Record& record_;
  int limit_;
  int64_t left_;
};

// Drops the tallies that are an hour old. That of a drain which is still under way stays.
void expire_eviction_tallies(const Pass& pass, Record& record);

}  // namespace plimsoll
