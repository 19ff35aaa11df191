// Plans one scale-down pass. It reads only its arguments, and gives every node that stays a reason.
//
// The answer holds for one snapshot, so the caller checks again with fresh state before it evicts or removes.
#pragma once

#include "scaling/down/eviction_rules.h"
#include "scaling/groups/similarity.h"
#include "scaling/model/limits.h"
#include "scaling/settings.h"

namespace plimsoll {

// Named as upstream's metric names them, where it has the reason.
enum class UnremovableReason {
  ScaleDownDisabledAnnotation,
  ScaleDownUnreadyDisabled,
  NotAutoscaled,
  NotUnneededLongEnough,
  NotUnreadyLongEnough,
  NodeGroupMinSizeReached,
  MinimalResourceLimitExceeded,
  CurrentlyBeingDeleted,
  NotUnderutilized,
  NotUnneededOtherReason,
  RecentlyUnremovable,
  NoPlaceToMovePods,
  BlockedByPod,
  BlockedByOnCompletionPod,
  GroupUnavailable,
  ClusterInDoubt,
  InCooldown,
  AwaitingTurn,
};

std::string_view name_of(UnremovableReason stay);

struct Staying {
  const Node* node;
  UnremovableReason reason;
  std::string detail;
};

struct Removal {
  enum class Kind { Empty, Underutilized, Unready };

  GroupId group;
  Symbol instance;
  Node node;
  Kind kind = Kind::Empty;
  std::set<std::string> pod_uids;  // Those that were shown to fit elsewhere. Any other pod calls the removal off.
};

// The node pointers last until the cluster next changes.
struct ScaleDownPlan {
  std::vector<Removal> removals;
  std::vector<Staying> staying;
  std::vector<const Node*> unneeded;
  // Removals under way that are no longer safe, by instance.
  std::map<Symbol, std::string> called_off;
  bool in_cooldown = false;
};

// The two sides of a replacement that is under way.
struct NodesToRetire {
  absl::flat_hash_set<const NodeInfo*> bought;    // They stay, however empty.
  absl::flat_hash_set<const NodeInfo*> replaced;  // They may go, however full.
  int evictions_left = 0;                         // For the pods of those.
};

struct ScaleDownInputs {
  const GroupStates& states;
  const ScaleDownSettings& settings;
  const BalanceSettings& balance;
  const ClusterLimits& limits;
  bool caches_live = true;
  NodesToRetire retiring = {};
};

// Leaves the cluster as it was, and keeps the unneeded timers in the record.
ScaleDownPlan plan_scale_down(Cluster& cluster, const ScaleDownInputs& inputs, Record& record, Deadline& deadline);

}  // namespace plimsoll
