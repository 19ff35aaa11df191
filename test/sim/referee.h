// Judges every write that the autoscaler makes, every machine that goes, and the state that is left behind.
//
// It excuses only what no autoscaler could prevent: other people's decrements and rollouts, what changed after the last
// moment at which one could have looked, and the first wrong machine of a pool that ignores marks.
#pragma once

#include <set>

#include "test/sim/fleet.h"

namespace plimsoll::sim {

struct Tally {
  int growths = 0;
  int removals = 0;
  int withdrawals = 0;
  int evictions = 0;
  int give_backs = 0;
  int kills = 0;
  int replacements = 0;
  int pending_seconds = 0;  // Summed over pods.
};

class Referee {
 public:
  Referee(Stage& stage, Fleet& fleet) : stage_(stage), fleet_(fleet) {}

  Tally tally;
  uint64_t transcript_hash = 0;  // Of every write and its time.

  void on_send(const Call& call, const std::string& sender);
  void on_write(const Call& call, const Json& before, const Json& after);
  void on_cloud_resize(const Call& call, const std::string& group, int from, int to);
  void on_detach(const Call& call, const Vm& vm, int size_after);
  void on_surplus(const Vm& vm);
  void on_tick();

  // What other people do.
  void note_foreign_decrement(const std::string& group, int by) {
    ledgers_[group].foreign_decrements += by;
    ledgers_[group].foreign_lowered = stage_.now();
  }
  void note_foreign_cordon(const std::string& node) { foreign_cordons_.insert(node); }

  // What is still wrong once the faults have stopped. Empty when the cluster has settled.
  std::string unsettled();

 private:
  struct Mark {
    std::string group;
    int generation = 0;
    Time sent;
  };

  struct Ledger {
    // These four explain deletions, and are cleared whenever the group has come to rest.
    int foreign_decrements = 0;
    int own_decrements = 0;
    bool rolled_out = false;
    Time lowered;  // When the autoscaler sent its latest decrement.

    Time foreign_lowered;
    int wrong_machines = 0;
    std::string passed_over;  // The marked machine in whose place the last of those went, until its mark is lifted.
    Time unfilled_since = kNever;
    Time last_long_unfilled;
  };

  void transcribe(const Call& call);
  void judge_bounds(const std::string& group, int from, int to);
  void judge_scale(const Call& call, const Json& before, int to);
  void judge_victim(const Vm& vm, Time chosen);
  void judge_withdrawal(const Call& call, const std::string& group, int from, int to);
  void judge_node_write(const Call& call, const Json& before, const Json& after);
  void judge_wrong_machine(const Vm& vm, Ledger& ledger);
  void follow_passed_over(Ledger& ledger);
  void watch_for_partition();
  std::string running_pod_on(const Vm& vm, Time chosen = kNever);
  std::string unsettled(const Vm& vm);

  Stage& stage_;
  Fleet& fleet_;
  ApiServer& server_ = stage_.server;
  std::map<std::string, Mark> marks_;  // By machine.
  std::set<std::string> paid_for_;     // Tainted nodes for which a target has fallen.
  std::map<std::string, Ledger> ledgers_;
  std::set<std::string> foreign_cordons_;
  Time mass_unready_since_ = kNever;
};

}  // namespace plimsoll::sim
