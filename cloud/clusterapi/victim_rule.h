// Which Machine would go if a group's replicas were lowered.
//
// The machine controller removes its surplus: Machines that are being deleted first, then marked ones, then unhealthy
// ones, then any. It may do so at any moment, and takes whichever marked Machine it likes. So a removal needs a group
// that has no surplus, no other mark, and no Machine that ranks level with a marked one.
#pragma once

#include <vector>

#include "cloud/clusterapi/inventory.h"
#include "scaling/model/deadline.h"

namespace plimsoll::clusterapi {

class VictimRule {
 public:
  // The time is on the management cluster's clock.
  VictimRule(const Roster& roster, bool rolling_out, Deadline& deadline);

  // Why that Machine, once marked, is not certain to be the only one to go: Unsettled if a moment's wait may mend it.
  Result<> check(const Machine& victim) const;
  // Why lowering the replicas with no mark might cost a Machine that has a node. Empty if it cannot.
  const Symbol& keeps_target() const { return keeps_target_; }

 private:
  void judge_size(const Roster& roster, Deadline& deadline);

  bool ties_go_by_name_;
  Symbol keeps_target_;
  Result<> for_all_;
  std::vector<const Machine*> marked_;
  std::vector<const Machine*> level_;
};

}  // namespace plimsoll::clusterapi
