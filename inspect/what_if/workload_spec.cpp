#include "inspect/what_if/workload_spec.h"

#include <algorithm>

#include "informers/informer.h"
#include "inspect/what_if/kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Update = WorkloadSpec::Update;

// Follows the keys, so that an error names the place.
std::optional<int> count_at(const kube::Value& value, std::span<const std::string_view> keys) {
  if (keys.empty()) return value.count();
  std::optional<int> count;
  value.for_field(keys.front(), 0, [&](const kube::Value& inner) { count = count_at(inner, keys.subspan(1)); });
  return count;
}

std::optional<int> count_at(const Json& object, std::string_view path) {
  return count_at(kube::Value(object), split(path, '.'));
}

bool is_switched_on(const Json& object, std::string_view field) {
  bool is_on = false;
  kube::Value(object).for_field("spec", 0, [&](const kube::Value& spec) {
    spec.for_field(field, 0, [&](const kube::Value& value) { is_on = value.flag(); });
  });
  return is_on;
}

int pods_of_one_run(const Json& object, const std::string& path) {
  const int done = parse_size(object["status"]["succeeded"].text()).value_or(0);
  return std::clamp(count_at(object, path + ".completions").value_or(INT32_MAX) - done, 0,
                    count_at(object, path + ".parallelism").value_or(1));
}

bool has_ended(const Json& job) {
  return std::ranges::any_of(job["status"]["conditions"].items(), [](const Json& condition) {
    return (condition["type"].text() == "Complete" || condition["type"].text() == "Failed") &&
           condition["status"].text() == "True";
  });
}

// Helm and Argo CD delete a hook's last Job before they create the next.
bool is_hook(const Json& job) {
  const Json& annotations = job["metadata"]["annotations"];
  return !annotations["helm.sh/hook"].is_null() || !annotations["argocd.argoproj.io/hook"].is_null();
}

void read_job(WorkloadSpec& spec, const kube::Overlay::Object& object, Findings& findings) {
  const bool is_in_files = !object.manifest.is_null();
  const Json& job = is_in_files && is_hook(object.manifest) ? object.manifest : object.result();
  const std::string_view queue = job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"].text();
  spec.replicas = pods_of_one_run(job, "spec");
  std::string idle;
  if (is_switched_on(job, "suspend")) {
    idle = queue.empty() ? "it is suspended"
                         : fmt::format("it is suspended until Kueue admits it from queue {}", quote(queue));
  } else if (has_ended(job)) {
    idle = "a Job of this name has ended, and applying it does not run it again";
  } else if (is_in_files && !queue.empty()) {
    findings.assumed.insert({spec.title, fmt::format("Kueue is taken to admit it from queue {}", quote(queue))});
  }
  if (!idle.empty()) spec.replicas = 0;
  if (!idle.empty() && is_in_files) findings.left_out.insert({spec.title, idle});
}

void read_cron_job(WorkloadSpec& spec, const Json& cron_job, Findings& findings) {
  const int pods = pods_of_one_run(cron_job, "spec.jobTemplate.spec");
  if (is_switched_on(cron_job, "suspend") || cron_job["spec"]["jobTemplate"]["spec"]["suspend"].is_true()) {
    findings.left_out.insert({spec.title, "it is suspended"});
    return;
  }
  spec.replicas = pods;
  const std::string_view policy = cron_job["spec"]["concurrencyPolicy"].text();
  findings.assumed.insert(
      {spec.title,
       fmt::format("counted at its peak: one run, at the same time as all else{}",
                   policy == "Forbid" || policy == "Replace" ? "" : "; runs that overlap would add to it")});
}

void set_pace(WorkloadSpec& spec, const Json& rolling) {
  spec.update = Update::Rolling;
  spec.max_surge = rolling["maxSurge"].is_null() ? "25%" : rolling["maxSurge"];
  spec.max_unavailable = rolling["maxUnavailable"].is_null() ? "25%" : rolling["maxUnavailable"];
}

// Blue-green, and a canary behind a traffic router, keep all old pods until all new ones run.
void read_rollout_strategy(WorkloadSpec& spec, const Json& strategy) {
  const Json& canary = strategy["canary"];
  const bool keeps_all = strategy["blueGreen"].is_object() ||
                         (canary["trafficRouting"].is_object() && !canary["dynamicStableScale"].is_true());
  set_pace(spec, keeps_all ? Json::object({{"maxSurge", "100%"}, {"maxUnavailable", 0}}) : canary);
}

void read_stateful_set(WorkloadSpec& spec, const Json& set) {
  spec.is_ordered = set["spec"]["podManagementPolicy"].text() != "Parallel";
  spec.first_ordinal = count_at(set, "spec.ordinals.start").value_or(0);
  spec.partition = count_at(set, "spec.updateStrategy.rollingUpdate.partition").value_or(0);
  spec.update = set["spec"]["updateStrategy"]["type"].text() == "OnDelete" ? Update::Never : Update::Rolling;
}

bool targets(const Json& autoscaler, const Json& workload) {
  const Json& target = autoscaler["spec"]["scaleTargetRef"];
  return is_target_kind(target, kube::Kind::of(workload)) &&
         target["name"].text() == workload["metadata"]["name"].text();
}

// What its metrics ask for now, which it goes back to whatever the files say.
int demand_of(const Json& autoscaler) {
  const bool has_metrics = std::ranges::any_of(autoscaler["status"]["conditions"].items(), [](const Json& condition) {
    return condition["type"].text() == "ScalingActive" && condition["status"].text() == "True";
  });
  return has_metrics ? parse_size(autoscaler["status"]["desiredReplicas"].text()).value_or(0) : 0;
}

}  // namespace

WorkloadSpec read_workload_spec(const kube::Overlay::Object& object, Findings& findings) {
  const Json& workload = object.result();
  const kube::Kind kind = kube::Kind::of(workload);
  WorkloadSpec spec{title_of(workload), key_of(kube::Value(workload))};
  spec.owner = {workload["apiVersion"].text(), kind.name, spec.key.name};
  if (kind.is(kinds::kJob)) {
    read_job(spec, object, findings);
    return spec;
  }
  if (kind.is(kinds::kCronJob)) {
    spec.owner.kind = kinds::kJob.name;
    read_cron_job(spec, workload, findings);
    return spec;
  }
  spec.replicas = count_at(workload, "spec.replicas");
  // The last manifest stated them and this one does not, so they fall to the default.
  if (!spec.replicas && !object.existing["spec"]["replicas"].is_null()) spec.replicas = 1;
  if (kind.is(kinds::kStatefulSet)) read_stateful_set(spec, workload);
  if (!kind.is(kinds::kDeployment) && !kind.is(kinds::kRollout)) return spec;

  spec.owner = {"apps/v1", kinds::kReplicaSet.name, spec.key.name};
  const Json& strategy = workload["spec"]["strategy"];
  kind.is(kinds::kRollout) ? read_rollout_strategy(spec, strategy) : set_pace(spec, strategy["rollingUpdate"]);
  if (strategy["type"].text() == "Recreate") spec.update = Update::Recreate;
  if (is_switched_on(workload, "paused")) spec.update = Update::Never;
  return spec;
}

AutoscaledReplicas autoscaled_replicas(const Json& workload, int replicas, kube::Overlay& objects, Findings& findings) {
  const std::string_view ns = workload["metadata"]["namespace"].text();
  const int stated = replicas;
  int ceiling = INT32_MAX;
  const auto raise = [&](const Json& autoscaler, int least, const Json& most) {
    const int highest = parse_size(most.text()).value_or(INT32_MAX);
    replicas = std::max(replicas, std::min(least, highest));
    ceiling = std::min(ceiling, highest);
    if (replicas > stated) {
      findings.assumed.insert({title_of(workload), fmt::format("{} raises it from {} to {} replicas",
                                                               title_of(autoscaler), stated, replicas)});
    } else if (stated > highest) {
      findings.assumed.insert(
          {title_of(workload), fmt::format("its {} replicas are created before {} lowers them to {}", stated,
                                           title_of(autoscaler), highest)});
    }
  };
  for (const auto& [name, object] : objects.of(kinds::kPodAutoscaler, ns)) {
    const Json& each = object.result();
    // It leaves a workload alone that has been scaled to zero.
    if (!targets(each, workload) || stated == 0) continue;
    raise(each, std::max(parse_size(each["spec"]["minReplicas"].text()).value_or(1), demand_of(each)),
          each["spec"]["maxReplicas"]);
  }
  // One in the cluster acts through a HorizontalPodAutoscaler.
  for (const Json* each : objects.manifests_of(kinds::kScaledObject, ns)) {
    if (targets(*each, workload)) {
      raise(*each, parse_size((*each)["spec"]["minReplicaCount"].text()).value_or(0),
            (*each)["spec"]["maxReplicaCount"]);
    }
  }
  return {replicas, std::min(replicas, ceiling)};
}

bool is_target_kind(const Json& target, const kube::Kind& kind) {
  return target["kind"].is_null() ? kind.is(kinds::kDeployment) : target["kind"].text() == kind.name;
}

int scaled(const Json& amount, int total, Rounding rounding) {
  std::string_view text = amount.is_null() ? "0" : amount.text();
  const bool is_percentage = text.ends_with('%');
  const std::optional<int> number = parse_size(is_percentage ? text.substr(0, text.size() - 1) : text);
  if (!number) {
    throw kube::DecodeError(
        fmt::format("its maxSurge or maxUnavailable is {}; give a count, or a percentage such as 25%", quote(text)));
  }
  const int64_t share = ((int64_t{*number} * total) + (rounding == Rounding::Up ? 99 : 0)) / 100;
  return static_cast<int>(std::min<int64_t>(is_percentage ? share : *number, total));
}

}  // namespace plimsoll
