#include "controller/replica.h"

#include "support/log.h"

namespace plimsoll {
namespace {

Task<> resign(Election& election, std::function<void(bool)> report) {
  co_await election.resign();
  report(true);
}

AutoscalerSettings with_owner(AutoscalerSettings settings, const ElectionSettings& election) {
  settings.scale_down.owner = fmt::format("{}/{}/{}", settings.ns, election.name, settings.status_name);
  settings.about.identity = election.identity;
  return settings;
}

}  // namespace

Replica::Replica(Wiring wiring, const AutoscalerSettings& settings, const ElectionSettings& election,
                 std::function<void(Result<>)> on_end)
    : executor_(wiring.workload.executor()),
      lease_executor_(wiring.lease.executor()),
      on_end_(std::move(on_end)),
      autoscaler_({wiring.workload, wiring.provider, wiring.metrics, wiring.health,
                   [this](const Error& error) { end(Failure(error)); }, wiring.findings},
                  with_owner(settings, election)) {
  if (!election.enabled) {
    autoscaler_.lead();
    return;
  }
  Election::Listener listener;
  scope_.spawn(follow_election(listener, election));
  listener.is_stuck = [&health = wiring.health, &clock = lease_executor_] { return health.is_stuck(clock.now()); };
  const auto holds = [&elected = election_.emplace(wiring.lease, election, std::move(listener))] {
    return elected.holds();
  };
  wiring.workload.guard_writes(holds);
  wiring.management.guard_writes(holds);
}

// Fills in the listener before it first waits.
Task<> Replica::follow_election(Election::Listener& listener, ElectionSettings election) {
  Delivery<bool> elected(executor_);
  Delivery<bool> lost(executor_);
  listener = {[send = elected.sender()] { send(true); }, [send = lost.sender()] { send(true); }};
  co_await elected.wait();
  if (!leaving_) {
    autoscaler_.events().record({"Lease", election.ns, election.name, "", "coordination.k8s.io/v1"},
                                Events::Type::Normal, "LeaderElection", election.identity + " became leader");
    autoscaler_.lead();
  }
  co_await lost.wait();
  end(fail(ErrorKind::Busy, "lost the Lease; exiting, so that this replica starts again as a standby"));
}

void Replica::shut_down() {
  if (std::exchange(leaving_, true)) return;
  log::info("shutting down");
  scope_.spawn(end_after(3s));
  scope_.spawn(leave());
}

Task<> Replica::leave() {
  co_await autoscaler_.stop();
  if (election_) {
    Delivery<bool> resigned(executor_);
    lease_executor_.post(
        [this, &election = *election_, report = resigned.sender()] { lease_scope_.spawn(resign(election, report)); });
    co_await resigned.wait();
  }
  end({});
}

Task<> Replica::end_after(Duration patience) {
  co_await sleep_for(executor_, patience);
  end({});
}

void Replica::end(Result<> outcome) {
  if (on_end_) std::exchange(on_end_, nullptr)(std::move(outcome));
}

}  // namespace plimsoll
