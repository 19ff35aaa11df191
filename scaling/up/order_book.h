// What a pass has placed and bought so far. Each item of demand adds to it, and may use what the earlier ones left.
#pragma once

#include "scaling/up/free_room.h"
#include "scaling/up/landing.h"

namespace plimsoll {

class OrderBook {
 public:
  using Orders = std::map<const GroupState*, Resize>;

  OrderBook(const Pass& pass, const DemandList& demand, PodRecords& pods, MissedLandings& landings, ScaleUpPlan& plan);

  const Pass& pass;
  PodRecords& pods;
  MissedLandings& landings;
  ScaleUpPlan& plan;
  WaveWait waves;
  Simulation simulation;

 private:
  UpcomingNodes upcoming_;  // Before the quota, which must count starting nodes as they will be.

 public:
  RemainingQuota quota;
  Orders orders;

  ExpanderChain expanders() const;
  // With those that have been offered.
  const UpcomingNodes& upcoming() const { return upcoming_; }
  // Of those, the ones on which a gang, a request or a buffer may still be promised room.
  const UpcomingNodes& promisable();

  // `before` is the quota as it was without them. Returns the pods that were placed on other nodes than the new ones.
  std::vector<const Pod*> note_purchases(const DemandItem& item, std::span<const Purchase> purchases,
                                         std::span<const Placer::Placement> placements, const RemainingQuota& before);
  // From now on the nodes count as being on their way.
  void offer(std::span<const Purchase> purchases);
  // Null for a node that is not on its way.
  const GroupState* awaited_from(const NodeInfo* info) const;
  // The scheduler is not expected to place the members of a gang while others of it wait for nodes.
  void note_fitting(std::span<const Placer::Placement> placements, bool wait_for_others = false);
  // Pods on hold may use free room but buy none. Those in a row that are held alike are told of together.
  // Returns how many there are.
  size_t drop_held_pods(PodBatch& batch);
  // For the pods that the batches have left, by shape, as things stand. If a later pass may serve them, the code is
  // PassLimit.
  std::vector<NoScaleUp> explain(const PodBatches& batches);

  void write_resizes();

 private:
  std::optional<UpcomingNodes> promisable_;
  Room least_need_;  // Of any pod of a gang, a request or a buffer.
  std::optional<MissedLandings::Pause> last_pause_;
  absl::flat_hash_map<const NodeInfo*, const GroupState*> coming_;
};

Reason<NoScaleUpReason> awaiting_wave();

// Those on other nodes than the purchased ones.
std::vector<Placer::Placement> placements_beside(std::span<const Purchase> purchases,
                                                 std::span<const Placer::Placement> placements);

}  // namespace plimsoll
