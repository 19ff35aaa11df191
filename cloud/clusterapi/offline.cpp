// Node groups from Cluster API's objects in files.
#include <array>

#include "cloud/clusterapi/catalogue.h"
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

class GroupsInFiles final : public OfflineGroups {
 public:
  explicit GroupsInFiles(const Settings& settings) : settings_{settings, for_machine_api(settings)} {
    for (Settings& dialect : settings_) {
      // Whether a group exists is only known once both dialects, and perhaps a cluster, have been read.
      dialect.expects_named = false;
      catalogues_.emplace_back(dialect, [this](const Scalable& scalable) { return look_up(scalable); });
    }
  }

  bool try_put(const Json& object) override {
    const std::string_view api_group = cut(object["apiVersion"].text(), '/').before;
    const Symbol kind = object["kind"].text();
    const ObjectKey key = key_of(kube::Value(object));
    if (kind.view().starts_with("Machine") && key.name.empty())
      throw kube::DecodeError(fmt::format("this {} has no metadata.name", kind));
    if (api_group.starts_with("infrastructure.") &&
        (kind.view().ends_with("Template") || kind.view().ends_with("Pool"))) {
      templates_[{kind.str(), key}] = decode_machine_template(object);
      return true;
    }
    const size_t dialect = api_group == kMachineApiGroup ? 1 : 0;
    const Settings& settings = settings_.at(dialect);
    Catalogue& catalogue = catalogues_.at(dialect);
    if (api_group != settings.api_group) return false;
    if (kind == kMachineSet || kind == kMachineDeployment || kind == kMachinePool) {
      check_types(kube::Value(object));
      Scalable scalable = decode_scalable(object, kind, settings);
      if (!scalable.replicas && object["status"].is_null()) scalable.replicas = 0;
      catalogue.inventory.of_kind(kind).put(key, std::move(scalable));
    } else if (kind.view() == "Machine") {
      catalogue.inventory.machines.put(key, decode_machine(object, settings));
    } else if (kind.view() == "Cluster") {
      catalogue.clusters.put(key, decode_cluster(object));
    } else {
      return false;
    }
    return true;
  }

  std::vector<Group> build(Time now) override {
    std::vector<Group> groups;
    for (Catalogue& catalogue : catalogues_) {
      Deadline deadline(now);
      catalogue.rebuild(deadline, [](const Symbol& /*ns*/) { return std::string(); });
      groups.insert(groups.end(), catalogue.groups().begin(), catalogue.groups().end());
    }
    return groups;
  }

 private:
  Templates::Answer look_up(const Scalable& scalable) const {
    const auto found = templates_.find({scalable.template_kind.kind, {scalable.key.ns, scalable.template_name}});
    if (found != templates_.end()) return {.found = &found->second};
    return {.problem = "its template is not in the files"};
  }

  std::array<Settings, 2> settings_;  // Cluster API's own dialect, and OpenShift's.
  std::vector<Catalogue> catalogues_;
  std::map<std::pair<std::string, ObjectKey>, MachineTemplate> templates_;  // By kind and name.
};

}  // namespace

Result<std::unique_ptr<OfflineGroups>> make_offline_groups(const ProviderOptions& options,
                                                           const Environment& environment) {
  const Result<Settings> settings = make_settings(options, environment);
  if (!settings) return failure_of(settings);
  return std::make_unique<GroupsInFiles>(*settings);
}

}  // namespace plimsoll::clusterapi
