// Fails any loop without progress.
//
// It counts once the storm is over. The load is steady then and no request is lost, so whatever is tried again has
// failed for a reason that lasts. Tries that back off soon leave a long silence; tries at a steady rate reach the
// limit.
#pragma once

#include <set>

#include "test/sim/fleet.h"

namespace plimsoll::sim {

class Progress {
 public:
  explicit Progress(Stage& stage) : stage_(stage) {}

  // Before any webhook, since a write that is altered has still been tried.
  void on_attempt(const Call& call, const Json& before, const Json& after);
  void on_resize(const std::string& group, int from, int to);
  void on_eviction(const std::string& node);
  void on_join(const Vm& vm);
  void on_removal(const Vm& vm);
  // The obstacle has gone, and with it the reason to count what it defeated.
  void forget() { tries_.clear(); }

  // As in the storm, a drain that a kill cuts short has not been in vain.
  void on_kill() { drains_.clear(); }
  Time last_try() const { return last_try_; }

 private:
  void count(const char* what, const std::string& subject);

  Stage& stage_;
  std::map<std::pair<std::string, std::string>, int> tries_;  // Since the last result.
  std::map<std::string, std::vector<Time>> drains_;           // By node: when each drain first evicted a pod.
  std::set<std::string> draining_;
  Time last_try_;
};

}  // namespace plimsoll::sim
