// What one pass leaves for the next, and one leader for its successor: whatever cannot be read from the cluster.
//
// Its times are on the clock of the workload cluster's API server, which all leaders share, unless they say otherwise.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <map>
#include <set>

#include "scaling/model/deadline.h"
#include "scaling/model/group.h"
#include "scaling/model/node_history.h"
#include "scaling/model/pending_write.h"

namespace plimsoll {

// The keys of the labels and taints that a spec puts on nodes.
struct SpecKeys {
  std::set<Symbol> labels;
  std::set<Symbol> taints;

  bool operator==(const SpecKeys&) const = default;
};

struct BackOff {
  Time failed;
  Duration length{};
  std::string code;
  std::string message;

  bool lacks_permission = false;  // It ends as soon as that is granted.

  Time until() const { return failed + length; }
  bool operator==(const BackOff&) const = default;
};

// Machines that have been awaited since before anything last arrived. Their replacements are due when they were.
struct OpenOrder {
  Time since;
  int machines = 0;
  // The group as the last pass saw it.
  int target = 0;
  int arrived = 0;
  bool operator==(const OpenOrder&) const = default;
};

// A machine that has joined, and has no Node in this cluster.
struct LostMachine {
  Time since;
  bool saw_node = false;
  bool warned = false;  // By this process, so it is not stored.
  bool operator==(const LostMachine&) const = default;
};

// An increase that someone might yet undo.
struct RecentGrowth {
  int from = 0;
  Time made;
  bool operator==(const RecentGrowth&) const = default;
};

// The same for a decrease.
struct RecentShrink {
  int to = 0;
  Time made;

  bool operator==(const RecentShrink&) const = default;
};

// The drains in a row that moved one workload's pods, and after which a node was bought for them.
struct BuyBacks {
  int count = 0;
  Time last;

  static constexpr Duration kLongestHold = 24h;
  bool operator==(const BuyBacks&) const = default;
};

struct GroupRecord {
  uint64_t spec_version = 0;
  std::optional<uint64_t> hints_version;
  Time spec_since;  // When the group appeared, or its spec or a hint last changed.
  // Instances created up to this time were made from an earlier spec. On the provider's clock.
  std::optional<Time> outdated_through;
  SpecKeys promised;
  SpecKeys withdrawn;  // Promised by an earlier spec, and not by this one.
  std::optional<NodeSample> sample;
  NodeHistory history;

  std::optional<BackOff> back_off;
  // Failures of instances created up to this time have been counted. On the provider's clock.
  std::optional<Time> blamed_through;
  // Since when the target has been waiting for instances to be created, and what it was then.
  std::optional<Time> unfilled_since;
  int unfilled_target = 0;
  bool observed = false;  // By this process, so it is not stored.

  Time last_grown;
  int purchase_rank = 0;  // Its place among the groups grown in that pass.
  Time last_shrunk;
  Time last_failed_removal;
  int failed_removals = 0;  // In a row.
  std::string removal_failure;
  bool removal_lacks_permission = false;
  std::map<ObjectKey, BuyBacks> buy_backs;  // By the pods' controller.
  std::optional<ShrinkStop> shrink_stop;
  Time resumed;  // The last request to clear its back-offs that has been carried out.
  std::optional<OpenOrder> open_order;
  std::map<Symbol, LostMachine> lost;  // By instance.
  std::set<Symbol> unlisted_nodes;     // They are ready, and their instances have dropped out of the provider's list.
  int unexplained = 0;  // Places in the target that were already missing from that list when it was first seen.
  std::optional<Time> missing_since;

  // The rest is not stored.
  absl::flat_hash_map<Symbol, Symbol> nodes_seen;  // By instance. Empty for one that was seen before it joined.
  Time last_asked_to_grow;                         // Whatever the answer was.
  std::optional<OpenOrder> later_order;            // The open one, with the machines that came to be awaited after it.
  std::optional<RecentGrowth> recent_growth;
  int undone_growths = 0;  // In a row.
  std::optional<RecentShrink> recent_shrink;
  int undone_shrinks = 0;  // In a row.
  Time last_undone_shrink;
  bool listing_seen = false;
  std::optional<Time> watched_since;
  std::map<Symbol, YoungNode> young_nodes;
  std::shared_ptr<const Node> last_template;

  // Null unless the group is backing off at that time.
  const BackOff* back_off_at(Time now) const { return back_off && now < back_off->until() ? &*back_off : nullptr; }
  bool operator==(const GroupRecord&) const = default;
};

// The nodes bought for one pending pod.
struct PodRecord {
  GroupId group;         // Empty once the last purchase has been judged.
  Time newest_instance;  // Instances created after this are the ones bought, or have yet to be judged.
  int slot = 0;          // Which node of the group it was packed on, as the size that the node brought the group to.
  bool arrived = false;
  bool unused = false;  // A node that came after the purchase was left to it, and it did not land there.
  std::optional<Time> fits_since;
  int misses = 0;
  int explained_misses = 0;  // Of those, the ones whose node showed the template to be wrong.
  Time held_until;           // Just after the last miss.
  int waves = 0;             // Orders that left some nodes for later while it waited.
  Time wave_until;

  // It has fitted an existing node for longer than the scheduler should need.
  bool is_overdue(Deadline& deadline) const { return fits_since && deadline.passed(*fits_since + 1min); }
  bool operator==(const PodRecord&) const = default;
};

using PodRecords = std::map<std::string, PodRecord>;  // By UID.

struct NodeRecord {
  std::optional<Time> unneeded_since;
  Time retry_after;  // After a removal that failed.
  std::string failure;
  int wasted_drains = 0;    // Those that evicted pods, after which the node stayed.
  int failed_removals = 0;  // Of any kind. It is not stored.

  static constexpr Duration kLongestPeace = 24h;  // That wasted drains earn it.
  bool operator==(const NodeRecord&) const = default;
};

// Dear nodes that are to give way to cheaper ones.
struct ConsolidationState {
  struct Order {
    int nodes = 0;
    Time newest_instance;  // Instances created after this are the ones bought.

    bool operator==(const Order&) const = default;
  };

  std::set<std::string> old_nodes;  // By UID.
  Time proposed;
  std::optional<Time> ordered;
  std::map<GroupId, Order> orders;
  std::set<std::string> moves;  // Keys of ConsolidationRecord::moves.

  bool operator==(const ConsolidationState&) const = default;
};

// That a workload was to leave a group. It is not moved off that group's later machines.
struct PastMove {
  static constexpr Duration kMemory = 7 * 24h;
  Time newest_instance;
  Time forget;

  // For a day, from whichever machine.
  static PastMove failed(Time now) { return {Time(), now + 24h}; }
  bool operator==(const PastMove&) const = default;
};

// Follows a move until its real saving is known: the old nodes that went, less all that was bought because of it.
struct MoveAudit {
  std::string what;
  double expected = 0;                 // An hour, like the other amounts.
  std::map<Symbol, double> old_nodes;  // Their prices, by name.
  double spent = 0;
  std::set<std::string> workloads;  // As NAMESPACE/OWNER.
  std::set<std::string> moves;      // Keys of ConsolidationRecord::moves.
  std::optional<Time> ended;

  bool operator==(const MoveAudit&) const = default;
};

struct ConsolidationRecord {
  std::optional<ConsolidationState> current;
  std::map<Time, int> evictions;            // Those of the last hour, by when their drain began.
  std::map<std::string, PastMove> moves;    // By group and workload.
  std::map<std::string, MoveAudit> audits;  // By the UID of an old node.
  Time next_search;

  bool operator==(const ConsolidationRecord&) const = default;
};

// What the drains of one node count against --max-evictions-per-hour. It lasts for an hour from its last change.
struct EvictionTally {
  Time changed;
  int made = 0;
  int reserved = 0;  // For a drain that has begun. After a crash, some of these may have been made.

  bool operator==(const EvictionTally&) const = default;
};

// The last drain that moved a workload's pods, while a node may still be bought for their replacements.
struct RecentDrain {
  GroupId group;
  Time began;
  Time ended = kNever;
  bool bought_back = false;

  bool operator==(const RecentDrain&) const = default;
};

// The nodes that have been ordered for one ProvisioningRequest.
struct RequestOrders {
  int orders = 0;
  Time last;

  bool operator==(const RequestOrders&) const = default;
};

struct Record {
  std::map<GroupId, GroupRecord> groups;
  PodRecords pods;
  std::map<std::string, NodeRecord> nodes;  // By UID.
  ConsolidationRecord consolidation;
  std::map<std::string, EvictionTally> evictions;       // By the node's UID.
  std::map<std::string, RequestOrders> request_orders;  // By UID. It is not stored.
  std::map<GroupId, PendingWrites> writes;              // The provider's own. No pass reads them.
  std::map<ObjectKey, RecentDrain> recent_drains;       // By the pods' controller. It is not stored.

  bool operator==(const Record&) const = default;
};

}  // namespace plimsoll
