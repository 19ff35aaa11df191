// Finds the candidates that can all be emptied together, by simulating their drains in a few orders.
//
// Removals under way come first, and so do pending pods and the room that scale-up has promised. Past the bound on work
// the remaining candidates stay, and the next pass judges them first.
#pragma once

#include "scaling/batch/placeholders.h"
#include "scaling/down/pacing.h"
#include "scaling/model/limits.h"

namespace plimsoll {

struct NodesToDrain {
  const NodesToRetire& retiring;
  const HeldRoom& held;
  // Without the nodes that are going.
  ClusterTotals totals;
  std::map<const GroupState*, int> sizes;

  std::vector<Candidate> candidates;  // Those to take first come first.
  std::vector<Candidate> under_way;
  std::vector<const NodeInfo*> emptying;  // By us or by anyone else.
};

struct DrainVerdicts {
  std::vector<std::pair<const Candidate*, std::optional<UnremovableNode>>> candidates;  // With why each stays.
  std::vector<std::pair<const Candidate*, UnremovableNode>> called_off;                 // Of those under way.
  size_t put_off = 0;
};

DrainVerdicts try_drains(const Pass& pass, const Record& record, const Pacing& pacing, const NodesToDrain& nodes);

}  // namespace plimsoll
