// The promises of --steer-pods. That no node stays held is among those of the main referee.
#pragma once

#include "test/sim/objects.h"
#include "test/sim/stage.h"

namespace plimsoll::sim {

class SteeringReferee {
 public:
  explicit SteeringReferee(Stage& stage) : stage_(stage) {}

  void on_write(const Call& call, const Json& before, const Json& after);
  void on_tick();

 private:
  Stage& stage_;
  std::map<std::string, std::string> hints_;  // The node of each pod that has one and is not bound yet.
};

}  // namespace plimsoll::sim
