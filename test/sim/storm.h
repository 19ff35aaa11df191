// The changes of load, and the troubles that strike at random, for as long as the weather is stormy.
#pragma once

#include "test/sim/jobs.h"
#include "test/sim/node_changes.h"
#include "test/sim/obstacles.h"
#include "test/sim/referee.h"
#include "test/sim/workloads.h"

namespace plimsoll::sim {

class Storm {
 public:
  struct Wiring {
    Stage& stage;
    Fleet& fleet;
    Workloads& workloads;
    Jobs& jobs;
    Obstacles& obstacles;
    NodeChanges& node_changes;
    Referee& referee;
    std::function<void()> terminate_process;
  };

  Storm(uint64_t seed, Wiring wiring) : wiring_(std::move(wiring)), load_dice_(~seed), batch_dice_(seed << 32U) {}

  void start();

 private:
  void disturb();
  void change_load();
  void change_batch_load();
  void change_lone_load();
  void trouble_the_cluster(int roll);
  void trouble_a_group(int roll, const std::string& group);
  void cordon_as_administrator(const std::string& node);
  void partition();
  std::string any(const std::string& resource);

  Wiring wiring_;
  Stage& stage_ = wiring_.stage;
  Timeline& timeline_ = stage_.timeline;
  ApiServer& server_ = stage_.server;
  Fleet& fleet_ = wiring_.fleet;
  Timeline load_dice_;  // Apart, so that a seed has the same load whatever the autoscaler does.
  Timeline batch_dice_;
};

}  // namespace plimsoll::sim
