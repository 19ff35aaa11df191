// Judges what is promised about devices and ProvisioningRequests.
//
// In the storm the autoscaler may act on a cache that is minutes old, so room is judged generously. Once the calm has
// lasted, it is judged by what was there in the last few seconds.
#pragma once

#include <deque>

#include "test/sim/objects.h"
#include "test/sim/stage.h"

namespace plimsoll::sim {

class BatchReferee {
 public:
  explicit BatchReferee(Stage& stage) : stage_(stage) {}

  void on_write(const Call& call, const Json& before, const Json& after);
  void on_tick();

 private:
  // In pods of a job.
  struct Room {
    Time at;
    int whole = 0;     // Of the ready nodes, were they empty.
    int unbooked = 0;  // Of those that take pods, less their pods and the bookings.
  };

  void judge_status(const Json& before, const Json& after);
  void judge_promise(const Json& request);
  void judge_removal(const std::string& node);
  void judge_eviction(const Json& pod);
  void check_allocations();
  Room measure_room();
  int room_on(const Json& node);
  int booked(Duration for_at_least);
  bool is_calm() const;

  Stage& stage_;
  ApiServer& server_ = stage_.server;
  Time last_storm_;
  Time last_promise_;
  std::deque<Room> rooms_;
  std::map<std::string, Time> provisioned_;  // By request, on the servers' clock.
};

}  // namespace plimsoll::sim
