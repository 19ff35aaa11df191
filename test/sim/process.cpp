#include "test/sim/process.h"

#include "cloud/clusterapi/provider.h"
#include "controller/replica.h"
#include "test/sim/objects.h"

namespace plimsoll::sim {
namespace {

// The defaults, with the long waits shortened so that a few virtual minutes hold many removals.
AutoscalerSettings settings_for(Timeline& timeline, Spending spending) {
  AutoscalerSettings settings;
  if (spending != Spending::Unpriced) settings.survey.prices.given = hourly_prices();
  settings.consolidation.enabled = spending == Spending::Consolidating;
  settings.survey.ok_unready_count = 1;
  settings.growth.back_off = {20s, 1min, 5min};
  settings.shrink.delay_after_add = 10s;
  settings.shrink.delay_after_failure = 10s;
  settings.shrink.max_drains = timeline.between(1, 3);
  settings.drain.max_eviction_time = 30s;
  settings.drain.recheck_after_failure = 20s;
  settings.drain.cordon = timeline.chance(0.8);
  settings.soft_taints.batch_size = timeline.chance(0.5) ? 10 : 1;
  return settings;
}

clusterapi::Settings provider_settings() {
  return {.discovery = {{}}, .defaults = {.unneeded_time = 10s, .unready_time = 40s, .provision_time = kProvisionTime}};
}

class RealProcess final : public Process {
 public:
  RealProcess(Timeline& timeline, ApiServer& server, const Weather& weather, Spending spending,
              const std::string& identity, Network::Observer observer, std::function<void()> on_end)
      : executor_(timeline),
        network_(timeline, server, weather, std::move(observer)),
        replica_({workload_, management_, lease_, *provider_, metrics_, health_}, settings_for(timeline, spending),
                 {.ns = "sim", .identity = identity, .retry_period = 3s},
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
  std::unique_ptr<Provider> provider_ = clusterapi::make_provider(management_, provider_settings());
  Metrics metrics_;
  Health health_;
  Replica replica_;
};

}  // namespace

std::unique_ptr<Process> Process::start(Timeline& timeline, ApiServer& server, const Weather& weather,
                                        Spending spending, const std::string& identity, Network::Observer observer,
                                        std::function<void()> on_end) {
  return std::make_unique<RealProcess>(timeline, server, weather, spending, identity, std::move(observer),
                                       std::move(on_end));
}

}  // namespace plimsoll::sim
