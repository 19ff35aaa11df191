// Follows pods from one pass to the next. It holds back those that wait for a wave of nodes to fill, and those that
// keep not landing on the nodes bought for them, for a reason that the simulator cannot see.
#pragma once

#include "scaling/fit/fitter.h"
#include "scaling/groups/failures.h"

namespace plimsoll {

class Landings {
 public:
  static constexpr const char* kAwaitingWave =
      "nodes are bought in waves, and it waits until the scheduler has filled the last one (--max-wave-wait)";

  // Forgets pods that no longer wait.
  Landings(Record& record, const Cluster& cluster, const GroupStates& states, const BackOffSettings& settings,
           Deadline& deadline);

  // Returns whether it has fitted one for longer than the scheduler should need.
  bool note_fits_existing_node(const Pod& pod);
  // The pod needs a new node. Returns why none may be bought for it now, or nothing.
  std::optional<std::string> hold(const Pod& pod, const Fitter& fitter);
  void note_purchase(const Pod& pod, const GroupState& group, int slot);

  bool may_await_wave(const Pod& pod) const;
  void note_wave(const Pod& pod, Time until);

 private:
  bool is_backing_off(const GroupId& group) const;
  bool missed(const Pod& pod, const PodRecord& entry, const Fitter& fitter) const;

  std::map<std::string, PodRecord>& pods_;
  const BackOffSettings& settings_;
  Deadline& deadline_;
  bool wave_is_filling_ = false;
  struct Known {
    const GroupState* group;
    Time newest_instance;
    Time newest_ready;
  };
  absl::flat_hash_map<GroupId, Known> groups_;
};

}  // namespace plimsoll
