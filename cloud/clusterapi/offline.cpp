// Node groups from Cluster API's objects in files.
#include <array>
#include <deque>
#include <ranges>

#include "cloud/clusterapi/annotations.h"
#include "cloud/clusterapi/catalogue.h"
#include "cloud/clusterapi/declarations.h"
#include "cloud/clusterapi/provider.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

// No server has checked the file.
void check_types(const kube::Value& scalable) {
  scalable.for_field("spec", 0, [](const kube::Value& spec) {
    spec.for_field("replicas", 0, [](const kube::Value& replicas) { replicas.count(); });
  });
  scalable.for_field("metadata", 0, [](const kube::Value& metadata) {
    metadata.for_field("annotations", 0, [](const kube::Value& map) {
      map.for_entries([](std::string_view name, const kube::Value& value) {
        if (name != kPriceAnnotation) value.text();
      });
    });
  });
}

const kube::Kind kMachineAutoscaler{"autoscaling.openshift.io", "v1beta1", "MachineAutoscaler"};

// Cluster API's own, or OpenShift's.
class Dialect {
 public:
  Dialect(Settings settings, kube::Overlay& objects)
      : settings_(std::move(settings)),
        objects_(objects),
        catalogue_(settings_, [this](const Scalable& scalable) { return look_up(scalable); }) {}

  bool try_put(const Json& object, const kube::Kind& kind) {
    const ObjectKey key = key_of(kube::Value(object));
    const bool is_autoscaler = settings_.is_machine_api() && kind.is(kMachineAutoscaler);
    if (kind.group != settings_.api_group && !is_autoscaler) return false;
    if (kind.name == "Machine") {
      catalogue_.inventory.machines.put(key, decode_machine(object, settings_));
      return true;
    }
    const bool is_scalable = std::ranges::count(kScalableKinds, kind.name) > 0;
    if (is_scalable) check_types(kube::Value(object));
    if (kind.name == "Cluster") check_topology(kube::Value(object));
    if (!is_scalable && !is_autoscaler && kind.name != "Cluster" && kind.name != "ClusterClass") return false;
    objects_.add(object);
    if (kind.name != "ClusterClass") versions_.try_emplace(key.ns.str(), kind.version);
    return true;
  }

  void build(Time now, GroupChanges& result) {
    std::map<GroupId, GroupChanges::Change> changes;
    for (const auto& [ns, version] : versions_) {
      for (auto& [key, scalable] : find_scalables(ns, version, result)) put(scalable, changes, result);
    }
    Deadline deadline(now);
    catalogue_.rebuild(deadline, [](const Symbol& /*ns*/) { return std::string(); });
    for (const Group& group : catalogue_.groups()) {
      auto change = changes.extract(group.id);
      if (!change) continue;
      change.mapped().group = group;
      result.changes.push_back(std::move(change.mapped()));
      std::erase(result.unmanaged, group.id);
    }
  }

 private:
  static constexpr std::array<const char*, 3> kScalableKinds{"MachineDeployment", "MachinePool", "MachineSet"};

  ScalablesInFiles find_scalables(const std::string& ns, const std::string& version, GroupChanges& result) {
    const auto kind = [&](const char* name) { return kube::Kind{settings_.api_group, version, name}; };
    ScalablesInFiles scalables;
    for (const char* name : kScalableKinds) {
      for (const auto& [own_name, object] : objects_.of(kind(name), ns)) {
        const bool is_declared = !object.manifest.is_null();
        scalables[{name, own_name}] = {object.existing, object.result(), is_declared || !objects_.is_live(),
                                       is_declared};
      }
    }
    objects_.for_live(kind("Machine"), ns, [&](const Json& machine) {
      catalogue_.inventory.machines.put(key_of(kube::Value(machine)), decode_machine(machine, settings_));
    });
    for (const auto& [name, cluster] : objects_.of(kind("Cluster"), ns)) {
      catalogue_.clusters.put({ns, name}, decode_cluster(cluster.result()));
      const Json& topology = cluster.result()["spec"]["topology"];
      if (cluster.manifest.is_null() || topology.is_null()) continue;
      const bool has_reference = topology["classRef"].is_object();
      const Json& class_ns = has_reference ? topology["classRef"]["namespace"] : topology["classNamespace"];
      const auto* found = objects_.find(kind("ClusterClass"), class_ns.is_null() ? ns : class_ns.text(),
                                        (has_reference ? topology["classRef"]["name"] : topology["class"]).text());
      apply_topology(cluster.result(), cluster.existing, found != nullptr ? found->result() : Json(), scalables);
    }
    if (!settings_.is_machine_api()) return scalables;
    for (const Json* autoscaler : objects_.manifests_of(kMachineAutoscaler, ns)) {
      if (try_apply_machine_autoscaler(*autoscaler, settings_, scalables)) continue;
      result.left_out.emplace_back(fmt::format("MachineAutoscaler {}/{}", ns, (*autoscaler)["metadata"]["name"].text()),
                                   fmt::format("its target {} was not found in its namespace",
                                               quote((*autoscaler)["spec"]["scaleTargetRef"]["name"].text())));
    }
    return scalables;
  }

  void put(const ScalableInFiles& object, std::map<GroupId, GroupChanges::Change>& changes, GroupChanges& result) {
    const kube::Kind kind = kube::Kind::of(object.after);
    Scalable scalable = decode_scalable(object.after, kind.name, settings_);
    GroupChanges::Change change{.states_target = scalable.replicas.has_value()};
    if (!object.before.is_null()) {
      const Scalable before = decode_scalable(object.before, kind.name, settings_);
      change.target_before = before.replicas;
      change.has_new_spec = spec_version(before) != spec_version(scalable);
      // As Cluster API's webhook does, when a manifest no longer states them.
      if (!scalable.replicas) scalable.replicas = before.replicas;
    } else if (objects_.is_live() ? objects_.knows_all(kind, scalable.key.ns.view())
                                  : scalable.from_topology && !scalable.replicas) {
      change.target_before = 0;
      if (!scalable.replicas)
        scalable.replicas = settings_.is_machine_api() ? 1 : read_bounds(scalable, settings_).value_or(Bounds()).min;
    }
    if (!scalable.replicas && object.after["status"].is_null()) scalable.replicas = 0;
    if (object.is_in_files) changes[scalable.id()] = change;
    if (object.is_declared && scalable.deployment.empty()) result.unmanaged.push_back(scalable.id());
    // The others are here only to claim their own Machines. The provider has told of them.
    if (!object.is_in_files) scalable.annotations.erase(settings_.key("cluster-api-autoscaler-node-group-max-size"));
    if (!object.is_in_files) scalable.annotations.erase(settings_.key("cluster-api-autoscaler-node-group-min-size"));
    const ObjectKey key = scalable.key;
    catalogue_.inventory.of_kind(scalable.kind).put(key, std::move(scalable));
  }

  Templates::Answer look_up(const Scalable& scalable) {
    const auto& [group, version, kind] = scalable.template_kind;
    const auto* found =
        kind.empty() ? nullptr
                     : objects_.find({group, version, kind}, scalable.key.ns.view(), scalable.template_name.view());
    if (found == nullptr) return {.problem = "its template is not in the files"};
    return {.found = &templates_.emplace_back(decode_machine_template(found->result()))};
  }

  Settings settings_;
  kube::Overlay& objects_;
  Catalogue catalogue_;
  std::map<std::string, std::string> versions_;  // By namespace, the API version in which the files speak of it.
  std::deque<MachineTemplate> templates_;
};

class GroupsInFiles final : public OfflineGroups {
 public:
  explicit GroupsInFiles(const Settings& settings) {
    for (Settings dialect : {for_machine_api(settings), settings}) {
      // Whether a group exists is only known once both dialects, and perhaps a cluster, have been read.
      dialect.expects_named = false;
      dialects_.emplace_back(std::move(dialect), objects_);
    }
  }

  void read_from(kube::ListObjects live) override { objects_ = kube::Overlay(std::move(live)); }

  bool try_put(const Json& object) override {
    const kube::Kind kind = kube::Kind::of(object);
    if (kind.name.starts_with("Machine") && object["metadata"]["name"].text().empty())
      throw kube::DecodeError(fmt::format("this {} has no metadata.name", kind.name));
    if (kind.group.starts_with("infrastructure.") && (kind.name.ends_with("Template") || kind.name.ends_with("Pool"))) {
      objects_.add(object);
      return true;
    }
    return std::ranges::any_of(dialects_, [&](Dialect& dialect) { return dialect.try_put(object, kind); });
  }

  GroupChanges build(Time now) override {
    GroupChanges result;
    for (Dialect& dialect : std::views::reverse(dialects_)) dialect.build(now, result);
    for (const auto& [kind, error] : objects_.failures())
      result.left_out.emplace_back("The cluster's " + kind, "they could not be read: " + error.message);
    return result;
  }

 private:
  kube::Overlay objects_{nullptr};
  std::deque<Dialect> dialects_;
};

}  // namespace

Result<std::unique_ptr<OfflineGroups>> make_offline_groups(const ProviderOptions& options,
                                                           const Environment& environment) {
  const Result<Settings> settings = make_settings(options, environment);
  if (!settings) return failure_of(settings);
  return std::make_unique<GroupsInFiles>(*settings);
}

}  // namespace plimsoll::clusterapi
