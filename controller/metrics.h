// The series that /metrics serves. Any thread may render while the loop writes.
#pragma once

#include <map>
#include <memory>
#include <string>

namespace plimsoll {

struct Series {
  const char* name;
  const char* help;
};
struct Counter : Series {};
struct Gauge : Series {};
struct Histogram : Series {};

namespace series {

inline constexpr Gauge kSafe{{"cluster_autoscaler_cluster_safe_to_autoscale",
                              "0 while so many managed nodes are unready that none is removed."}};
inline constexpr Gauge kNodes{{"cluster_autoscaler_nodes_count", "Nodes and unregistered machines, by state."}};
inline constexpr Gauge kGroups{{"cluster_autoscaler_node_groups_count", "Node groups."}};
inline constexpr Gauge kPendingPods{
    {"cluster_autoscaler_unschedulable_pods_count", "Pods that the scheduler could not place."}};
inline constexpr Gauge kLastActivity{
    {"cluster_autoscaler_last_activity", "When the loop last turned, in Unix seconds."}};
inline constexpr Gauge kUnneeded{{"cluster_autoscaler_unneeded_nodes_count", "Nodes whose pods all fit elsewhere."}};
inline constexpr Gauge kUnremovable{{"cluster_autoscaler_unremovable_nodes_count", "Nodes that stay, by reason."}};
inline constexpr Gauge kCooldown{
    {"cluster_autoscaler_scale_down_in_cooldown", "1 while a cool-down stops all removals."}};
inline constexpr Counter kScaledUp{{"cluster_autoscaler_scaled_up_nodes_total", "Nodes ordered."}};
inline constexpr Counter kFailedScaleUps{
    {"cluster_autoscaler_failed_scale_ups_total", "Scale-ups that failed, by reason."}};
inline constexpr Counter kScaledDown{{"cluster_autoscaler_scaled_down_nodes_total", "Nodes removed, by reason."}};
inline constexpr Counter kEvicted{{"cluster_autoscaler_evicted_pods_total", "Evictions, by result."}};
inline constexpr Counter kCancelled{
    {"cluster_autoscaler_old_unregistered_nodes_removed_count", "Machines removed that failed or never joined."}};
inline constexpr Histogram kPassDuration{{"plimsoll_pass_duration_seconds", "Time spent planning one pass."}};

inline constexpr Gauge kRuleNodes{{"plimsoll_proportional_nodes", "Nodes that a proportional rule counts."}};
inline constexpr Gauge kRuleCores{{"plimsoll_proportional_cores", "Cores that a proportional rule counts."}};
inline constexpr Gauge kRuleReplicas{
    {"plimsoll_proportional_replicas", "Replicas that a proportional rule wants, before any delay."}};
inline constexpr Gauge kFailingRules{
    {"plimsoll_proportional_failing_rules", "Proportional rules that are invalid or cannot scale a target."}};
inline constexpr Counter kPolls{{"plimsoll_proportional_polls_total", "Polls of the proportional mode, by result."}};

}  // namespace series

class Metrics {
 public:
  using Tags = std::map<std::string, std::string>;

  static constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void add(const Counter& counter, const Tags& tags = {}, double amount = 1);
  void set(const Gauge& gauge, double value, const Tags& tags = {});
  // One value for each value of a tag. Those that it had before and lacks now become zero, so that none goes stale.
  void set_each(const Gauge& gauge, const std::string& tag, const std::map<std::string, int>& values);
  void forget(const Gauge& gauge, const Tags& tags);
  void observe(const Histogram& histogram, double value);

  // In Prometheus' text format.
  std::string render() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace plimsoll
