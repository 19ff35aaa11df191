// The nodes that consolidation may move pods off, however full they are.
#pragma once

#include "scaling/down/candidates.h"

namespace plimsoll {

// The key under which it is remembered that this pod's workload was to leave the group.
std::string move_key(const GroupId& group, const Pod& pod);

// Sorts the node's pods into the candidate. Every rule of scale-down holds but the threshold, and no move is repeated.
bool may_consolidate(Candidate& candidate, const Pass& pass, const Record& record, int evictions_left);

// By how much a saving passes what the flags ask of a move of these nodes.
double margin_of(double saving, std::span<const Candidate> old_nodes, const ConsolidationSettings& settings);

MoveAudit begin_audit(std::string what, double saving, std::span<const Candidate> old_nodes);

// Of the nodes that only their utilization keeps, a bounded number of those that waste most and may be removed.
std::vector<Candidate> choose_busy_nodes(std::vector<Candidate> busy, const Pass& pass, const Record& record,
                                         int evictions_left);

}  // namespace plimsoll
