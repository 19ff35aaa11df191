#include "test/sim/process.h"

#include "cloud/clusterapi/provider.h"
#include "cloud/grpc/provider.h"
#include "cloud/oci/provider.h"
#include "controller/replica.h"
#include "test/sim/objects.h"
#include "test/sim/oci_account.h"

namespace plimsoll::sim {
namespace {

// The defaults, with the long waits shortened so that a few virtual minutes hold many removals.
AutoscalerSettings settings_for(Stage& stage, const Process::Options& options) {
  const Spending spending = options.spending;
  Timeline& timeline = stage.timeline;
  AutoscalerSettings settings;
  if (spending != Spending::Unpriced) {
    for (const auto& [group, price] : hourly_prices())
      settings.groups.prices.given[is_oci(stage.world) ? Symbol(pool_ocid(stage.world, group.str())) : group] = price;
  }
  settings.consolidation.enabled = spending == Spending::Consolidating;
  settings.batch.serves_requests = stage.loads.requests;
  settings.batch.request_back_off = 20s;
  settings.groups.ok_unready_count = 1;
  settings.back_off = {20s, 10min, 30min};
  settings.scale_down.delay_after_add = 10s;
  settings.scale_down.delay_after_failure = 10s;
  settings.scale_down.max_drains = timeline.between(1, 3);
  settings.drain.max_eviction_time = 30s;
  settings.scale_down.recheck_after_failure = 20s;
  settings.drain.cordon = timeline.chance(0.8);
  settings.soft_taints.batch_size = timeline.chance(0.5) ? 10 : 1;
  settings.scale_down.eviction.surges = stage.loads.surges;
  settings.drain.surge_timeout = kSurgeTimeout;
  settings.scale_up.steers_pods = stage.loads.steering;
  options.controls->apply(settings);
  return settings;
}

std::unique_ptr<Provider> provider_for(World world, const Process::Options& options, kube::Client& workload,
                                       kube::Client& management, net::Transport& transport) {
  const GroupOptions defaults{.unneeded_time = 10s, .unready_time = 40s, .provision_time = kProvisionTime};
  if (world == World::Grpc)
    return grpc::make_provider(workload, transport, {.authority = "grpc:8086", .defaults = defaults});
  if (has_machines(world)) {
    const clusterapi::Settings settings{.discovery = {{}}, .defaults = defaults};
    return (world == World::OpenShift ? clusterapi::make_openshift_provider : clusterapi::make_provider)(management,
                                                                                                         settings);
  }
  oci::Settings settings{
      .region = "us-phoenix-1", .refresh_interval = 30s, .defaults = defaults, .environment = oci_variable};
  const oci::PoolKind kind = world == World::NodePools ? oci::PoolKind::NodePool : oci::PoolKind::InstancePool;
  for (const auto& [name, group] : options.groups)
    settings.named.push_back({kind, pool_ocid(world, name), group.min, group.max});
  Result<std::unique_ptr<Provider>> provider = oci::make_provider(workload, transport, std::move(settings));
  if (!provider) throw std::runtime_error(provider.error().message);
  return std::move(*provider);
}

class RealProcess final : public Process {
 public:
  RealProcess(Stage& stage, const Options& options, Network::Observer observer, std::function<void()> on_end)
      : executor_(stage.timeline, options.skew),
        network_(stage, std::move(observer)),
        provider_(provider_for(stage.world, options, workload_, management_, network_)),
        replica_({workload_, management_, lease_, *provider_, metrics_, health_}, settings_for(stage, options),
                 {.ns = "sim", .identity = options.identity, .retry_period = 3s},
                 [on_end = std::move(on_end)](const Result<>& /*outcome*/) { on_end(); }) {}

  void kill() override { executor_.kill(); }
  void terminate() override { replica_.shut_down(); }

 private:
  kube::Client client() { return {{.server = "http://api"}, {}, {executor_, network_, network_}}; }

  VirtualExecutor executor_;
  Network network_;
  kube::Client workload_ = client();
  kube::Client management_ = client();
  kube::Client lease_ = client();
  std::unique_ptr<Provider> provider_;
  Metrics metrics_;
  Health health_;
  Replica replica_;
};

}  // namespace

std::unique_ptr<Process> Process::start(Stage& stage, const Options& options, Network::Observer observer,
                                        std::function<void()> on_end) {
  return std::make_unique<RealProcess>(stage, options, std::move(observer), std::move(on_end));
}

}  // namespace plimsoll::sim
