#include "test/sim/scenario.h"

#include "controller/record_reader.h"
#include "support/log.h"
#include "test/sim/batch_referee.h"
#include "test/sim/process.h"
#include "test/sim/progress.h"
#include "test/sim/steering_referee.h"
#include "test/sim/storm.h"
#include "test/sim/surge_referee.h"

namespace plimsoll::sim {
namespace {

constexpr Duration kStorm = 6min;
constexpr Duration kLongestSiege = 45min;
// Longer than a purchase takes to fail, so only a back-off can make it.
constexpr Duration kSilence = 150s;
// A node may be left alone for over an hour.
constexpr Duration kLongestSettling = 150min;
constexpr Duration kSteady = 2min;
// Time enough to buy and remove a machine five times over.
constexpr Duration kHaunting = 10min;
constexpr int kMostUselessMachines = 2;
constexpr Duration kSteadyDespiteSearches = 5min;

std::unique_ptr<Fleet> make_fleet(Stage& stage) {
  if (is_oci(stage.world)) return make_oci(stage);
  if (stage.world == World::Grpc) return make_grpc(stage);
  if (stage.world == World::MachineDeployments) return make_machine_deployments(stage);
  return stage.world == World::MachinePools ? make_machine_pools(stage) : make_machine_sets(stage);
}

class Scenario {
 public:
  Scenario(uint64_t seed, Spending spending, bool verbose)
      : stage_(seed, world_of(seed), loads_of(seed), verbose),
        spending_(spending),
        storm_(seed, {stage_, *fleet_, workloads_, jobs_, obstacles_, node_changes_, referee_, [this] {
                        if (!identities_[0].empty()) processes_[0]->terminate();
                      }}) {
    log::set_sink([this](log::Severity /*severity*/, std::string_view message) {
      stage_.say("  {}", message);
      if (message.ends_with("the replacement is complete")) ++referee_.tally.replacements;
      if (message.find("scheduled minimum") != std::string_view::npos) stage_.count(Seen::ScheduledGrowth);
      if (message.find("another cluster") != std::string_view::npos) warned_of_lost_machines_ = true;
    });
    listen_to_server();
    listen_to_fleet();
  }
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario() { log::set_sink(nullptr); }

  Outcome run() {
    set_up();
    run_for(kStorm);
    stage_.say("the faults stop");
    stage_.weather = {.stormy = false};
    fleet_->failure_rate = 0;
    if (besieged_) endure();
    settle();
    const Tally settled = referee_.tally;
    const double settled_cost = hourly_cost();
    // Consolidation would buy machines of its own while they are counted.
    const bool can_count = spending_ != Spending::Consolidating;
    if (stage_.violations.empty() && stage_.loads.requests) book_in_the_calm();
    if (stage_.violations.empty() && can_count && stage_.loads.claims) claim_in_the_calm();
    if (stage_.violations.empty() && can_count && !haunted_ && timeline_.chance(0.3)) haunt();
    return {stage_.violations, settled, stage_.coverage, settled_cost, referee_.transcript_hash};
  }

 private:
  void listen_to_server() {
    stage_.server.admit = [this](const Call& call, const Json& before, Json& after) {
      progress_.on_attempt(call, before, after);
      if (call.resource == "nodes") NodeChanges::on_client_write(before, after);
      return obstacles_.admit(call, before, after);
    };
    stage_.server.on_write = [this](const Call& call, const Json& before, const Json& after) {
      if (stage_.verbose && call.resource != "leases" && call.resource != "configmaps")
        stage_.say("write {} {}", call.path, after.dump());
      if (const Json& record = after["data"][kRecordKey]; record.text() != before["data"][kRecordKey].text())
        stage_.say("record {}", record.text());
      referee_.on_write(call, before, after);
      batch_referee_.on_write(call, before, after);
      surge_referee_.on_write(call, before, after);
      steering_referee_.on_write(call, before, after);
      if (call.subresource == "eviction") {
        progress_.on_eviction(node_of(before));
        controls_.on_eviction();
      }
      if (call.subresource == "scale") obstacles_.on_resize(call.name, replicas_of(before), replicas_of(after));
    };
  }

  void listen_to_fleet() {
    fleet_->is_out_of_stock = [this](const std::string& group) {
      return obstacles_.stands(Obstacle::OutOfStock, group);
    };
    Fleet::Observer& observer = fleet_->observer;
    observer.on_surplus = [this](const Vm& vm) {
      referee_.on_surplus(vm);
      progress_.on_removal(vm);
    };
    observer.on_join = [this](const Vm& vm) {
      progress_.on_join(vm);
      node_changes_.on_join(vm);
      devices_.on_join(vm);
    };
    observer.on_resize = [this](const Call& call, const std::string& group, int from, int to) {
      stage_.say("write {} {}, sent at {}", call.path, call.body.dump(), format_time(call.sent));
      referee_.on_cloud_resize(call, group, from, to);
      progress_.on_resize(group, from, to);
      obstacles_.on_resize(group, from, to);
    };
    observer.on_detach = [this](const Call& call, const Vm& vm, int size_after) {
      stage_.say("write {} detaches {}, sent at {}", call.path, vm.name, format_time(call.sent));
      referee_.on_detach(call, vm, size_after);
      progress_.on_resize(vm.group, size_after + 1, size_after);
      progress_.on_removal(vm);
      obstacles_.on_resize(vm.group, size_after + 1, size_after);
    };
    observer.on_foreign_decrement = [this](const std::string& group, int by) {
      referee_.note_foreign_decrement(group, by);
    };
  }

  void set_up() {
    stage_.say("the world is {}", kWorldNames.at(static_cast<size_t>(stage_.world)));
    stage_.weather.fault_rate = 0.08 * timeline_.fraction();
    fleet_->failure_rate = 0.3 * timeline_.fraction();
    kill_rate_ = 0.08 * timeline_.fraction();
    skews_clocks_ = timeline_.chance(0.3);
    // The first is small enough to fill up. The second can hold every pod on a node of its own.
    fleet_->add_group({"narrow", 4, timeline_.between(0, 1), 3, timeline_.between(1, 3)});
    fleet_->add_group({"wide", 6, 0, 24, timeline_.between(0, 3), stage_.loads.claims ? kDevicesPerNode : 0});
    if (spending_ != Spending::Unpriced) fleet_->add_group({"tiny", 2, 0, 6, 0});
    stage_.server.may_patch_pods = stage_.loads.surges;
    controls_.start();
    for (size_t slot = 0, count = timeline_.chance(0.3) ? 2 : 1; slot < count; ++slot) start_process(slot);
    besieged_ = timeline_.chance(0.25);
    if (besieged_) timeline_.after(kStorm / 2 + timeline_.up_to(kStorm / 3), [this] { lay_siege(); });
    storm_.start();
    tick();
  }

  void lay_siege() {
    stage_.count(Seen::Siege);
    if (timeline_.chance(0.2)) {
      stage_.say("pods that tolerate every taint arrive");
      workloads_.add("tolerant", 1, Workloads::Kind::Tolerant);
      workloads_.scale("tolerant", 3);
      return;
    }
    using enum Obstacle;
    const Obstacle obstacle = obstacles_.pick();
    const bool stops_growth = obstacle == HoldsReplicas || obstacle == PutsBack || obstacle == OutOfStock;
    can_grow_ = !stops_growth || timeline_.chance(0.5);
    siege_ = obstacles_.raise(obstacle, stops_growth && can_grow_ ? "narrow" : "");
  }

  // Stops at the first violation, since a loop may be running at full speed.
  void run_for(Duration span) {
    for (const Time end = stage_.now() + span; stage_.now() < end && stage_.violations.empty();) timeline_.run_for(1s);
  }

  void tick() {
    fleet_->tick();
    devices_.reconcile();
    jobs_.reconcile();
    workloads_.reconcile();
    referee_.on_tick();
    batch_referee_.on_tick();
    surge_referee_.on_tick();
    steering_referee_.on_tick();
    const std::chrono::seconds pause = stage_.weather.stormy ? 1s : 2s;
    referee_.tally.pending_seconds += workloads_.pending() * static_cast<int>(pause.count());
    timeline_.after(pause, [this] { tick(); });
  }

  double hourly_cost() {
    double cost = 0;
    for (const auto& [name, spec] : fleet_->groups()) cost += fleet_->target(name) * hourly_prices().at(name);
    return cost;
  }

  void start_process(size_t slot) {
    const std::string identity = fmt::format("replica-{}", ++processes_started_);
    identities_.at(slot) = identity;
    const auto maybe_kill = [this, slot, identity](const Call& call) {
      const bool telling = call.resource != "leases" && call.resource != "events" && call.resource != "configmaps";
      const bool delicate = call.resource == "machines" || call.is_for_cloud();
      const bool resizes = call.subresource == "scale" || call.is_for_cloud();
      if (!annotation(call.body, kSurgeMark).is_null() && timeline_.chance(0.25)) {
        timeline_.after(1s, [this, slot, identity] { kill(slot, identity); });
      } else if (stage_.weather.stormy ? telling && timeline_.chance(kill_rate_ * (delicate ? 3 : 1))
                                       : haunted_ && telling && timeline_.chance(resizes ? 0.3 : 0.05)) {
        kill(slot, identity);
      }
    };
    // Each may start on another host, with another clock.
    const Duration skew = skews_clocks_ ? timeline_.up_to(1h) - 30min : Duration();
    if (skews_clocks_) stage_.count(Seen::SkewedClock);
    stage_.say("{} starts, with its clock {:.0f} s ahead", identity, to_seconds(skew));
    const auto on_send = [this, identity](const Call& call) {
      referee_.on_send(call, identity);
      surge_referee_.on_send(call, identity);
      controls_.on_send(call, identity);
    };
    const auto on_frame = [this, identity](const Call& call, const std::string& frame) {
      controls_.on_frame(call, frame, identity);
    };
    processes_.at(slot) =
        Process::start(stage_, {identity, spending_, fleet_->groups(), skew, &controls_},
                       {on_send, maybe_kill, on_frame}, [this, slot, identity] { restart(slot, identity); });
  }

  void kill(size_t slot, const std::string& identity) {
    if (identities_.at(slot) == identity) progress_.on_kill();
    restart(slot, identity);
  }

  void restart(size_t slot, const std::string& identity) {
    if (identities_.at(slot) != identity) return;
    stage_.say("{} ends", identity);
    ++referee_.tally.kills;
    identities_.at(slot).clear();
    processes_.at(slot)->kill();
    timeline_.after(1s + timeline_.up_to(8s), [this, slot] { start_process(slot); });
  }

  // The autoscaler must back off from the obstacle, and find room for every pod if there is a way round it.
  void endure() {
    const Time begun = stage_.now();
    const auto starves = [&] { return can_grow_ && workloads_.pending() > 0; };
    while (stage_.violations.empty() &&
           (stage_.now() < std::max(begun, progress_.last_try()) + kSilence || starves())) {
      run_for(10s);
      if (stage_.now() < begun + kLongestSiege) continue;
      stage_.violation("{}", starves() ? "pods still wait, though a group could grow"
                                       : "a loop without progress: it never backed off");
    }
    if (siege_) obstacles_.lift(*siege_);
    progress_.forget();
  }

  void mend() {
    fleet_->mend();
    // Under its budget, such a pod would hold up someone else's deletion of its machine for ever.
    for (const std::string& pod : ready_pods_of(stage_.server, "pinned")) {
      const auto vm = fleet_->vms().find(node_of(stage_.server.get("pods", pod)));
      if (vm != fleet_->vms().end() && vm->second.deleting) stage_.server.begin_deleting("pods", pod, 30s);
    }
    // Nothing on OpenShift's Machine tells a successor that its Node was in this cluster, so it can only warn.
    if (stage_.world != World::OpenShift || !warned_of_lost_machines_) return;
    for (const auto& [name, vm] : fleet_->vms()) {
      if (vm.lost) fleet_->delete_as_someone_else(name);
    }
  }

  // It has settled once nothing is wrong and, for a good while, nothing is evicted or resized.
  void settle() {
    const auto activity = [&tally = referee_.tally] { return tally.evictions + tally.growths + tally.removals; };
    std::string problem;
    Time next_mending;
    // Under a limit, each drain may have to wait an hour for its turn.
    const Duration longest = kLongestSettling * (controls_.limits_evictions() ? 5 : 1);
    for (const Time limit = stage_.now() + longest; stage_.now() < limit;) {
      if (!stage_.violations.empty()) return;
      if (stage_.now() >= next_mending) {
        mend();
        next_mending = stage_.now() + 5min;
      }
      run_for(20s);
      problem = jobs_.open() > 0 ? jobs_.unsettled() : referee_.unsettled();
      if (problem.empty()) problem = surge_referee_.unsettled();
      if (!problem.empty()) continue;
      const int before = activity();
      run_for(spending_ == Spending::Consolidating ? kSteadyDespiteSearches : kSteady);
      problem = activity() == before ? referee_.unsettled() : "a steady load still causes evictions or resizes";
      if (problem.empty()) return;
    }
    stage_.violation("it never settled: {}", problem);
  }

  // A place that a minimum has kept in a target may be filled along with the next purchase.
  int launched_or_owed() {
    int machines = fleet_->launched();
    for (const auto& [name, spec] : fleet_->groups())
      machines += std::max(0, fleet_->target(name) - static_cast<int>(fleet_->live(name).size()));
    return machines;
  }

  // Two jobs ask at once, and one leaves its booking unused for far longer than a node may be unneeded. The other's
  // nodes go meanwhile. The autoscaler keeps being killed.
  void book_in_the_calm() {
    haunted_ = true;
    run_for(1min);
    jobs_.submit(timeline_.between(2, 6), kAtomicClass, 4min);
    jobs_.submit(timeline_.between(2, 6), kAtomicClass, 20s);
    settle();
  }

  // More pods with claims arrive in the settled cluster, while slices are late and the autoscaler keeps being killed.
  // Then most of them go, so that the rest must be moved together.
  void claim_in_the_calm() {
    constexpr int kNodes = 2;
    haunted_ = true;
    const int before = launched_or_owed();
    const int pods = placed_pods_of(stage_.server, "claiming") + (kNodes * kDevicesPerNode);
    stage_.say("claiming scales to {}", pods);
    workloads_.scale("claiming", pods);
    const Time limit = stage_.now() + kLongestSiege;
    while (stage_.violations.empty() && stage_.now() < limit && placed_pods_of(stage_.server, "claiming") < pods)
      run_for(2s);
    const int bought = fleet_->launched() - before;
    if (bought > 0) stage_.count(Seen::CountedPurchase);
    if (bought > kNodes) stage_.violation("{} machines were bought for pods that {} can hold", bought, kNodes);
    if (stage_.now() >= limit) stage_.violation("pods with claims still wait, though their group could grow");
    workloads_.thin_out("claiming");
    settle();
  }

  // One pod that never lands arrives in the settled cluster, while the autoscaler keeps being killed.
  void haunt() {
    haunted_ = true;
    const bool is_refused = timeline_.chance(0.6);
    stage_.say("a pod arrives that {}", is_refused ? "the scheduler refuses everywhere" : "needs a label set by hand");
    for (const std::string& node : is_refused ? std::vector<std::string>() : fleet_->live("wide")) {
      if (!pods_on(stage_.server, node).empty()) node_changes_.label_by_hand(node, timeline_.chance(0.3));
    }
    workloads_.add("phantom", is_refused ? 4 : 6, is_refused ? Workloads::Kind::Refused : Workloads::Kind::Debugging);
    workloads_.scale("phantom", 1);
    const int before = launched_or_owed();
    run_for(kHaunting);
    const int bought = fleet_->launched() - before;
    for (int i = 0; i < bought; ++i) stage_.count(Seen::UselessMachine);
    if (bought > kMostUselessMachines) stage_.violation("{} machines were bought for a pod that never lands", bought);
  }

  Stage stage_;
  Timeline& timeline_ = stage_.timeline;
  Spending spending_;
  std::unique_ptr<Fleet> fleet_ = make_fleet(stage_);
  Devices devices_{stage_, *fleet_};
  Workloads workloads_{timeline_, stage_.server, devices_};
  Jobs jobs_{stage_, workloads_};
  Obstacles obstacles_{stage_, *fleet_};
  NodeChanges node_changes_{stage_, *fleet_};
  Referee referee_{stage_, *fleet_};
  BatchReferee batch_referee_{stage_};
  SurgeReferee surge_referee_{stage_};
  SteeringReferee steering_referee_{stage_};
  Controls controls_{stage_};
  Progress progress_{stage_};
  Storm storm_;
  double kill_rate_ = 0;
  bool skews_clocks_ = false;
  bool besieged_ = false;
  bool haunted_ = false;
  bool can_grow_ = true;
  bool warned_of_lost_machines_ = false;
  std::optional<int> siege_;
  int processes_started_ = 0;
  std::array<std::string, 2> identities_;
  std::array<std::unique_ptr<Process>, 2> processes_;
};

}  // namespace

Outcome run_scenario(uint64_t seed, Spending spending, bool verbose) { return Scenario(seed, spending, verbose).run(); }

}  // namespace plimsoll::sim
