// Why a decision went as it did. Programs branch on the codes; the sentences are for people, and made only when read.
#pragma once

#include "scaling/fit/rejection.h"
#include "scaling/model/group.h"
#include "scaling/model/limits.h"
#include "support/sentence.h"

namespace plimsoll {

template <typename Code>
struct Reason {
  Code code{};
  Sentence why;
};

// Why a group does not grow.
enum class Obstacle {
  SetAside,
  Paused,
  NoTemplate,
  Unhealthy,
  BackedOff,
  AtMaximum,
  ClusterLimit,
  CapacityQuota,
  PassLimit,  // The next pass goes on.
  DoesNotFit,
  NotChosen,  // Nothing stood in its way, and the expanders preferred another.
};

struct Refusal {
  GroupId group;
  Obstacle obstacle = Obstacle::DoesNotFit;
  Sentence why;
  std::optional<Limit> limit;
  // When the pod does not fit: the rule, and the label, taint or resource that it stumbled on, if there is one.
  std::optional<Rule> rule;
  Symbol subject;
};

// Why no machine of a group may be removed.
enum class ShrinkObstacle { SetAside, Paused, BadSchedule, ByProvider, WrongMachineWent, SizePutBack, Window };

// Why no node is bought for a pod.
enum class NoScaleUpReason {
  EveryGroupRefuses,
  NoGroups,
  FitsNowhere,
  NoReadyNode,
  AwaitingWave,
  DidNotLand,
  GangIncomplete,   // Too few of its members exist, or some of them cannot be served.
  ConsumesRequest,  // Its ProvisioningRequest answers for it.
  NotPlaced,        // It fits a node, and the scheduler does not put it there.
  // With these the pod is not planned for, or not yet.
  Terminating,
  BelongsToNode,
  Expendable,
  Nominated,
  NotUnschedulable,
  Delayed,
  PassLimit,  // Among the unserved, it is too much for a pass by itself.
};

// Why a node stays. Named as upstream's metric names them, where it has the reason.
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
  ScaleDownDisabled,
  ScaleDownPaused,
  NoScaleDownWindow,
  EvictionLimitReached,
};
std::string_view name_of(UnremovableReason reason);

}  // namespace plimsoll
