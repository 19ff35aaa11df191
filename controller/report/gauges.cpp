#include "controller/report/gauges.h"

#include "scaling/groups/device_kinds.h"
#include "scaling/groups/node_template.h"

namespace plimsoll {

namespace {

constexpr double kGibibyte = 1U << 30U;

// Users' own keys would make any number of series.
std::string type_of(const Taint& taint, const TaintSettings& settings) {
  constexpr std::string_view kIgnored = "ignore-taint.cluster-autoscaler.kubernetes.io/";
  const std::string_view key = taint.key.view();
  const TaintRole role = settings.role_of(taint);
  if (role == TaintRole::Lasting || role == TaintRole::LikelyStarting) return "other";
  if (key.starts_with(kIgnored)) return std::string(kIgnored);
  if (key.ends_with("ClusterAutoscaler") || key.starts_with("node.kubernetes.io/") ||
      key.starts_with("node.cloudprovider.kubernetes.io/"))
    return std::string(key);
  return role == TaintRole::Starting ? "startup-taint" : "status-taint";
}

}  // namespace

void Gauges::turned(Time now, bool succeeded) {
  const auto seconds = static_cast<double>(unix_seconds(now));
  // A turn with nothing to plan stands for a pass that would have changed nothing.
  for (const char* activity : {"main", "autoscaling", "scaleUp", "scaleDown"})
    metrics_.set(series::kLastActivity, seconds, {{"activity", activity}});
  if (succeeded) metrics_.set(series::kLastActivity, seconds, {{"activity", "mainSuccessful"}});
}

void Gauges::count_cloud_problems(size_t count) { metrics_.set(series::kCloudProblems, static_cast<double>(count)); }

void Gauges::time_pass(Time began, const std::map<PassPhase, Time>& ended, Time now) {
  using enum PassPhase;
  const auto time = [&](const char* step, Duration taken) {
    const Metrics::Tags tags{{"function", step}};
    metrics_.observe(series::kStepDuration, to_seconds(taken), tags);
    metrics_.observe(series::kStepQuantiles, to_seconds(taken), tags);
  };
  time("updateClusterState", ended.at(Observe) - began);
  time("scaleUp", ended.at(ScaleUp) - ended.at(Observe));
  if (ended.contains(ScaleDown)) {
    time("findUnneeded", ended.at(ScaleDown) - ended.at(ScaleUp));
    time("scaleDown", now - ended.at(ScaleUp));
  }
  time("main", now - began);
  metrics_.observe(series::kPassDuration, to_seconds(now - began));
}

void Gauges::publish(const Cluster& cluster, std::span<const Group> groups, const Plan& plan) {
  const NodeCounts& counts = plan.nodes;
  metrics_.set_each(series::kNodes, "state",
                    {{"ready", counts.ready},
                     {"unready", counts.unready},
                     {"notStarted", counts.not_started},
                     {"suspended", counts.suspended},
                     {"unregistered", counts.unregistered},
                     {"longUnregistered", counts.long_unregistered}});
  metrics_.set_each(series::kGroups, "node_group_type",
                    {{"autoscaled", static_cast<int>(plan.groups.size())}, {"autoprovisioned", 0}});
  const auto in_service = static_cast<int>(std::ranges::count(groups, "", &Group::set_aside));
  metrics_.set_each(series::kGroupsByState, "state",
                    {{"in_service", in_service}, {"set_aside", static_cast<int>(groups.size()) - in_service}});
  metrics_.set(series::kSafe, plan.mass_unready ? 0 : 1);

  set_pods(cluster);
  set_capacity(cluster, plan);
  set_device_mismatches(cluster, groups, plan);
  double stated = 0;
  double estimated = 0;
  for (const GroupSummary& group : plan.groups)
    (group.price.is_estimate() ? estimated : stated) += group.target * group.price.hourly;
  metrics_.set(series::kHourlyCost, stated, {{"source", "stated"}});
  metrics_.set(series::kHourlyCost, estimated, {{"source", "estimated"}});
  std::map<Metrics::Tags, double> costs;
  std::map<Metrics::Tags, double> unused;
  for (const GroupSummary& group : plan.groups) {
    const Metrics::Tags tags{{"node_group", group.id.str()}};
    costs[tags] = group.target * group.price.hourly;
    unused[tags] = group.unused_cost;
  }
  metrics_.replace(series::kGroupCost, costs);
  metrics_.replace(series::kUnusedCost, unused);
  if (per_group_) set_groups(plan);

  std::set<std::optional<Limit>> limits;
  for (const NoScaleUp& unserved : plan.scale_up.unserved) {
    for (const Limit limit : unserved.refusals.limits()) limits.insert(limit);
  }
  count_skipped("up", limits);
  if (plan.scale_down) set_nodes(*plan.scale_down);
}

void Gauges::set_pods(const Cluster& cluster) {
  int unprocessed = 0;
  int daemons = 0;
  int others = 0;
  for (const Pod* pod : cluster.waiting_pods()) {
    if (pod->unprocessed) {
      ++unprocessed;
    } else {
      ++(pod->shape->belongs_to_node() ? daemons : others);
    }
  }
  // Upstream's series counts daemons too.
  metrics_.set_each(series::kPendingPods, "type",
                    {{"unschedulable", daemons + others}, {"scheduler_unprocessed", unprocessed}});
  metrics_.set_each(series::kUnschedulable, "kind", {{"workload", others}, {"daemon", daemons}});
}

void Gauges::set_capacity(const Cluster& cluster, const Plan& plan) {
  double millicores = 0;
  double bytes = 0;
  std::map<std::string, int> taints;
  for (const auto& [name, info] : cluster.node_infos()) {
    if (!info.present) continue;
    for (const Taint& taint : info.node.taints) ++taints[type_of(taint, taints_)];
    if (info.node.has_removal_taint()) continue;
    millicores += static_cast<double>(info.node.capacity.cpu());
    bytes += static_cast<double>(info.node.capacity.memory());
  }
  metrics_.set(series::kCores, millicores / 1000);
  metrics_.set(series::kBytes, bytes);
  metrics_.set_each(series::kTaints, "type", taints);

  double most = 0;
  int removing = 0;
  for (const GroupSummary& group : plan.groups) {
    most += group.allowance.max_size;
    removing += group.removing;
  }
  metrics_.set(series::kMaxNodes, limits_.max_nodes > 0 ? std::min<double>(most, limits_.max_nodes) : most);
  metrics_.set(series::kRemoving, removing);
  for (const auto& [direction, end] : {std::pair("minimum", &Range::min), std::pair("maximum", &Range::max)}) {
    metrics_.set(series::kCoreLimits, static_cast<double>(limits_.cores.*end), {{"direction", direction}});
    metrics_.set(series::kByteLimits, static_cast<double>(limits_.memory_gib.*end) * kGibibyte,
                 {{"direction", direction}});
  }
}

void Gauges::set_device_mismatches(const Cluster& cluster, std::span<const Group> groups, const Plan& plan) {
  constexpr std::array kTypes{"missing", "extra", "mismatch"};
  std::map<Metrics::Tags, double> samples;
  for (size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    const std::shared_ptr<const NodeTemplate>& node_template = plan.groups.at(i).node_template;
    if (!node_template || !cluster.uses_devices() || !cluster.devices.unreadable.empty()) continue;
    const std::vector<DeviceKind> predicted = kinds_of(node_template->node_info().devices.pools);
    for (const Instance& instance : group.instances) {
      const NodeInfo* info = cluster.node_info(instance.node_name);
      if (info == nullptr || !info->node.ready || info->node.has_removal_taint() || instance.outdated) continue;
      const bool may_be_starting = plan.made < info->node.created + group.options.provision_time;
      for (const DeviceDifference& each : compare_devices(kinds_of(info->devices.pools), predicted)) {
        if (may_be_starting && each.kind == DeviceDifference::Kind::Missing) continue;
        ++samples[{{"driver", each.driver.str()}, {"mismatch_type", kTypes.at(static_cast<size_t>(each.kind))}}];
      }
    }
  }
  metrics_.replace(series::kDeviceMismatches, samples);
}

void Gauges::set_groups(const Plan& plan) {
  const auto publish = [&](const Gauge& gauge, const auto& value_of) {
    std::map<Metrics::Tags, double> samples;
    for (const GroupSummary& group : plan.groups) samples[{{"node_group", group.id.str()}}] = value_of(group);
    metrics_.replace(gauge, samples);
  };
  publish(series::kGroupMin, [](const GroupSummary& group) { return group.allowance.min_size; });
  publish(series::kGroupMax, [](const GroupSummary& group) { return group.allowance.max_size; });
  publish(series::kGroupTarget, [](const GroupSummary& group) { return group.target; });
  publish(series::kGroupHealth, [](const GroupSummary& group) { return group.healthy ? 1 : 0; });

  std::map<Metrics::Tags, double> back_offs;
  for (const GroupSummary& group : plan.groups)
    back_offs[{{"node_group", group.id.str()}, {"reason", group.last_failure.code}}] = group.backing_off ? 1 : 0;
  metrics_.replace(series::kGroupBackOff, back_offs);
}

void Gauges::count_skipped(const char* direction, const std::set<std::optional<Limit>>& limits) {
  for (const auto& [limit, name] :
       {std::pair(Limit::Cores, "CpuResourceLimit"), std::pair(Limit::Memory, "MemoryResourceLimit")})
    metrics_.add(series::kSkipped, {{"direction", direction}, {"reason", name}}, limits.contains(limit) ? 1 : 0);
}

void Gauges::set_nodes(const ScaleDownPlan& plan) {
  std::map<UnremovableReason, int> by_reason;
  std::set<std::optional<Limit>> limits;
  for (const UnremovableNode& stays : plan.unremovable) {
    ++by_reason[stays.reason];
    limits.insert(stays.limit);
  }
  std::map<std::string, int> by_name;
  for (const auto& [reason, count] : by_reason) by_name.emplace(name_of(reason), count);
  metrics_.set_each(series::kUnremovable, "reason", by_name);
  metrics_.set(series::kUnneeded, static_cast<double>(plan.unneeded.size()));
  metrics_.set(series::kCooldown, plan.in_cooldown ? 1 : 0);
  count_skipped("down", limits);
}

}  // namespace plimsoll
