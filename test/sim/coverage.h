// Counts the faults and loads that took effect. One that never does has tested nothing.
#pragma once

#include <array>

namespace plimsoll::sim {

enum class Seen {
  Rollout,
  PausedGrowth,
  StaleNumber,
  HeldPlace,
  BlockedDrain,
  HealthCheck,
  LateLabel,
  LostNode,
  SickMachine,
  WrongMachine,
  ShortListing,
  FailedLaunch,
  ReusedAddress,
  PutBack,
  MarkStripped,
  ReplicasHeld,
  TaintStripped,
  SkewedClock,
  ScaleByPut,
  DryRun,
  StartUpTaint,
  AgentLabel,
  HandTaint,
  HandLabel,
  UselessMachine,
  Allocation,
  LateSlice,
  EvictedClaim,
  CountedPurchase,
  FoundBooking,
  BoughtBooking,
  ConsumedBooking,
  RemovalBesideBooking,
  Siege,
};

inline constexpr std::array kSeenNames{"rollouts",
                                       "increases while paused",
                                       "stale numbers acted on",
                                       "places held by a deletion",
                                       "blocked drains",
                                       "health check deletions",
                                       "late labels",
                                       "lost nodes",
                                       "sick machines",
                                       "marks ignored",
                                       "short listings",
                                       "failed launches",
                                       "reused addresses",
                                       "sizes put back",
                                       "marks stripped",
                                       "replicas held",
                                       "taints stripped",
                                       "skewed clocks",
                                       "scales by PUT",
                                       "dry runs",
                                       "start-up taints",
                                       "agents' labels",
                                       "taints by hand",
                                       "labels by hand",
                                       "machines for a pod that never lands",
                                       "devices allocated",
                                       "late slices",
                                       "evictions of pods with claims",
                                       "counted purchases for claims",
                                       "requests that found room",
                                       "requests that bought room",
                                       "bookings consumed",
                                       "removals beside a booking",
                                       "lasting obstacles"};
static_assert(kSeenNames.size() == static_cast<size_t>(Seen::Siege) + 1);

using Coverage = std::array<int, kSeenNames.size()>;

}  // namespace plimsoll::sim
