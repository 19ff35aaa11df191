// Judges what is done to pods that have no spare replica.
#pragma once

#include "test/sim/objects.h"
#include "test/sim/stage.h"

namespace plimsoll::sim {

class SurgeReferee {
 public:
  explicit SurgeReferee(Stage& stage) : stage_(stage) {}

  void on_send(const Call& call, const std::string& sender);
  void on_write(const Call& call, const Json& before, const Json& after);
  void on_tick();
  // Names a pod that is still detached, if there is one.
  std::string unsettled();

 private:
  Stage& stage_;
  std::map<std::string, Time> last_spared_;         // By pod: when its workload could last have done without it.
  std::map<std::string, std::string> detached_by_;  // By pod.
};

}  // namespace plimsoll::sim
