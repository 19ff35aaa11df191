#include "informers/cluster_kinds.h"

#include "informers/batch_decoders.h"
#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "informers/device_decoders.h"

namespace plimsoll {
namespace {

using kube::Value;

template <typename Holds>
auto unlisted_nodes(const Cluster& cluster, Holds holds) {
  return [&cluster, holds](const StillListed& listed) {
    std::vector<ObjectKey> keys;
    for (const auto& [name, info] : cluster.node_infos()) {
      if (holds(info) && !listed("", name.view())) keys.push_back({.name = name});
    }
    return keys;
  };
}

Store pod_store(Cluster& cluster) {
  // A list is sorted by name, so a pod is usually like the one before. Its own shape is then freed at once, which is
  // much cheaper than on the other thread.
  return {[&, previous = SharedShape()](const Value& object) mutable -> Store::Put {
            Pod pod = decode_pod(object);
            if (previous && *previous == *pod.shape) pod.shape = previous;
            previous = pod.shape;
            return [&, pod = std::move(pod)]() mutable { return cluster.put_pod(std::move(pod)); };
          },
          [&](const ObjectKey& key) { return cluster.erase_pod(key); },
          [&](const StillListed& listed) { return cluster.unlisted_pods(listed); },
          [&](const Value& object, std::string_view fault) -> Store::Put {
            return [&, pod = unreadable_pod(object, fault)] { return cluster.put_pod(pod); };
          }};
}

Store node_store(Cluster& cluster) {
  return {[&](const Value& object) -> Store::Put {
            return [&, node = decode_node(object)]() mutable { return cluster.put_node(std::move(node)); };
          },
          [&](const ObjectKey& key) { return cluster.erase_node(key.name); },
          unlisted_nodes(cluster, [](const NodeInfo& info) { return info.present; }),
          [&](const Value& object, std::string_view fault) -> Store::Put {
            return [&, node = unreadable_node(object, fault)] { return cluster.put_node(node); };
          }};
}

Store budget_store(BudgetTable& budgets) {
  Store store = table_store(budgets, decode_budget);
  // It might cover any pod of its namespace.
  store.decode_unreadable = [&](const Value& object, std::string_view /*fault*/) -> Store::Put {
    return [&, key = key_of(object)] { return budgets.put(key, {.selector = Selector(), .allowed = 0}); };
  };
  return store;
}

// Where surges are in use, a change in the number of ready pods is news too.
Store replicated_store(Table<Workload>& table, Workload (*decode)(const Value&), const SurgeTables& surge) {
  Store store = table_store(table, decode);
  store.decode = [&table, &surge, decode](const Value& object) -> Store::Put {
    return [&table, &surge, key = key_of(object), workload = decode(object)]() mutable {
      const Workload* old = surge.is_watched ? table.find(key) : nullptr;
      const bool is_news = old != nullptr && old->ready != workload.ready;
      return table.put(key, std::move(workload)) || is_news;
    };
  };
  return store;
}

Store csi_node_store(Cluster& cluster) {
  return {[&](const Value& object) -> Store::Put {
            return [&, key = key_of(object), limits = decode_csi_node(object)] {
              return cluster.put_attach_limits(key.name, limits);
            };
          },
          [&](const ObjectKey& key) { return cluster.put_attach_limits(key.name, {}); },
          unlisted_nodes(cluster, [](const NodeInfo& info) { return !info.attach_limits.empty(); })};
}

Store namespace_store(Cluster& cluster) {
  return {[&](const Value& object) -> Store::Put {
            return [&, key = key_of(object), labels = read_metadata(object).labels] {
              return cluster.put_namespace(key.name, labels);
            };
          },
          [&](const ObjectKey& key) { return cluster.erase_namespace(key.name); },
          [&](const StillListed& listed) { return cluster.namespaces().unlisted(listed); }};
}

Store attachment_store(Cluster& cluster) {
  return {[&](const Value& object) -> Store::Put {
            return [&, key = key_of(object), value = decode_attachment(object)] {
              return cluster.put_attachment(key.name, value);
            };
          },
          [&](const ObjectKey& key) { return cluster.erase_attachment(key.name); },
          [&](const StillListed& listed) { return cluster.attachments().unlisted(listed); }};
}

Store slice_store(Cluster& cluster) {
  return {[&](const Value& object) -> Store::Put {
            return [&, key = key_of(object), slice = decode_slice(object)]() mutable {
              return cluster.put_slice(key.name, std::move(slice));
            };
          },
          [&](const ObjectKey& key) { return cluster.erase_slice(key.name); },
          [&](const StillListed& listed) { return cluster.device_index().slices().unlisted(listed); }};
}

Store resource_claim_store(Cluster& cluster) {
  const auto put = [&](const Value& object, ResourceClaim decoded) -> Store::Put {
    return [&, key = key_of(object), claim = std::move(decoded)]() mutable {
      return cluster.put_resource_claim(key, std::move(claim));
    };
  };
  return {[put](const Value& object) { return put(object, decode_resource_claim(object)); },
          [&](const ObjectKey& key) { return cluster.erase_resource_claim(key); },
          [&](const StillListed& listed) { return cluster.device_index().claims().unlisted(listed); },
          [put](const Value& object, std::string_view fault) {
            return put(object, unreadable_resource_claim(object, fault));
          }};
}

}  // namespace

std::vector<ClusterKind> cluster_kinds(Cluster& cluster) {
  using enum ClusterKind::Use;
  const auto core = [](const char* plural) { return kube::Resource{"", "v1", plural}; };
  const auto apps = [](const char* plural) { return kube::Resource{"apps", "v1", plural}; };
  const auto csi = [](const char* plural) { return kube::Resource{"storage.k8s.io", "v1", plural}; };
  const auto dra = [](const char* plural) { return kube::Resource{"resource.k8s.io", "v1", plural}; };
  DeviceTables& devices = cluster.devices;
  Storage& storage = cluster.storage;
  Workloads& workloads = cluster.workloads;
  SurgeTables& surge = cluster.surge;
  return {
      {"Node", kube::kNodes, Always, node_store(cluster)},
      {"Pod", kube::kPods, Always, pod_store(cluster)},
      {"DaemonSet", apps("daemonsets"), IfReadable, table_store(cluster.daemon_sets, decode_daemon_set)},
      {"Namespace", core("namespaces"), IfReadable, namespace_store(cluster)},
      {"PersistentVolumeClaim", core("persistentvolumeclaims"), IfReadable, table_store(storage.claims, decode_claim)},
      {"PersistentVolume", core("persistentvolumes"), IfReadable, table_store(storage.volumes, decode_volume)},
      {"StorageClass", csi("storageclasses"), IfReadable, table_store(storage.classes, decode_storage_class)},
      {"CSIDriver", csi("csidrivers"), IfReadable, table_store(storage.drivers, decode_storage_driver)},
      {"CSIStorageCapacity", csi("csistoragecapacities"), IfReadable,
       table_store(storage.capacities, decode_storage_capacity)},
      {"CSINode", csi("csinodes"), IfReadable, csi_node_store(cluster)},
      {"VolumeAttachment", csi("volumeattachments"), IfReadable, attachment_store(cluster)},
      {"ReplicaSet", apps("replicasets"), ForDraining,
       replicated_store(workloads.replica_sets, decode_replicated, surge)},
      {"ReplicationController", core("replicationcontrollers"), ForDraining,
       table_store(workloads.replication_controllers, decode_replicated)},
      {"StatefulSet", apps("statefulsets"), ForDraining,
       replicated_store(workloads.stateful_sets, decode_stateful_set, surge)},
      {"Job", {"batch", "v1", "jobs"}, ForDraining, table_store(workloads.jobs, decode_job)},
      {"PodDisruptionBudget", {"policy", "v1", "poddisruptionbudgets"}, ForDraining, budget_store(cluster.budgets)},
      {"Deployment", apps("deployments"), ForSurges, table_store(surge.deployments, decode_deployment)},
      {"Service", core("services"), ForSurges, table_store(surge.services, decode_service)},
      {"ResourceQuota", core("resourcequotas"), ForSurges, table_store(surge.quotas, decode_namespace_quota)},
      {"ResourceSlice", dra("resourceslices"), IfReadable, slice_store(cluster)},
      {"DeviceClass", dra("deviceclasses"), IfReadable, table_store(devices.classes, decode_device_class)},
      {"ResourceClaim", dra("resourceclaims"), ForDevices, resource_claim_store(cluster)},
      {"ResourceClaimTemplate", dra("resourceclaimtemplates"), ForDevices,
       table_store(devices.templates, decode_resource_claim_template)},
      {"DeviceTaintRule", dra("devicetaintrules"), ForDevicesInAnyVersion,
       table_store(devices.taint_rules, decode_device_taint_rule)},
  };
}

}  // namespace plimsoll
