// What a pass is told, and what its phases share.
#pragma once

#include "scaling/model/deadline.h"
#include "scaling/plan/plan.h"
#include "scaling/settings.h"
#include "scaling/state/cluster.h"
#include "scaling/up/priorities.h"

namespace plimsoll {

enum class PassPhase { Observe, ScaleUp, ScaleDown };

// The daemon's bound, for each try at scale-up, for scale-down and for consolidation. It takes a few seconds.
constexpr int64_t kMostWorkInAPass = 100'000'000;

// Asks for more than the daemon needs. With neither member it is about the groups alone.
struct Question {
  const Pod* pod = nullptr;  // It gets a verdict even if it is not waiting, and one from each group.
  const NodeInfo* node = nullptr;
};

// Whatever can change from one pass to the next, beside the cluster and the record.
struct PassInputs {
  Time now;  // On the API server's clock.
  std::span<const Group> groups;
  std::vector<const Resize*> resizing;  // Those under way, which count as made. Oldest first.
  std::set<Symbol> removing;            // The instances that this process is at work on.
  Priorities priorities;
  Pauses pauses;
  bool caches_live = true;  // Nothing is removed on the word of a cache that may be stale.
  bool judges_nodes = true;
  bool steers = false;           // --steer-pods is set, and the account is not known to lack the permission.
  bool explains_orders = false;  // By the groups that they pass over.
  int64_t most_work = WorkMeter::kUnlimited;
  Backlog backlog;    // From the last plan.
  uint64_t seed = 0;  // For the random expander.
  std::optional<Question> question;
  std::function<void(PassPhase)> on_phase_end = [](PassPhase /*phase*/) {};
};

struct GroupStates;

// Only the backlog outlasts the pass: a simulation leaves the cluster as it was.
struct Pass {
  Cluster& cluster;
  const GroupStates& states;
  const PassInputs& inputs;
  const ScalingSettings& settings;
  Deadline& deadline;
  Backlog& backlog;  // For the next pass.
};

}  // namespace plimsoll
