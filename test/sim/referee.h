// Judges every write that the autoscaler makes, and the state that it leaves behind.
#pragma once

#include <set>

#include "test/sim/objects.h"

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
  Referee(Timeline& timeline, ApiServer& server) : timeline_(timeline), server_(server) {}

  std::vector<std::string> violations;
  Tally tally;
  uint64_t transcript_hash = 0;  // Of every write and its time.

  void on_send(const Call& call, const std::string& sender);
  void on_write(const Call& call, const Json& before, const Json& after);
  void on_surplus(const Json& machine);
  void on_tick();

  // What other people do.
  void note_foreign_decrement(const std::string& group) { ++foreign_decrements_[group]; }
  void note_foreign_cordon(const std::string& node) { foreign_cordons_.insert(node); }

  // What is still wrong once the faults have stopped. Empty when the cluster has settled.
  std::string unsettled();

 private:
  void judge_resize(const Json& before, int to);
  bool withdrawal_expected(const std::string& group);
  std::string running_pod_on(const std::string& node);
  template <typename... Args>
  void violation(fmt::format_string<Args...> format, Args&&... args) {
    violations.push_back(
        fmt::format("{} {}", format_time(timeline_.now()), fmt::format(format, std::forward<Args>(args)...)));
  }

  Timeline& timeline_;
  ApiServer& server_;
  std::map<std::string, std::pair<std::string, int>> marks_;  // By machine: its group, and the generation in its mark.
  std::set<std::string> paid_for_;                            // Tainted nodes for which a target has fallen.
  std::map<std::string, int> foreign_decrements_;
  std::set<std::string> foreign_cordons_;
  std::map<std::string, Time> unfilled_since_;
  std::map<std::string, Time> last_long_unfilled_;
  Time mass_unready_since_ = kNever;
};

}  // namespace plimsoll::sim
