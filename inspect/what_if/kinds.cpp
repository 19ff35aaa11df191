#include "inspect/what_if/kinds.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll {
namespace {

const kube::Kind* find_kind(const kube::Kind& kind, std::initializer_list<const kube::Kind*> among) {
  const auto* const found = std::ranges::find_if(among, [&](const kube::Kind* each) { return each->is(kind); });
  return found != among.end() ? *found : nullptr;
}

}  // namespace

const kube::Kind* as_workload_kind(const kube::Kind& kind) {
  using namespace kinds;
  return find_kind(kind, {&kDeployment, &kStatefulSet, &kReplicaSet, &kDaemonSet, &kReplicationController, &kJob,
                          &kCronJob, &kRollout});
}

bool is_policy_kind(const kube::Kind& kind) {
  using namespace kinds;
  return find_kind(kind, {&kPodAutoscaler, &kScaledObject, &kLimitRange, &kResourceQuota, &kPriorityClass,
                          &kRuntimeClass}) != nullptr;
}

bool is_cluster_wide(const kube::Kind& kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Node", "Namespace", "PersistentVolume", "StorageClass", "CSIDriver", "CSINode", "VolumeAttachment",
       "PriorityClass", "RuntimeClass", "MutatingWebhookConfiguration", "ClusterAutoscaler", "CapacityQuota",
       "DeviceClass", "DeviceTaintRule", "ResourceSlice"});
  return std::ranges::count(kNames, kind.name) > 0;
}

std::string title_of(const Json& object) {
  const std::string_view ns = object["metadata"]["namespace"].text();
  return shorten(
      fmt::format("{} {}{}{}", object["kind"].text(), ns, ns.empty() ? "" : "/", object["metadata"]["name"].text()),
      400);
}

}  // namespace plimsoll
