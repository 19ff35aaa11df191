#include "test/sim/scenario.h"

#include <array>

#include "support/log.h"
#include "test/sim/machines.h"
#include "test/sim/process.h"
#include "test/sim/workloads.h"

namespace plimsoll::sim {
namespace {

constexpr Duration kStorm = 6min;
constexpr Duration kLongestSettling = 60min;
constexpr Duration kSteady = 2min;
constexpr Duration kSteadyDespiteSearches = 5min;
constexpr std::array<const char*, 4> kApps{"small", "medium", "budgeted", "unevictable"};

class Scenario {
 public:
  Scenario(uint64_t seed, Spending spending, bool verbose)
      : timeline_(seed), load_dice_(~seed), spending_(spending), verbose_(verbose) {
    log::set_sink([this](log::Severity /*severity*/, std::string_view message) {
      say("  {}", message);
      if (message.ends_with("the replacement is complete")) ++referee_.tally.replacements;
    });
    server_.on_write = [this](const Call& call, const Json& before, const Json& after) {
      if (call.resource != "leases" && call.resource != "configmaps") say("write {} {}", call.path, after.dump());
      referee_.on_write(call, before, after);
    };
    machines_.on_surplus = [this](const Json& machine) { referee_.on_surplus(machine); };
  }
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario() { log::set_sink(nullptr); }

  Outcome run() {
    set_up();
    timeline_.run_for(kStorm);
    say("the faults stop");
    stormy_ = false;
    weather_.fault_rate = machines_.failure_rate = 0;
    settle();
    return {referee_.violations, referee_.tally, hourly_cost(), referee_.transcript_hash};
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) const {
    if (verbose_)
      fmt::print("{} {}\n", format_micro_time(timeline_.now()), fmt::format(format, std::forward<Args>(args)...));
  }

  void set_up() {
    weather_.fault_rate = 0.08 * timeline_.fraction();
    machines_.failure_rate = 0.3 * timeline_.fraction();
    kill_rate_ = 0.08 * timeline_.fraction();
    // The first is small enough to fill up. The second can hold every pod on a node of its own.
    machines_.add_group("narrow", 4, timeline_.between(0, 1), 3, timeline_.between(1, 3));
    machines_.add_group("wide", 6, 0, 24, timeline_.between(0, 3));
    if (spending_ != Spending::Unpriced) machines_.add_group("tiny", 2, 0, 6, 0);
    using enum Workloads::Kind;
    workloads_.add(kApps[0], 1, Plain);
    workloads_.add(kApps[1], 3, Plain);
    workloads_.add(kApps[2], 1, Budgeted);
    workloads_.add(kApps[3], 1, Unevictable);
    for (size_t slot = 0, count = timeline_.chance(0.3) ? 2 : 1; slot < count; ++slot) start_process(slot);
    tick();
    disturb();
  }

  void tick() {
    if (timeline_.now() >= controller_back_ && timeline_.chance(0.7)) machines_.reconcile();
    workloads_.reconcile();
    referee_.on_tick();
    const std::chrono::seconds pause = stormy_ ? 1s : 2s;
    for (const auto& [name, pod] : server_.all("pods")) {
      if (node_of(pod).empty()) referee_.tally.pending_seconds += static_cast<int>(pause.count());
    }
    timeline_.after(pause, [this] { tick(); });
  }

  double hourly_cost() {
    double cost = 0;
    for (const auto& [name, set] : server_.all("machinesets")) cost += replicas_of(set) * hourly_prices().at(name);
    return cost;
  }

  void start_process(size_t slot) {
    const std::string identity = fmt::format("replica-{}", ++processes_started_);
    identities_.at(slot) = identity;
    const auto maybe_kill = [this, slot, identity](const Call& call) {
      const bool telling = call.resource != "leases" && call.resource != "events" && call.resource != "configmaps";
      if (stormy_ && telling && timeline_.chance(kill_rate_ * (call.resource == "machines" ? 3 : 1)))
        restart(slot, identity);
    };
    processes_.at(slot) =
        Process::start(timeline_, server_, weather_, spending_, identity,
                       {[this, identity](const Call& call) { referee_.on_send(call, identity); }, maybe_kill},
                       [this, slot, identity] { restart(slot, identity); });
  }

  void restart(size_t slot, const std::string& identity) {
    if (identities_.at(slot) != identity) return;
    say("{} ends", identity);
    ++referee_.tally.kills;
    identities_.at(slot).clear();
    processes_.at(slot)->kill();
    timeline_.after(1s + timeline_.up_to(8s), [this, slot] { start_process(slot); });
  }

  std::string any(const std::string& resource) {
    const auto names = names_where(server_.all(resource), [](const Json& /*any*/) { return true; });
    return names.empty() ? "" : names.at(static_cast<size_t>(timeline_.between(0, static_cast<int>(names.size()) - 1)));
  }

  void disturb() {
    if (!stormy_) return;
    timeline_.after(load_dice_.up_to(12s), [this] { disturb(); });
    const int roll = load_dice_.between(0, 99);
    if (roll < 55) {
      const auto app = static_cast<size_t>(load_dice_.between(0, kApps.size() - 1));
      const int replicas = load_dice_.chance(0.35) ? 0 : load_dice_.between(1, app == 3 ? 2 : 5);
      say("{} scales to {}", kApps.at(app), replicas);
      workloads_.scale(kApps.at(app), replicas);
    } else if (roll < 75) {
      server_.change("machinesets", any("machinesets"), [&](Json& set) { set.edit("status").edit("noise") = roll; });
      server_.change("nodes", any("nodes"), [&](Json& node) { node.edit("status").edit("noise") = roll; });
    } else if (roll < 83) {
      resize_as_someone_else(any("machinesets"));
    } else if (roll < 86) {
      const std::string machine = any("machines");
      say("someone deletes machine {}", machine);
      server_.begin_deleting("machines", machine);
    } else if (roll < 89) {
      cordon_as_administrator(any("nodes"));
    } else if (roll < 92) {
      say("the machine controller stalls");
      controller_back_ = timeline_.now() + timeline_.up_to(100s);
    } else if (roll < 95) {
      server_.compact();
    } else if (roll < 97) {
      if (!identities_[0].empty()) processes_[0]->terminate();
    } else {
      partition();
    }
  }

  void resize_as_someone_else(const std::string& group) {
    const int from = replicas_of(server_.get("machinesets", group));
    const int to = std::clamp(from + (timeline_.chance(0.5) ? 1 : -1), 0, std::max(from, 3));
    say("someone scales {} from {} to {}", group, from, to);
    if (to < from) referee_.note_foreign_decrement(group);
    server_.change("machinesets", group, [&](Json& set) { set.edit("spec").edit("replicas") = to; });
  }

  void cordon_as_administrator(const std::string& node) {
    if (node.empty() || is_cordoned(server_.get("nodes", node))) return;
    say("an administrator cordons {}", node);
    referee_.note_foreign_cordon(node);
    server_.change("nodes", node, [](Json& object) { object.edit("spec").edit("unschedulable") = true; });
  }

  void partition() {
    const auto cut_off =
        names_where(server_.all("nodes"), [&](const Json& node) { return is_ready(node) && timeline_.chance(0.9); });
    say("a partition cuts off {} nodes", cut_off.size());
    for (const std::string& node : cut_off) machines_.set_ready(node, false);
    timeline_.after(30s + timeline_.up_to(90s), [this, cut_off] {
      for (const std::string& node : cut_off) machines_.set_ready(node, true);
    });
  }

  // It has settled once nothing is wrong and, for a good while, nothing is evicted or resized.
  void settle() {
    const auto activity = [&tally = referee_.tally] { return tally.evictions + tally.growths + tally.removals; };
    std::string problem;
    for (const Time limit = timeline_.now() + kLongestSettling; timeline_.now() < limit;) {
      timeline_.run_for(20s);
      problem = referee_.unsettled();
      if (!problem.empty()) continue;
      const int before = activity();
      timeline_.run_for(spending_ == Spending::Consolidating ? kSteadyDespiteSearches : kSteady);
      problem = activity() == before ? referee_.unsettled() : "a steady load still causes evictions or resizes";
      if (problem.empty()) return;
    }
    referee_.violations.push_back("it never settled: " + problem);
  }

  Timeline timeline_;
  Timeline load_dice_;  // Apart, so that a seed has the same load whatever the autoscaler does.
  Spending spending_;
  bool verbose_;
  bool stormy_ = true;
  double kill_rate_ = 0;
  Time controller_back_;
  Weather weather_;
  ApiServer server_{timeline_};
  Referee referee_{timeline_, server_};
  Machines machines_{timeline_, server_};
  Workloads workloads_{timeline_, server_};
  int processes_started_ = 0;
  std::array<std::string, 2> identities_;
  std::array<std::unique_ptr<Process>, 2> processes_;
};

}  // namespace

Outcome run_scenario(uint64_t seed, Spending spending, bool verbose) { return Scenario(seed, spending, verbose).run(); }

}  // namespace plimsoll::sim
