// The kinds that a what-if reads whole, and the small questions that are asked of any object.
#pragma once

#include "kube/overlay.h"

namespace plimsoll {
namespace kinds {

inline const kube::Kind kPod{"", "v1", "Pod"};
inline const kube::Kind kPodTemplate{"", "v1", "PodTemplate"};
inline const kube::Kind kReplicationController{"", "v1", "ReplicationController"};
inline const kube::Kind kDeployment{"apps", "v1", "Deployment"};
inline const kube::Kind kReplicaSet{"apps", "v1", "ReplicaSet"};
inline const kube::Kind kStatefulSet{"apps", "v1", "StatefulSet"};
inline const kube::Kind kDaemonSet{"apps", "v1", "DaemonSet"};
inline const kube::Kind kJob{"batch", "v1", "Job"};
inline const kube::Kind kCronJob{"batch", "v1", "CronJob"};
inline const kube::Kind kRollout{"argoproj.io", "v1alpha1", "Rollout"};

inline const kube::Kind kPodAutoscaler{"autoscaling", "v2", "HorizontalPodAutoscaler"};
inline const kube::Kind kScaledObject{"keda.sh", "v1alpha1", "ScaledObject"};

inline const kube::Kind kLimitRange{"", "v1", "LimitRange"};
inline const kube::Kind kResourceQuota{"", "v1", "ResourceQuota"};
inline const kube::Kind kServiceAccount{"", "v1", "ServiceAccount"};
inline const kube::Kind kClaim{"", "v1", "PersistentVolumeClaim"};
inline const kube::Kind kStorageClass{"storage.k8s.io", "v1", "StorageClass"};
inline const kube::Kind kPriorityClass{"scheduling.k8s.io", "v1", "PriorityClass"};
inline const kube::Kind kRuntimeClass{"node.k8s.io", "v1", "RuntimeClass"};
inline const kube::Kind kMutatingWebhooks{"admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration"};

}  // namespace kinds

// Null unless the kind is one whose pods are counted. The answer has the version that servers serve.
const kube::Kind* as_workload_kind(const kube::Kind& kind);
// It decides how many pods a workload has, or what becomes of them when they are created.
bool is_policy_kind(const kube::Kind& kind);
bool is_cluster_wide(const kube::Kind& kind);

// "Deployment default/web".
std::string title_of(const Json& object);

}  // namespace plimsoll
