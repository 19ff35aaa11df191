#include "cloud/clusterapi/provider.h"

#include <algorithm>

#include "cloud/clusterapi/catalogue.h"
#include "cloud/clusterapi/search_account.h"
#include "cloud/warnings.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

class ClusterApi final : public Provider {
 public:
  ClusterApi(kube::Client& client, Settings settings)
      : Provider(kDescriptor),
        client_(client),
        settings_(std::make_shared<Settings>(std::move(settings))),
        templates_(client, settings_->namespaces().contains(""), [this] { changed(); }),
        catalogue_(*settings_, [this](const Scalable& scalable) { return templates_.look_up(scalable); }),
        rebuilt_(client.executor()) {}

  void start(Listener listener) override {
    listener_ = std::move(listener);
    scope_.spawn(discover());
    scope_.spawn(follow_time());
  }

  void refresh() override {
    if (!writer_ || !health_of(informers_).settled || !std::exchange(stale_, false)) return;
    Deadline deadline(client_.server_time());
    catalogue_.rebuild(deadline, [this](const Symbol& ns) -> std::string {
      for (const Informer* informer : machine_informers_) {
        const std::string& watched = informer->collection().ns;
        if (!informer->synced() && (watched.empty() || watched == ns.view())) return informer->problem();
      }
      return {};
    });
    templates_.drop_unused();
    warn_if_no_groups();
    const Time next = deadline.earliest() == kNever ? kNever : deadline.earliest() - client_.clock_lead();
    if (std::exchange(outdated_at_, next) != next) rebuilt_.notify();
  }

  CacheHealth health() const override {
    const CacheHealth health = health_of(informers_);
    if (!writer_ || !health.settled) return {false, false};
    // A question ends as soon as this has settled, and must not miss the warning.
    const bool owes_warning = groups().empty() && look_around_ == LookAround::UnderWay;
    return {catalogue_.is_complete() && !owes_warning, health.live};
  }

  const std::vector<Group>& groups() const override { return catalogue_.groups(); }
  Duration clock_lead() const override { return client_.clock_lead(); }

  std::string account_of_search() const override {
    Search search;
    const Inventory& inventory = catalogue_.inventory;
    for (const Table<Scalable>* table : {&inventory.deployments, &inventory.pools, &inventory.sets}) {
      for (const auto& [key, scalable] : *table) search.objects.push_back(&scalable);
    }
    for (const Informer* informer : scalable_informers_) {
      const Collection& watched = informer->collection();
      if (informer->synced()) continue;
      search.unreadable.push_back(watched.resource.plural +
                                  (watched.ns.empty() ? "" : " in namespace " + quote(watched.ns)));
    }
    for (const Scalable& scalable : elsewhere_) search.objects.push_back(&scalable);
    if (look_around_ == LookAround::Failed) search.unreadable.emplace_back("other namespaces");
    return account_of(search, *settings_);
  }

  Task<Result<>> check_permissions(GroupId group, Change change) override {
    refresh();
    const std::optional<Scalable> scalable = Scalable::from_id(group);
    if (!scalable || find_group(group) == nullptr) co_return Result<>();
    Result<> allowed = co_await management_->check_may_resize(*scalable);
    if (allowed && change == Change::Shrink) allowed = co_await management_->check_may_mark(scalable->key.ns);
    co_return allowed;
  }

  Task<Result<>> rehearse(Victim victim) override {
    const Result<Target> target = in_service(victim.group);
    if (!target) co_return failure_of(target);
    co_return co_await writer_->rehearse(*target, victim);
  }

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
    if (!writer_) co_return fail(ErrorKind::Busy, "Cluster API has not been discovered");
    if (victim.group.empty()) victim = victim_on(victim.node);
    const std::optional<Scalable> group = Scalable::from_id(victim.group);
    // Nothing tells that it is safe to take that node back.
    if (!group) co_return Fate::Going;
    const Turns::Turn turn = co_await writer_->take_turn(victim.group);
    co_return co_await writer_->release(*group, victim.instance);
  }

 private:
  enum class LookAround { NotBegun, UnderWay, Done, Failed };

  void changed() {
    stale_ = true;
    listener_.on_change();
  }

  void warn_if_no_groups() {
    if (!groups().empty()) {
      no_group_warning_.found_some();
      elsewhere_.clear();
      if (look_around_ != LookAround::UnderWay) look_around_ = LookAround::NotBegun;
      return;
    }
    // OpenShift's twins have one namespace, and usually there are none.
    const bool may_be_elsewhere =
        (settings_->stands_alone || settings_->is_machine_api()) && !settings_->namespaces().contains("");
    if (may_be_elsewhere && look_around_ == LookAround::NotBegun) scope_.spawn(look_around());
    if (settings_->stands_alone && look_around_ != LookAround::UnderWay)
      no_group_warning_.found_none(account_of_search());
  }

  // The watches of a mistyped namespace show nothing, so the others are listed once, if the role allows it.
  Task<> look_around() {
    look_around_ = LookAround::UnderWay;
    const std::set<std::string> watched = settings_->namespaces();
    Result<std::vector<Scalable>> found = co_await management_->list_everywhere();
    look_around_ = found ? LookAround::Done : LookAround::Failed;
    if (found) elsewhere_ = std::move(*found);
    std::erase_if(elsewhere_, [&](const Scalable& scalable) { return watched.contains(scalable.key.ns.str()); });
    changed();
  }

  // Without a group if no Machine of one has that node.
  Victim victim_on(const Symbol& node) const {
    for (const auto& [scalable, machines] : catalogue_.inventory.machines_by_group(*settings_)) {
      const auto machine = std::ranges::find(machines, node, &Machine::node);
      if (scalable != nullptr && machine != machines.end()) return {scalable->id(), (*machine)->id(), node};
    }
    return {};
  }

  // What is said of the groups can change with time alone.
  Task<> follow_time() {
    while (true) {
      co_await rebuilt_.wait(outdated_at_);
      if (client_.executor().now() < outdated_at_) continue;
      outdated_at_ = kNever;
      changed();
    }
  }

  Result<Target> in_service(const GroupId& id) {
    refresh();
    const Group* group = find_group(id);
    std::optional<Target> target = group != nullptr ? catalogue_.target(*group) : std::nullopt;
    if (!target) return fail(ErrorKind::Busy, "it is no longer a node group");
    if (!group->set_aside.empty()) return fail(ErrorKind::Busy, "{}", group->set_aside);
    return std::move(*target);
  }

  Task<Result<kube::ResourcesByKind>> discover_once() {
    const auto versions = co_await kube::discover_versions(client_, settings_->api_group, settings_->api_version);
    if (!versions) co_return failure_of(versions);
    Result<kube::ResourcesByKind> resources =
        co_await kube::discover_resources(client_, settings_->api_group, versions->front());
    if (resources && !(resources->contains("Machine") && resources->contains("MachineSet"))) {
      co_return fail(ErrorKind::NotFound, "it has no {}s", resources->contains("Machine") ? "MachineSet" : "Machine");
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
    management_ = std::make_unique<Management>(client_, settings_, resources, Management::Echo{echo, echo});
    writer_ = std::make_unique<Writer>(*management_);
    Inventory& inventory = catalogue_.inventory;
    for (const std::string& ns : settings_->namespaces()) {
      const Decoder<Machine> machine = management_->machine_decoder();
      machine_informers_.push_back(&watch(resources.at("Machine"), ns, table_store(inventory.machines, machine)));
      for (const Symbol& kind : {kMachineSet, kMachineDeployment, kMachinePool}) {
        if (!resources.contains(kind.view())) continue;
        const Decoder<Scalable> scalable = management_->scalable_decoder(kind);
        const Informer& informer = watch(resources.at(kind.str()), ns, table_store(inventory.of_kind(kind), scalable));
        scalable_informers_.push_back(&informer);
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
  std::unique_ptr<Management> management_;
  std::unique_ptr<Writer> writer_;
  bool stale_ = true;
  Time outdated_at_ = kNever;
  Signal rebuilt_;
  std::list<Informer> informers_;
  std::vector<const Informer*> machine_informers_;  // Without these, no group's Machines are known.
  std::vector<const Informer*> scalable_informers_;
  NoGroupWarning no_group_warning_;
  LookAround look_around_ = LookAround::NotBegun;
  std::vector<Scalable> elsewhere_;  // As they were then. Only for the warning.
  Scope scope_;
};

constexpr std::string_view kGpuLabel = "cluster-api/accelerator";
constexpr ProviderDescriptor::Switch kAuthoritative{
    "clusterapi-cloud-config-authoritative", "Without --cloud-config, the management cluster is the one this runs in"};

template <bool is_openshift>
Result<ProviderSetup> set_up(const ProviderOptions& options, const Environment& environment) {
  Result<Settings> settings = make_settings(options, environment);
  if (!settings) return failure_of(settings);
  const bool with_twins =
      is_openshift && !settings->is_machine_api() && environment("OPENSHIFT_CLUSTERAPI_DISABLE").empty();
  if ((is_openshift && !with_twins) || settings->is_machine_api()) settings = for_machine_api(*settings);
  const auto make = with_twins ? make_openshift_provider : make_provider;
  ProviderSetup setup{
      [make, settings = *settings](const ProviderSetup::Wiring& wiring) { return make(wiring.management, settings); }};
  if (!options.cloud_config.empty() || options.is_on(kAuthoritative.name))
    setup.management_kubeconfig = options.cloud_config;
  return setup;
}

}  // namespace

const ProviderDescriptor kDescriptor{.name = "clusterapi",
                                     .nodes_form = "MIN:MAX:Kind/namespace/name",
                                     .cloud_config_meaning = "Kubeconfig of the management cluster",
                                     .switches = {&kAuthoritative, 1},
                                     .gpu_label = kGpuLabel,
                                     .set_up = set_up<false>,
                                     .offline_groups = make_offline_groups};

const ProviderDescriptor kOpenShiftDescriptor{.name = "openshift",
                                              .alias = "openshift-machine-api",
                                              .gpu_label = kGpuLabel,
                                              .set_up = set_up<true>,
                                              .offline_groups = make_offline_groups};

std::unique_ptr<Provider> make_provider(kube::Client& management, Settings settings) {
  return std::make_unique<ClusterApi>(management, std::move(settings));
}

}  // namespace plimsoll::clusterapi
