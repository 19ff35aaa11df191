#include "cloud/oci/provider.h"

#include <algorithm>

#include "cloud/oci/node_links.h"
#include "cloud/oci/search_account.h"
#include "cloud/polled/fresh_nodes.h"
#include "cloud/warnings.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

// Empty for a pool that is not to be managed.
std::optional<PoolRef> discovered(const DiscoveryRule& rule, const Json& pool) {
  if (!rule.matches(pool) || pool["id"].text().empty() || is_being_deleted(pool)) return std::nullopt;
  PoolRef ref = rule.bounds;
  ref.id = pool["id"].str();
  if (ref.kind == PoolKind::InstancePool) return ref;
  ref.min = parse_size(pool["freeformTags"]["minSize"].text()).value_or(ref.min);
  ref.max = parse_size(pool["freeformTags"]["maxSize"].text()).value_or(ref.max);
  return ref;
}

class Oci final : public Provider {
 public:
  Oci(kube::Client& workload, net::Transport& transport, Settings settings)
      : Provider(kDescriptor),
        workload_(workload),
        settings_(std::move(settings)),
        endpoints_(workload.executor(), transport, settings_.environment) {
    api_.may_write = [&workload] { return workload.may_write(); };
  }

  Result<> configure() {
    return endpoints_.configure().and_then([&] { return identity_.configure(); });
  }

  void start(Listener listener) override {
    listener_ = std::move(listener);
    links_ = std::make_unique<NodeLinks>(workload_, api_, settings_, pools_, [this] { changed(); });
    for (const PoolRef& ref : settings_.named) manage(ref);
    discovery_tried_ = settings_.discovery.empty();
    if (!discovery_tried_) scope_.spawn(discover());
    if (settings_.named.empty() && settings_.discovery.empty()) no_group_warning_.found_none(search_);
  }

  void refresh() override {
    if (!settled_ || !std::exchange(stale_, false)) return;
    groups_.clear();
    for (const auto& [id, pool] : pools_) {
      if (!pool.is_managed || !pool.has_been_tried()) continue;
      Group& group = groups_.emplace_back(pool.group());
      if (group.min_size > group.max_size) {
        group.set_aside = fmt::format("its minimum size {} is above its maximum {}; correct its minSize or maxSize tag",
                                      group.min_size, group.max_size);
      }
    }
    links_->link(groups_);
  }

  // Linking instances to nodes may read addresses and mark Nodes, which is not for a standby to do.
  void warm_up() override {}

  // An increase that goes unseen may be made again in another pool, where no condition on the write stops it.
  Task<> catch_up() override {
    if (!settled_) co_return;  // Its first readings are under way.
    Executor& executor = workload_.executor();
    const Time began = executor.now();
    for (auto& [id, pool] : pools_) pool.hurry();
    const auto is_behind = [&](const auto& entry) { return entry.second.is_managed && entry.second.tried() < began; };
    while (std::ranges::any_of(pools_, is_behind) && executor.now() < began + 5s) co_await sleep_for(executor, 50ms);
  }

  CacheHealth health() const override { return {settled_, settled_ && links_->informer().live()}; }
  const std::vector<Group>& groups() const override { return groups_; }
  std::string account_of_search() const override { return search_; }
  std::vector<Problem> problems() const override {
    std::vector<Problem> found;
    for (const auto& [id, pool] : pools_) {
      if (!pool.is_managed || pool.problem().empty()) continue;
      found.push_back({fmt::format("pool {} cannot be read: {}", id, pool.problem()),
                       "check the daemon's OCI credentials and policy, and the pool's OCID"});
    }
    return found;
  }
  Duration clock_lead() const override { return endpoints_.clock_lead(); }

  // Pools are never forgotten, since a task may still be at work on one.
  Task<Result<>> resize(GroupId group, int from, int to) override { return pools_.at(group).resize(from, to); }
  Task<Result<>> remove(Victim victim) override {
    return pools_.at(victim.group).remove(victim, [this, victim] { return check_link(victim); });
  }

  Task<Result<Fate>> release(Victim victim) override {
    // Nothing tells that it is safe to take that node back.
    if (!victim.group.view().starts_with("ocid1.")) co_return Fate::Going;
    if (!pools_.contains(victim.group)) {
      PoolRef ref;
      ref.id = victim.group.str();
      ref.kind = ref.id.starts_with("ocid1.nodepool") ? PoolKind::NodePool : PoolKind::InstancePool;
      manage(ref);
      pools_.at(victim.group).is_managed = false;
    }
    co_return co_await pools_.at(victim.group).release(victim.instance, victim.resumed);
  }

 private:
  using Listings = std::vector<std::optional<Json::Array>>;

  // An instance pool drains nothing, so the instance must be known to have no node but the one that the caller saw.
  Task<Result<>> check_link(Victim victim) {
    const Result<> current = co_await links_->check_is_current();
    if (!current) co_return current;
    refresh();
    const Group* group = find_group(victim.group);
    if (group == nullptr) co_return fail(ErrorKind::Busy, "it is no longer a node group");
    const Instance* instance = group->find_instance(victim.instance);
    if (instance == nullptr) co_return fail(ErrorKind::Busy, "its pool no longer lists it");
    co_return polled::check_link(*instance, victim.node);
  }

  void changed() {
    // A pool that cannot be read holds back only its own removals.
    const auto tried = [](const auto& entry) { return entry.second.has_been_tried(); };
    settled_ = settled_ || (discovery_tried_ && links_->informer().synced() && std::ranges::all_of(pools_, tried));
    stale_ = true;
    listener_.on_change();
  }

  void manage(const PoolRef& ref) {
    Pool& pool =
        pools_.try_emplace(ref.id, ref, api_, settings_, workload_.executor(), [this] { changed(); }).first->second;
    pool.ref = ref;
    pool.is_managed = true;
  }

  Task<> discover() {
    // For each rule. After a failure its last good list stays.
    Listings listed(settings_.discovery.size());
    while (true) {
      Duration pause = settings_.refresh_interval;
      for (size_t i = 0; i < listed.size(); ++i) {
        Result<Json::Array> pools = co_await list_pools(settings_.discovery[i]);
        if (pools) {
          listed[i] = std::move(*pools);
        } else {
          log::warning("cannot discover pools: {}; trying again", pools.error().message);
          pause = std::min<Duration>(pause, 10s);
        }
      }
      adopt(listed);
      // A question ends as soon as discovery has been tried, and must not miss the warning.
      co_await warn_if_no_pools(listed);
      discovery_tried_ = true;
      changed();
      co_await sleep_for(workload_.executor(), pause);
    }
  }

  Task<Result<Json::Array>> list_pools(const DiscoveryRule& rule) {
    const std::string compartment = url_escape(rule.compartment);
    if (rule.bounds.kind == PoolKind::InstancePool)
      return api_.list(Service::Compute, "/instancePools?compartmentId=" + compartment);
    return api_.list(Service::Oke,
                     fmt::format("/nodePools?clusterId={}&compartmentId={}", url_escape(rule.cluster), compartment));
  }

  Task<> warn_if_no_pools(Listings listed) {
    if (manages_a_pool()) {
      no_group_warning_.found_some();
      co_return;
    }
    std::vector<std::string> accounts;
    for (size_t i = 0; i < listed.size(); ++i) {
      const DiscoveryRule& rule = settings_.discovery[i];
      std::optional<Json::Array>& pools = listed[i];
      // OCI applies the cluster's id itself, so a wrong one shows nothing.
      if (rule.bounds.kind == PoolKind::NodePool && (!pools || pools->empty())) {
        Result<Json::Array> of_any_cluster =
            co_await api_.list(Service::Oke, "/nodePools?compartmentId=" + url_escape(rule.compartment));
        if (of_any_cluster) pools = std::move(*of_any_cluster);
      }
      accounts.push_back(account_of(rule, pools ? &*pools : nullptr));
    }
    search_ = list_a_few(accounts, " ");
    no_group_warning_.found_none(search_);
  }

  bool manages_a_pool() const {
    return std::ranges::any_of(pools_, [](const auto& entry) { return entry.second.is_managed; });
  }

  // The last rule that matches a pool sets its bounds.
  void adopt(const Listings& listed) {
    for (auto& [id, pool] : pools_) pool.is_managed = false;
    for (size_t i = 0; i < listed.size(); ++i) {
      for (const Json& pool : listed[i].value_or(Json::Array())) {
        if (const std::optional<PoolRef> ref = discovered(settings_.discovery[i], pool)) manage(*ref);
      }
    }
    stale_ = true;
  }

  kube::Client& workload_;
  Settings settings_;
  Endpoints endpoints_;
  Identity identity_{settings_, endpoints_};
  Api api_{endpoints_, identity_};
  Listener listener_;
  NodeLinks::Pools pools_;
  std::unique_ptr<NodeLinks> links_;
  std::vector<Group> groups_;
  NoGroupWarning no_group_warning_;
  std::string search_ = "No flag names a pool; give --nodes or --node-group-auto-discovery.";
  bool stale_ = true;
  bool discovery_tried_ = false;
  bool settled_ = false;
  Scope scope_;
};

Result<ProviderSetup> set_up(const ProviderOptions& options, const Environment& environment) {
  const Result<Settings> settings = make_settings(options, environment);
  if (!settings) return failure_of(settings);
  return ProviderSetup{[settings = *settings](const ProviderSetup::Wiring& wiring) {
    return make_provider(wiring.workload, wiring.requests, settings);
  }};
}

}  // namespace

const ProviderDescriptor kDescriptor{.name = "oci",
                                     .nodes_form = "MIN:MAX:OCID",
                                     .cloud_config_meaning = "OCI's settings file",
                                     .gpu_label = "node.kubernetes.io/instance-type",
                                     .set_up = set_up};

Result<std::unique_ptr<Provider>> make_provider(kube::Client& workload, net::Transport& transport, Settings settings) {
  auto provider = std::make_unique<Oci>(workload, transport, std::move(settings));
  if (const Result<> configured = provider->configure(); !configured) return failure_of(configured);
  return provider;
}

}  // namespace plimsoll::oci
