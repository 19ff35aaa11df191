#include "inspect/what_if/spelling.h"

#include <algorithm>
#include <ranges>

#include "inspect/what_if/kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Vocabulary = std::map<std::string_view, std::string_view>;

// By API version, for the groups whose kinds bear on a plan.
const Vocabulary kKindNames{
    {"v1",
     "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume "
     "PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount"},
    {"apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"},
    {"autoscaling/v1", "HorizontalPodAutoscaler"},
    {"autoscaling/v2", "HorizontalPodAutoscaler"},
    {"batch/v1", "CronJob Job"},
    {"node.k8s.io/v1", "RuntimeClass"},
    {"policy/v1", "Eviction PodDisruptionBudget"},
    {"scheduling.k8s.io/v1", "PriorityClass"},
    {"storage.k8s.io/v1", "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass"},
};

// In groups that have more kinds than these, only a near miss is a slip.
const Vocabulary kSomeKindNames{
    {"argoproj.io", "Rollout"},
    {"autoscaling.openshift.io", "ClusterAutoscaler MachineAutoscaler"},
    {"autoscaling.x-k8s.io", "CapacityBuffer CapacityQuota ProvisioningRequest"},
    {"cluster.x-k8s.io", "Cluster ClusterClass Machine MachineDeployment MachinePool MachineSet"},
    {"keda.sh", "ScaledJob ScaledObject"},
    {"machine.openshift.io", "Machine MachineSet"},
    {"resource.k8s.io", "DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate ResourceSlice"},
};

// By type. A field whose own fields are checked has their type after a colon.
const Vocabulary kFieldNames{
    {"Pod", "apiVersion kind metadata:metadata spec:pod status"},
    {"Deployment", "apiVersion kind metadata:metadata spec:deployment status"},
    {"StatefulSet", "apiVersion kind metadata:metadata spec:statefulSet status"},
    {"DaemonSet", "apiVersion kind metadata:metadata spec:daemonSet status"},
    {"ReplicaSet", "apiVersion kind metadata:metadata spec:replicaSet status"},
    {"ReplicationController", "apiVersion kind metadata:metadata spec:replicaSet status"},
    {"Job", "apiVersion kind metadata:metadata spec:job status"},
    {"CronJob", "apiVersion kind metadata:metadata spec:cronJob status"},
    {"Rollout", "apiVersion kind metadata:metadata spec:rollout status"},
    {"HorizontalPodAutoscaler", "apiVersion kind metadata:metadata spec:autoscaler status"},
    {"LimitRange", "apiVersion kind metadata:metadata spec:limitRange"},
    {"ResourceQuota", "apiVersion kind metadata:metadata spec:quota status"},
    {"RuntimeClass", "apiVersion handler kind metadata:metadata overhead scheduling:runtimeScheduling"},
    {"PriorityClass", "apiVersion description globalDefault kind metadata:metadata preemptionPolicy value"},
    {"metadata",
     "annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName generation "
     "labels managedFields name namespace ownerReferences resourceVersion selfLink uid"},
    {"deployment",
     "minReadySeconds paused progressDeadlineSeconds replicas revisionHistoryLimit selector strategy:strategy "
     "template:Pod"},
    {"rollout",
     "analysis minReadySeconds paused progressDeadlineAbort progressDeadlineSeconds replicas restartAt "
     "revisionHistoryLimit rollbackWindow selector strategy template:Pod workloadRef"},
    {"statefulSet",
     "minReadySeconds ordinals persistentVolumeClaimRetentionPolicy podManagementPolicy replicas revisionHistoryLimit "
     "selector serviceName template:Pod updateStrategy:strategy volumeClaimTemplates"},
    {"daemonSet", "minReadySeconds revisionHistoryLimit selector template:Pod updateStrategy:strategy"},
    {"replicaSet", "minReadySeconds replicas selector template:Pod"},
    {"strategy", "rollingUpdate:rollingUpdate type"},
    {"rollingUpdate", "maxSurge maxUnavailable partition"},
    {"job",
     "activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode completions managedBy manualSelector "
     "maxFailedIndexes parallelism podFailurePolicy podReplacementPolicy selector successPolicy suspend template:Pod "
     "ttlSecondsAfterFinished"},
    {"cronJob",
     "concurrencyPolicy failedJobsHistoryLimit jobTemplate:Job schedule startingDeadlineSeconds "
     "successfulJobsHistoryLimit suspend timeZone"},
    {"autoscaler", "behavior maxReplicas metrics minReplicas scaleTargetRef targetCPUUtilizationPercentage"},
    {"limitRange", "limits:limit"},
    {"limit", "default defaultRequest max maxLimitRequestRatio min type"},
    {"quota", "hard scopeSelector scopes"},
    {"runtimeScheduling", "nodeSelector tolerations:toleration"},
    {"pod",
     "activeDeadlineSeconds affinity:affinity automountServiceAccountToken containers:container dnsConfig dnsPolicy "
     "enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname "
     "hostnameOverride imagePullSecrets initContainers:container nodeName nodeSelector os overhead preemptionPolicy "
     "priority priorityClassName readinessGates resourceClaims resources:resources restartPolicy runtimeClassName "
     "schedulerName schedulingGates securityContext serviceAccount serviceAccountName setHostnameAsFQDN "
     "shareProcessNamespace subdomain terminationGracePeriodSeconds tolerations:toleration "
     "topologySpreadConstraints:spread volumes workloadRef"},
    {"container",
     "args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports:port readinessProbe "
     "resizePolicy resources:resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce "
     "terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir"},
    {"port", "containerPort hostIP hostPort name protocol"},
    {"resources", "claims limits:amounts requests:amounts"},
    {"amounts", "cpu ephemeral-storage memory"},
    {"toleration", "effect key operator tolerationSeconds value"},
    {"spread",
     "labelSelector:selector matchLabelKeys maxSkew minDomains nodeAffinityPolicy nodeTaintsPolicy topologyKey "
     "whenUnsatisfiable"},
    {"affinity", "nodeAffinity:nodeAffinity podAffinity:podAffinity podAntiAffinity:podAffinity"},
    {"nodeAffinity",
     "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution:nodeTerms"},
    {"nodeTerms", "nodeSelectorTerms:nodeTerm"},
    {"nodeTerm", "matchExpressions:expression matchFields:expression"},
    {"podAffinity",
     "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution:podTerm"},
    {"podTerm",
     "labelSelector:selector matchLabelKeys mismatchLabelKeys namespaceSelector:selector namespaces topologyKey"},
    {"selector", "matchExpressions:expression matchLabels"},
    {"expression", "key operator values"},
};

// Empty unless one of the words is no more than a slip away.
std::string_view find_near(std::string_view wrong, std::string_view words) {
  std::string_view nearest;
  size_t least = std::min<size_t>(wrong.size() / 3, 2) + 1;
  for (const std::string_view entry : split(words, ' ')) {
    const std::string_view word = cut(entry, ':').before;
    if (const size_t distance = edit_distance(to_lower(wrong.substr(0, 100)), to_lower(word)); distance < least) {
      least = distance;
      nearest = word;
    }
  }
  return nearest;
}

std::string guess(std::string_view near, std::string_view otherwise) {
  return near.empty() ? std::string(otherwise) : fmt::format("did you mean {}?", near);
}

bool has_name(std::string_view words, std::string_view name) { return std::ranges::count(split(words, ' '), name) > 0; }

// Empty if nothing is wrong, as far as is known.
std::string complaint_about_kind(const Json& object) {
  const kube::Kind kind = kube::Kind::of(object);
  const std::string_view version = object["apiVersion"].text();
  const auto own = kKindNames.find(version);
  if (own != kKindNames.end() && has_name(own->second, kind.name)) return {};
  // Anyone may define a kind of the same name in a group of their own, and such a group has a dot.
  const bool is_kubernetes = kind.group.find('.') == std::string::npos || own != kKindNames.end();
  for (const auto& [served, names] : std::views::reverse(kKindNames)) {
    if (is_kubernetes && has_name(names, kind.name))
      return fmt::format("no server has this kind in {}; write apiVersion: {}", quote(version), served);
  }
  if (own != kKindNames.end()) {
    return fmt::format("{} has no such kind, so it is not counted; {}", version,
                       guess(find_near(kind.name, own->second), "check its kind and apiVersion"));
  }
  if (!std::ranges::all_of(kind.name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; }))
    return "a kind has only ASCII letters and digits, so it is not counted";
  for (const auto& [group, names] : kSomeKindNames) {
    const std::string_view near = find_near(kind.name, names);
    if (near.empty() || (near == kind.name && group == kind.group)) continue;
    if (group == kind.group)
      return fmt::format("{} has no such kind, so it is not counted; did you mean {}?", group, near);
    if (find_near(kind.group, group) == group)
      return fmt::format("its API group is not known, so it is not counted; did you mean {}?", group);
  }
  return {};
}

// NOLINTNEXTLINE(misc-no-recursion): no type holds itself.
void check_fields(const Json& value, std::string_view type, std::vector<std::string>& path, const Document& document,
                  Findings& findings) {
  for (size_t i = 0; i < value.items().size(); ++i) {
    path.push_back(std::to_string(i));
    check_fields(value.items()[i], type, path, document, findings);
    path.pop_back();
  }
  const std::string_view words = kFieldNames.at(type);
  const std::vector<std::string_view> entries = split(words, ' ');
  for (const auto& [key, inner] : value.members()) {
    if (type == "amounts" && (key.starts_with("hugepages-") || cut(key, '/').found)) continue;
    const auto known = std::ranges::find(entries, key, [](std::string_view entry) { return cut(entry, ':').before; });
    path.push_back(key);
    if (known == entries.end()) {
      findings.warn(fmt::format("{}: no such field is known here, so it is ignored; {}", document.place_of(path),
                                guess(find_near(key, words), "check its spelling and indentation")));
    } else if (const Cut entry = cut(*known, ':'); entry.found) {
      check_fields(inner, entry.after, path, document, findings);
    }
    path.pop_back();
  }
}

}  // namespace

void check_spelling(const Document& document, Findings& findings) {
  // Each warning parses the document again to find its line, and nobody reads more.
  constexpr size_t kMostWarnings = 200;
  if (findings.warnings.size() >= kMostWarnings) return;
  if (const std::string complaint = complaint_about_kind(document.object); !complaint.empty())
    findings.warn(fmt::format("{}: {}", document.place_of({}), complaint));
  const kube::Kind kind = kube::Kind::of(document.object);
  const bool is_read = as_workload_kind(kind) != nullptr || is_policy_kind(kind) || kind.is(kinds::kPod);
  if (std::vector<std::string> path; is_read && kFieldNames.contains(kind.name))
    check_fields(document.object, kind.name, path, document, findings);
}

}  // namespace plimsoll
