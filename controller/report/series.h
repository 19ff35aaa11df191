// The series that /metrics serves: Cluster Autoscaler's under its own names, and then ours.
#pragma once

namespace plimsoll {

struct Series {
  const char* name;
  const char* help;
};
struct Counter : Series {};
struct Gauge : Series {};
struct Summary : Series {};

// Its buckets grow geometrically.
struct Histogram : Series {
  double lowest;
  double highest;
  int buckets;
};

namespace series {

inline constexpr Gauge kSafe{{"cluster_autoscaler_cluster_safe_to_autoscale",
                              "0 while so many managed nodes are unready that none is removed."}};
inline constexpr Gauge kNodes{{"cluster_autoscaler_nodes_count", "Nodes and unregistered machines, by state."}};
inline constexpr Gauge kGroups{{"cluster_autoscaler_node_groups_count", "Node groups."}};
inline constexpr Gauge kPendingPods{{"cluster_autoscaler_unschedulable_pods_count", "Pods that wait for a node."}};
inline constexpr Gauge kMaxNodes{{"cluster_autoscaler_max_nodes_count", "Most nodes that the groups may have."}};
inline constexpr Gauge kCores{
    {"cluster_autoscaler_cluster_cpu_current_cores", "CPU capacity, without nodes that are being deleted."}};
inline constexpr Gauge kBytes{
    {"cluster_autoscaler_cluster_memory_current_bytes", "Memory capacity, without nodes that are being deleted."}};
inline constexpr Gauge kCoreLimits{{"cluster_autoscaler_cpu_limits_cores", "The bounds of --cores-total."}};
inline constexpr Gauge kByteLimits{{"cluster_autoscaler_memory_limits_bytes", "The bounds of --memory-total."}};
inline constexpr Gauge kTaints{{"cluster_autoscaler_node_taints_count", "Taints on nodes, by type."}};
inline constexpr Gauge kGroupMin{{"cluster_autoscaler_node_group_min_count", "A group's minimum size."}};
inline constexpr Gauge kGroupMax{{"cluster_autoscaler_node_group_max_count", "A group's maximum size."}};
inline constexpr Gauge kGroupTarget{{"cluster_autoscaler_node_group_target_count", "A group's target size."}};
inline constexpr Gauge kGroupHealth{
    {"cluster_autoscaler_node_group_healthiness", "0 while too many of a group's nodes are unready."}};
inline constexpr Gauge kGroupBackOff{{"cluster_autoscaler_node_group_backoff_status", "1 while a group backs off."}};
inline constexpr Gauge kLastActivity{
    {"cluster_autoscaler_last_activity", "When each activity last ran, in Unix seconds."}};
inline constexpr Gauge kUnneeded{{"cluster_autoscaler_unneeded_nodes_count", "Nodes whose pods all fit elsewhere."}};
inline constexpr Gauge kUnremovable{{"cluster_autoscaler_unremovable_nodes_count", "Nodes that stay, by reason."}};
inline constexpr Gauge kCooldown{
    {"cluster_autoscaler_scale_down_in_cooldown", "1 while a cool-down stops all removals."}};
inline constexpr Gauge kRemoving{{"cluster_autoscaler_pending_node_deletions", "Removals under way."}};
inline constexpr Gauge kOldestBuffer{
    {"cluster_autoscaler_capacity_buffer_oldest_reconciliation_timestamp_seconds",
     "When the CapacityBuffer that is furthest behind was last sized, or first seen, in Unix seconds."}};
inline constexpr Gauge kDeviceMismatches{{"cluster_autoscaler_dra_node_template_resources_mismatch",
                                          "Ready nodes whose devices differ from their group's template."}};
inline constexpr Counter kErrors{{"cluster_autoscaler_errors_total", "Failed writes, by type."}};
inline constexpr Counter kScaledUp{{"cluster_autoscaler_scaled_up_nodes_total", "Nodes ordered."}};
inline constexpr Counter kScaledUpGpu{{"cluster_autoscaler_scaled_up_gpu_nodes_total", "GPU nodes ordered."}};
inline constexpr Counter kFailedScaleUps{
    {"cluster_autoscaler_failed_scale_ups_total", "Scale-ups that failed, by reason."}};
inline constexpr Counter kFailedGpuScaleUps{
    {"cluster_autoscaler_failed_gpu_scale_ups_total", "Scale-ups of GPU nodes that failed, by reason."}};
inline constexpr Counter kFailedNodes{
    {"cluster_autoscaler_failed_node_creations_total", "Ordered nodes that did not arrive, by reason."}};
inline constexpr Counter kScaledDown{{"cluster_autoscaler_scaled_down_nodes_total", "Nodes removed, by reason."}};
inline constexpr Counter kScaledDownGpu{
    {"cluster_autoscaler_scaled_down_gpu_nodes_total", "GPU nodes removed, by reason."}};
inline constexpr Counter kEvicted{{"cluster_autoscaler_evicted_pods_total", "Evictions, by result."}};
inline constexpr Counter kCancelled{
    {"cluster_autoscaler_old_unregistered_nodes_removed_count", "Machines removed that failed or never joined."}};
inline constexpr Counter kSkipped{
    {"cluster_autoscaler_skipped_scale_events_count", "Passes in which a cluster limit stopped a change."}};
inline constexpr Histogram kStepDuration{
    {"cluster_autoscaler_function_duration_seconds", "Time spent in each step."}, 0.1, 1800, 150};
inline constexpr Summary kStepQuantiles{
    {"cluster_autoscaler_function_duration_quantile_seconds", "Time spent in each step, over the last hour."}};

inline constexpr Histogram kPassDuration{
    {"plimsoll_pass_duration_seconds", "Time spent planning one pass."}, 0.001, 10, 13};
inline constexpr Histogram kTimeToDecision{
    {"plimsoll_pending_to_decision_seconds", "From a pod turning pending to the order of a node for it."},
    0.1,
    1000,
    17};
inline constexpr Histogram kTimeToReady{
    {"plimsoll_pending_to_ready_seconds",
     "From a pod turning pending to its landing on a ready node, if one was ordered for it."},
    1,
    4096,
    25};
inline constexpr Counter kMismatches{
    {"plimsoll_template_mismatches_total", "Ways in which new nodes differed from their group's template, by kind."}};
inline constexpr Gauge kGroupsByState{
    {"plimsoll_node_groups", "Node groups, by whether they are in service or set aside."}};
inline constexpr Gauge kCloudProblems{
    {"plimsoll_cloud_problems", "Pools, groups and servers of a polled cloud that have a problem."}};
inline constexpr Gauge kUnschedulable{
    {"plimsoll_unschedulable_pods", "Pods that the scheduler cannot place, by kind. No new node helps a daemon."}};
inline constexpr Gauge kHourlyCost{
    {"plimsoll_hourly_cost", "The price of all groups at their targets, by whether it is stated or estimated."}};
inline constexpr Gauge kGroupCost{{"plimsoll_node_group_hourly_cost", "The price of each group at its target."}};
inline constexpr Gauge kUnusedCost{
    {"plimsoll_node_group_unused_hourly_cost", "The share of the price of its nodes that no pod requests."}};
inline constexpr Histogram kMoveSaving{
    {"plimsoll_move_hourly_saving", "What each move of consolidation saves, as expected and as it turned out."},
    0.01,
    100,
    9};
inline constexpr Gauge kProvisioningRequests{
    {"plimsoll_provisioning_requests", "Open ProvisioningRequests, by state."}};
inline constexpr Gauge kBufferPods{
    {"plimsoll_capacity_buffer_pods", "The pods of all CapacityBuffers, by whether they have room."}};
inline constexpr Gauge kQuotaUsed{
    {"plimsoll_capacity_quota_used", "What the nodes of a CapacityQuota have, in cores, bytes or units."}};
inline constexpr Gauge kQuotaLimit{
    {"plimsoll_capacity_quota_limit", "What a CapacityQuota allows, in the same units."}};
inline constexpr Gauge kGangPods{{"plimsoll_gang_pods_waiting", "Members of gangs that wait for a node."}};
inline constexpr Gauge kPaused{{"plimsoll_paused", "1 while that direction is paused, for any group."}};
inline constexpr Gauge kPauseEnd{
    {"plimsoll_pause_end_timestamp_seconds", "When each pause in force ends, in Unix seconds, or +Inf."}};
inline constexpr Gauge kPauseInvalid{
    {"plimsoll_pause_invalid", "1 while the pauses cannot be parsed, which stops scale-down."}};
inline constexpr Gauge kScheduledMinimum{
    {"plimsoll_scheduled_min_size", "A group's scheduled minimum, while a window of it is open."}};
inline constexpr Gauge kHeldBySchedule{
    {"plimsoll_node_groups_held_by_schedule", "Groups that do not shrink, for an open window or an invalid schedule."}};
inline constexpr Counter kSurges{
    {"plimsoll_surges_total", "Pods detached for their replacement to start first, and pods given back, by step."}};
inline constexpr Gauge kWouldAdd{{"plimsoll_dry_run_nodes_to_add", "Nodes that a dry run would order now."}};
inline constexpr Gauge kWouldRemove{
    {"plimsoll_dry_run_nodes_to_remove", "Machines that a dry run would remove or cancel now."}};
inline constexpr Counter kCompared{{"plimsoll_dry_run_decisions_total",
                                    "Decisions of a dry run and of the autoscaler in charge, by how they compare."}};
inline constexpr Counter kSooner{{"plimsoll_dry_run_sooner_total", "Decisions that both made, by who was sooner."}};
inline constexpr Gauge kCostDifference{
    {"plimsoll_dry_run_hourly_cost_difference",
     "What a dry run's decisions cost an hour, less those of the autoscaler in charge."}};
inline constexpr Gauge kRuleNodes{{"plimsoll_proportional_nodes", "Nodes that a proportional rule counts."}};
inline constexpr Gauge kRuleCores{{"plimsoll_proportional_cores", "Cores that a proportional rule counts."}};
inline constexpr Gauge kRuleReplicas{
    {"plimsoll_proportional_replicas", "Replicas that a proportional rule wants, before any delay."}};
inline constexpr Gauge kFailingRules{{"plimsoll_proportional_failing_rules",
                                      "Proportional rules that are invalid, or cannot read or write what they need."}};
inline constexpr Counter kPolls{{"plimsoll_proportional_polls_total", "Polls of the proportional mode, by result."}};

}  // namespace series

}  // namespace plimsoll
