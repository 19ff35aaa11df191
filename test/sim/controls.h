// An operator who pauses and resumes during the storm, and has set windows and a limit; and the judge of those.
#pragma once

#include <deque>
#include <set>

#include "scaling/settings.h"
#include "test/sim/fleet.h"

namespace plimsoll::sim {

class Controls {
 public:
  explicit Controls(Stage& stage) : stage_(stage) {}

  void start();
  // What the flags would say.
  void apply(ScalingSettings& settings) const;
  bool limits_evictions() const { return most_evictions_ > 0; }

  void on_frame(const Call& call, const std::string& frame, const std::string& receiver);
  void on_send(const Call& call, const std::string& sender);
  void on_eviction();

 private:
  struct Stored {
    bool stops_shrinking = true;
    std::string group;
    Time since;
    Time until;
    std::set<std::string> seen_by;
  };

  void pause();
  void store(const std::string& pauses);
  bool is_draining();

  Stage& stage_;
  Timeline& timeline_ = stage_.timeline;
  Time window_opens_ = kNever;
  Time minimum_begins_ = kNever;
  int most_evictions_ = 0;
  std::optional<Stored> stored_;
  std::deque<Time> evictions_;  // In the last hour.
};

}  // namespace plimsoll::sim
