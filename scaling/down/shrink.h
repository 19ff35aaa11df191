// Plans one scale-down pass. It reads only its arguments, and gives every node that stays a reason.
//
// The answer holds for one snapshot, so the caller checks again with fresh state before it evicts or removes.
#pragma once

#include "scaling/down/eviction_rules.h"
#include "scaling/groups/similarity.h"
#include "scaling/model/limits.h"

namespace plimsoll {

struct ShrinkSettings {
  bool enabled = true;
  bool remove_unready = true;
  bool ignore_mirror_utilization = false;
  EvictionSettings eviction;
  Duration delay_after_add = 10min;
  Duration delay_after_delete{};
  Duration delay_after_failure = 3min;
  bool delays_are_local = false;
  int max_removals = 10;
  int max_drains = 1;
};

// Named as upstream's metric names them, where it has the reason.
enum class Stay {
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

std::string_view name_of(Stay stay);

struct Staying {
  const Node* node;
  Stay reason;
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
struct Shrink {
  std::vector<Removal> removals;
  std::vector<Staying> staying;
  std::vector<const Node*> unneeded;
  // Removals under way that are no longer safe, by instance.
  std::map<Symbol, std::string> called_off;
  bool in_cooldown = false;
};

// The two sides of a replacement that is under way.
struct Handover {
  absl::flat_hash_set<const Host*> bought;    // They stay, however empty.
  absl::flat_hash_set<const Host*> replaced;  // They may go, however full.
  int evictions_left = 0;                     // For the pods of those.
};

struct ShrinkInputs {
  const Survey& survey;
  const ShrinkSettings& settings;
  const BalanceSettings& balance;
  const ClusterLimits& limits;
  bool caches_live = true;
  Handover handover = {};
};

// Leaves the cluster as it was, and keeps the unneeded timers in the record.
Shrink plan_shrink(Cluster& cluster, const ShrinkInputs& inputs, Record& record, Deadline& deadline);

}  // namespace plimsoll
