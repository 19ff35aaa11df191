// All that one pass has decided: each group's state, the actions with their causes, a verdict for each pod and node,
// and when to look again.
//
// It points into nothing, so it may outlive the cluster that it was made from. The controller carries it out, and
// events, metrics, the status, `plan`, `explain` and --dry-run all print its reasons.
#pragma once

#include "scaling/model/price.h"
#include "scaling/model/record.h"
#include "scaling/plan/batch_verdicts.h"
#include "scaling/plan/refusals.h"

namespace plimsoll {

struct PodRef {
  Symbol ns;
  std::string name;
  std::string uid;
  Symbol owner;  // The name of its controller.
  Time created;

  static PodRef of(const Pod& pod) {
    return {pod.shape->ns, pod.name.str(), pod.uid, pod.shape->controller.name, pod.created};
  }
  std::string str() const { return fmt::format("{}/{}", ns, name); }
  std::string workload() const { return fmt::format("{}/{}", ns, owner.empty() ? name : owner.view()); }
};
std::vector<PodRef> refs_of(std::span<const Pod* const> pods);
// "pod default/web-0 and 2 more".
std::string name_first(const std::vector<PodRef>& pods);

struct NodeRef {
  Symbol name;
  std::string uid;
  GroupId group;  // Empty, like the instance, for a node that no group manages.
  Symbol instance;
};

// Nodes and machines by state, in the terms of Cluster Autoscaler's metrics and status.
struct NodeCounts {
  int ready = 0;
  int unready = 0;
  int not_started = 0;
  int suspended = 0;
  int being_deleted = 0;
  int unregistered = 0;
  int long_unregistered = 0;
  int resource_unready = 0;  // Of the unready ones, those that only a start-up taint holds back.

  int registered() const { return ready + unready + not_started + suspended + being_deleted; }
  bool operator==(const NodeCounts&) const = default;
};

// What a group may do in this pass.
struct Allowance {
  int min_size = 0;  // With what a schedule adds.
  int max_size = 0;
  std::optional<Reason<Obstacle>> no_growth;
  std::optional<Reason<ShrinkObstacle>> no_shrink;
  std::optional<Schedule::Open> scheduled;  // A minimum, which the group is grown to. It is within the maximum.

  int scheduled_size() const { return scheduled ? scheduled->size : 0; }
  bool may_shrink() const { return !no_shrink; }
  // A window keeps the nodes that work, and not the machines that never will.
  bool may_cancel() const { return !no_shrink || no_shrink->code == ShrinkObstacle::Window; }
};

// A label or taint that some of a group's nodes have, and that its template does not promise.
struct LeftOut {
  enum class Why {
    OnlySomeNodes,
    SetByHand,
    AddedLater,
    NotOnANewNode,
    Varies,  // Every node has the key, each with a value of its own.
    StartUp,
    Passing,
    Doubtful,  // One node may be bought to find out.
  };

  bool is_taint = false;
  Symbol key;
  Symbol value;
  Why why{};

  const char* because() const;
};

// What a group's template was made from.
struct TemplateBasis {
  Symbol node;  // The node that it copies, in words that follow "from". Empty if there is none.
  bool has_hints = false;
  std::vector<Symbol> zones;  // If its next node may be in any of several, the likeliest first.
  std::vector<LeftOut> left_out;

  bool doubts(const Symbol& key, bool is_taint) const;
};

// How a node that has just finished starting differs from what its group's template promised.
struct TemplateMismatch {
  enum class Kind { Label, Taint, Resource };

  NodeRef node;
  std::vector<Reason<Kind>> differences;
};

struct GroupSummary {
  GroupId id;
  int from = 0;                          // Its target before the plan.
  int target = 0;                        // The same, less the machines that will not arrive.
  int to = 0;                            // Once the whole plan has been carried out.
  std::optional<int> replicas_in_files;  // For a what-if that sets the target.
  int upcoming = 0;
  int removing = 0;
  NodeCounts nodes;
  bool healthy = true;
  std::string set_aside;
  Allowance allowance;
  // For a question: why one more node could not be bought before this plan, or would not take the pod in question.
  std::optional<Refusal> refusal;
  BackOff last_failure;
  bool backing_off = false;
  Price price;
  double unused_cost = 0;                             // An hour: the share of its nodes' price that no pod requests.
  std::shared_ptr<const NodeTemplate> node_template;  // Null when nothing tells the size of a node.
  TemplateBasis basis;

  double cost_change() const { return (to - from) * price.hourly; }
};

struct ScaleUpFailure {
  enum class Kind { MachineFailed, TimedOut, Undone };

  GroupId group;
  Kind kind = Kind::MachineFailed;
  int machines = 0;
  std::string message;
};

// Takes out a machine that will never be of use.
struct Cancellation {
  enum class Kind { Failed, NeverJoined, NodeDeleted };

  GroupId group;
  Symbol instance;
  Symbol node;  // As far as it is known. It need not exist.
  Reason<Kind> reason;
  std::string provider_id;
  bool has_node = false;  // One that is not ready, and runs no workload.

  std::string str() const { return fmt::format("machine {} of {}, because {}", instance, group, reason.why.str()); }
};

// Lowers a target that the provider never filled.
struct TargetDecrease {
  GroupId group;
  int from = 0;
  int to = 0;

  std::string str() const { return fmt::format("the unfilled target of {} from {} to {}", group, from, to); }
};

struct FailurePlan {
  std::vector<ScaleUpFailure> failures;
  std::vector<Cancellation> cancellations;
  std::vector<TargetDecrease> decreases;
  std::vector<Sentence> warnings;
};

// Who wants nodes.
enum class Origin { MinimumSize, PendingPods, Consolidation, Request, Buffer };

// All that one consolidation buys and moves.
struct ConsolidationOrder {
  std::map<GroupId, ConsolidationState::Order> orders;
  std::map<std::string, PastMove> moves;
  MoveAudit audit;
};

// Nothing more is bought for the pods of a wave before its time, nor for those that it may leave over.
struct Wave {
  Time until;
  std::vector<std::string> bystanders;  // By UID.
};

// Raises a group's target.
struct Resize {
  GroupId group;
  int from = 0;
  int to = 0;
  int nodes = 0;  // Fewer than the difference, where some of that only goes past machines that are being deleted.
  int max_size = 0;
  double price = 0;  // Of one node.
  std::shared_ptr<const NodeTemplate> node_template;
  Origin origin = Origin::MinimumSize;
  Sentence cause = "its minimum size";  // Unless it is for pods.
  std::vector<PodRef> pods;             // Only pods that exist.
  std::vector<HeldShare> holders;
  std::vector<Refusal> passed_over;  // The groups that did not grow, with their answers to the first of the pods.
  int unexamined = 0;                // Further such groups, which the pass had no time for.

  // What the record is told once the provider has taken it.
  Time planned;
  Time newest_instance;
  int rank = 0;                      // Its place among the groups that this pass bought from for pods.
  std::vector<int> slots;            // For each of the pods, as in PodRecord.
  std::shared_ptr<const Wave> wave;  // Shared by the resizes that make it up, if there is one.
  std::optional<ConsolidationOrder> consolidation;

  std::string str() const;
};

// Pods that get no new node, and why: one reason for all groups, or one for each.
struct NoScaleUp {
  Reason<NoScaleUpReason> reason;
  std::vector<PodRef> pods;
  Refusals refusals;

  std::string str() const;
};

// A pod that needs no purchase.
struct Fitting {
  PodRef pod;
  Symbol node;    // Empty for one that is still on its way.
  GroupId group;  // Of such a node.
};

// Each waiting pod is in one of these. One that the scheduler has long left beside a node that it fits is in two.
struct ScaleUpPlan {
  std::vector<Resize> resizes;
  std::vector<Fitting> fitting;
  std::vector<NoScaleUp> unserved;
  std::vector<NoScaleUp> skipped;  // Nothing is wrong with these, so no event tells of them.
  std::vector<RequestVerdict> requests;
  std::vector<BufferVerdict> buffers;
  size_t put_off = 0;         // Pods that the bound on work leaves to a later pass.
  bool is_cut_short = false;  // By that bound or --max-nodes-per-scaleup, so that the next pass may buy more.
};

struct Removal {
  enum class Kind { Empty, Underutilized, Unready };

  GroupId group;
  Symbol instance;
  Node node;
  Kind kind = Kind::Empty;
  std::set<std::string> pod_uids;  // Those that were shown to fit elsewhere. Any other pod calls the removal off.
  bool consolidates = false;
  std::optional<MoveAudit> audit;  // For a busy node that consolidation removes without buying another.
  std::vector<PodRef> pods;        // The same pods.
  std::vector<PodRef> surging;     // Those of them that get their replacements first.
  int prepaid_evictions = 0;       // Reserved for those pods by an earlier leader.
  double utilization = 0;
  std::optional<Time> unneeded_since;  // Absent for one that an earlier leader began.
};

// A removal that someone began and nobody is working on.
struct Leftover {
  enum class Step {
    Undo,
    Finish,  // Its machine is marked. The provider decides whether a decrement is still due.
    Resume,  // Its drain had detached a pod, and is still safe.
  };

  Removal removal;  // Without a node name if the machine has no node, and without a group if nothing names one.
  Step step = Step::Undo;
};

struct UnremovableNode {
  UnremovableReason reason{};
  Sentence why;
  bool keeps_timer = false;  // The reason is passing, and says nothing about whether the node is needed.
  std::optional<Limit> limit;
  NodeRef node;
};

struct UnneededNode {
  NodeRef node;
  std::optional<Reason<UnremovableReason>> waits_for;  // Empty if its removal starts now.
};

// Each node is among the removals or the unremovable ones.
struct ScaleDownPlan {
  std::vector<Removal> removals;
  std::vector<UnremovableNode> unremovable;
  std::vector<UnneededNode> unneeded;
  std::vector<UnremovableNode> called_off;  // Their removals are under way, and no longer safe.
  std::vector<Leftover> interrupted;        // Drains that an earlier leader left in the middle of a surge.
  std::set<Symbol> holding_room;  // The nodes on which scale-up has promised room to pods that are not pending.
  size_t put_off = 0;             // Nodes that the bound on work leaves to a later pass.
  bool in_cooldown = false;
};

// Puts the soft taint on a node, or takes it off.
struct SoftTaintChange {
  NodeRef node;
  bool unneeded = false;
};

// New nodes are kept from the scheduler until the pods that were packed on them have been nominated to them.
struct SteeringPlan {
  struct Release {
    NodeRef node;
    std::vector<PodRef> pods;
  };

  std::vector<NodeRef> holds;
  std::vector<Release> releases;
  std::vector<PodRef> hinted;    // Unless a release is under way, these hints are stale.
  bool releases_unseen = false;  // Also the holds that the cache may not show.
};

struct MoveResult {
  std::string what;
  double expected = 0;
  double real = 0;

  std::string str() const;
};

struct ConsolidationPlan {
  enum class Step { Proposed, Completed, GivenUp };

  std::vector<Resize> resizes;
  std::optional<Reason<Step>> news;
  std::vector<MoveResult> results;
};

struct HourlyCost {
  double before = 0;
  double change = 0;
  bool is_estimate = false;
};

// What each pass hands to the next: mostly where those that reach their bound on work have got to.
struct Backlog {
  static constexpr size_t kAll = SIZE_MAX;

  // The pods that scale-up plans for, by their places in the demand.
  size_t first_pod = 0;
  size_t pods = kAll;
  // What passes the bound by itself, by the UID of its first pod, and when it is tried again.
  std::map<std::string, Time> set_aside;
  std::set<Symbol> judged_nodes;    // These had to stay, and go last until all others have had their turn.
  std::vector<Symbol> drain_order;  // The order of nodes that gave the last verdicts.

  bool is_caught_up() const { return pods == kAll && judged_nodes.empty(); }
};

struct Plan {
  Time made;
  Time wake = kNever;  // When a decision could change with no change in the cluster.

  std::vector<GroupSummary> groups;  // In the order of the pass's input.
  NodeCounts nodes;                  // With those that no group manages.
  bool mass_unready = false;
  Backlog backlog;
  int64_t work = 0;  // As the meter counts.

  std::vector<Pause> pauses;     // Those in force.
  std::string pause_fault;       // Why some cannot be read.
  std::vector<GroupId> resumed;  // Their back-offs have just been cleared.

  std::vector<TemplateMismatch> mismatches;
  std::vector<Leftover> leftovers;
  std::vector<PodRef> stranded_pods;  // Detached by a drain that has ended. They go back to their ReplicaSets.
  FailurePlan failures;
  ScaleUpPlan scale_up;
  std::optional<ScaleDownPlan> scale_down;  // Absent if the pass was not asked to judge nodes.
  SteeringPlan steering;
  ConsolidationPlan consolidation;
  std::vector<QuotaUse> quotas;
  std::vector<SoftTaintChange> soft_taints;
  std::vector<Sentence> holding_pods;  // For a question about a node: each of its pods that a drain would stop at.

  std::vector<Sentence> surge_notes;  // And each that has no spare replica: whether its replacement comes first.

  // The group must be in the plan.
  const GroupSummary& group(const GroupId& id) const;
  // Why a group's target changes: the pods that it grows for, and the rest.
  std::span<const PodRef> pods_served_by(const GroupId& id) const;
  std::vector<std::string> other_causes(const GroupId& id) const;
  HourlyCost hourly_cost() const;
  // For each pause that names no group.
  std::vector<std::string> stray_pauses() const;
};

}  // namespace plimsoll
