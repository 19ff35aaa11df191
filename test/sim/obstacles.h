// Whatever keeps undoing or blocking the autoscaler's work, for a while or for long.
#pragma once

#include "test/sim/fleet.h"

namespace plimsoll::sim {

enum class Obstacle { StripsMark, HoldsReplicas, StripsTaint, PutsBack, OutOfStock, Paused };

class Obstacles {
 public:
  Obstacles(Stage& stage, Fleet& fleet) : stage_(stage), fleet_(fleet) {}

  // One that this world can have.
  Obstacle pick();
  // An empty group stands for all. The number lifts it again.
  int raise(Obstacle obstacle, const std::string& group);
  void lift(int id);
  bool stands(Obstacle obstacle, const std::string& group) const;

  // The mutating webhooks. Says whether it altered the write.
  bool admit(const Call& call, const Json& before, Json& after);
  void on_resize(const std::string& group, int from, int to);

 private:
  void set_pauses();
  bool strip_mark(const Json& before, Json& after) const;
  bool strip_taints(const Json& before, Json& after) const;

  Stage& stage_;
  Fleet& fleet_;
  // Then only the reply to the real write can show what happened.
  const bool spares_dry_runs_ = stage_.timeline.chance(0.6);
  // It also strips the autoscaler's own annotation, and its soft taint.
  const bool thorough_ = stage_.timeline.chance(0.5);
  std::map<int, std::pair<Obstacle, std::string>> standing_;
  int serial_ = 0;
};

}  // namespace plimsoll::sim
