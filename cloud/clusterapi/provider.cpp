#include "cloud/clusterapi/provider.h"

#include <algorithm>

#include "cloud/clusterapi/catalogue.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

class ClusterApi final : public Provider {
 public:
  ClusterApi(kube::Client& client, Settings settings)
      : client_(client),
        settings_(std::make_shared<Settings>(std::move(settings))),
        templates_(client, settings_->namespaces().contains(""), [this] { changed(); }),
        catalogue_(*settings_, [this](const Scalable& scalable) { return templates_.look_up(scalable); }) {}

  void start(Listener listener) override {
    listener_ = std::move(listener);
    scope_.spawn(discover());
  }

  CacheHealth health() override {
    CacheHealth health = health_of(informers_);
    if (!writer_ || !health.settled) return {false, false};
    refresh();
    health.settled = !catalogue_.waiting_for_templates();
    return health;
  }

  const std::vector<Group>& groups() override {
    refresh();
    return catalogue_.groups();
  }

  Symbol gpu_label() const override { return kGpuLabel; }

  Task<Result<>> resize(GroupId group, int from, int to) override {
    const Turns::Turn turn = co_await writer_->take_turn(group);
    const Result<Target> target = in_service(group);
    if (!target) co_return failure_of(target);
    // Only the bound being approached is tested, so that a group outside its bounds can move towards them.
    if (to > from ? to > target->bounds.max : to < target->bounds.min)
      co_return fail(ErrorKind::Conflict, "its bounds have changed");
    co_return co_await writer_->resize(*target, from, to);
  }

  Task<Result<>> remove(Victim victim) override {
    const Turns::Turn turn = co_await writer_->take_turn(victim.group);
    const Result<Target> target = in_service(victim.group);
    if (!target) co_return failure_of(target);
    co_return co_await writer_->remove(*target, victim);
  }

  Task<Result<Fate>> release(Victim victim) override {
    const Turns::Turn turn = co_await writer_->take_turn(victim.group);
    refresh();
    const std::optional<Target> target = catalogue_.target(victim.group);
    if (!target) co_return Fate::Staying;
    co_return co_await writer_->release(*target, victim);
  }

 private:
  void changed() {
    stale_ = true;
    listener_.on_change();
  }

  void refresh() {
    if (!std::exchange(stale_, false)) return;
    catalogue_.rebuild(client_.executor().now(), [this](const Symbol& ns) -> std::string {
      for (const Informer* informer : machine_informers_) {
        const std::string& watched = informer->collection().ns;
        if (!informer->synced() && (watched.empty() || watched == ns.view())) return informer->problem();
      }
      return {};
    });
    templates_.drop_unused();
  }

  Result<Target> in_service(const GroupId& id) {
    const auto group = std::ranges::find(groups(), id, &Group::id);
    std::optional<Target> target = catalogue_.target(id);
    if (!target) return fail(ErrorKind::Busy, "it is no longer a node group");
    if (!group->set_aside.empty()) return fail(ErrorKind::Busy, "{}", group->set_aside);
    return std::move(*target);
  }

  Task<Result<kube::ResourcesByKind>> discover_once() {
    Result<std::vector<std::string>> versions = std::vector(1, settings_->api_version);
    if (settings_->api_version.empty()) versions = co_await kube::discover_versions(client_, settings_->api_group);
    if (!versions) co_return failure_of(versions);
    Result<kube::ResourcesByKind> resources =
        co_await kube::discover_resources(client_, settings_->api_group, versions->front());
    if (resources && !(resources->contains("Machine") && resources->contains("MachineSet"))) {
      co_return fail(ErrorKind::NotFound, "it has no Machines or no MachineSets");
    }
    co_return resources;
  }

  Task<> discover() {
    // An API server that has just started does not know its custom resources yet.
    constexpr int kTriesWhileAbsent = 3;
    RetryPause pause(client_.executor());
    for (int absent = 0;;) {
      const Result<kube::ResourcesByKind> resources = co_await discover_once();
      if (resources) {
        watch(*resources);
        co_return;
      }
      const std::string api =
          quote(settings_->api_version.empty() ? settings_->api_group : settings_->key(settings_->api_version));
      if (failed_with(resources, ErrorKind::NotFound) && ++absent == kTriesWhileAbsent) {
        listener_.on_fatal(
            {ErrorKind::NotFound,
             fmt::format("the management cluster does not serve {}: {}; install Cluster API there, or check "
                         "--cloud-config, CAPI_GROUP and CAPI_VERSION",
                         api, resources.error().message)});
        co_return;
      }
      log::warning("cannot discover {}: {}; trying again", api, resources.error().message);
      co_await pause.wait();
    }
  }

  // Each is optional, so that a permission missing for one kind or namespace leaves the rest working.
  const Informer& watch(const kube::Resource& resource, const std::string& ns, Store store) {
    return informers_.emplace_back(client_, Collection{resource, ns}, Informer::Need::Optional, std::move(store),
                                   [this] { changed(); });
  }

  void watch(const kube::ResourcesByKind& resources) {
    const auto echo = [this](const auto& object) {
      catalogue_.note_newer(object);
      changed();
    };
    writer_ = std::make_unique<Writer>(client_, settings_, resources, Writer::Echo{echo, echo});
    Inventory& inventory = catalogue_.inventory;
    for (const std::string& ns : settings_->namespaces()) {
      const auto machine = [settings = settings_](const kube::Value& object) {
        return decode_machine(object.json(), *settings);
      };
      machine_informers_.push_back(&watch(resources.at("Machine"), ns, table_store(inventory.machines, machine)));
      for (const Symbol& kind : {kMachineSet, kMachineDeployment, kMachinePool}) {
        if (!resources.contains(kind.view())) continue;
        const auto scalable = [settings = settings_, kind](const kube::Value& object) {
          return decode_scalable(object.json(), kind, *settings);
        };
        const Informer& informer = watch(resources.at(kind.str()), ns, table_store(inventory.of_kind(kind), scalable));
        if (kind == kMachineSet) machine_informers_.push_back(&informer);
      }
      const auto cluster = [](const kube::Value& object) { return decode_cluster(object.json()); };
      if (resources.contains("Cluster")) watch(resources.at("Cluster"), ns, table_store(catalogue_.clusters, cluster));
    }
  }

  kube::Client& client_;
  // Shared with decoders, which run on the transport's thread and may outlive this object.
  std::shared_ptr<const Settings> settings_;
  Listener listener_;
  Templates templates_;
  Catalogue catalogue_;
  std::unique_ptr<Writer> writer_;
  bool stale_ = true;
  std::list<Informer> informers_;
  std::vector<const Informer*> machine_informers_;  // Without these, no group's Machines are known.
  Scope scope_;
};

}  // namespace

std::unique_ptr<Provider> make_provider(kube::Client& management, Settings settings) {
  return std::make_unique<ClusterApi>(management, std::move(settings));
}

}  // namespace plimsoll::clusterapi
