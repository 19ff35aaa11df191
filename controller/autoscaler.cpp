#include "controller/autoscaler.h"

#include <algorithm>

#include "support/log.h"

namespace plimsoll {
namespace {

std::optional<Subject> status_subject(const AutoscalerSettings& settings) {
  if (!settings.write_status) return std::nullopt;
  return Subject{"ConfigMap", settings.ns, settings.status_name};
}

}  // namespace

Autoscaler::Autoscaler(Wiring wiring, AutoscalerSettings settings)
    : wiring_(std::move(wiring)),
      settings_(std::move(settings)),
      executor_(wiring_.workload.executor()),
      wakeup_(settings_.wakeup),
      woken_(executor_),
      cluster_(settings_.pods),
      cluster_watch_(wiring_.workload, cluster_, [this] { wake(); }),
      record_reader_(wiring_.workload, settings_.ns, settings_.status_name, settings_.write_status, record_),
      events_(wiring_.workload, status_subject(settings_), settings_.record_duplicated_events),
      reporter_(events_, wiring_.metrics),
      gauges_(wiring_.metrics, settings_.scale_up.limits, settings_.groups.taints, settings_.per_group_metrics),
      pending_clock_(wiring_.metrics),
      permissions_({wiring_.workload, wiring_.provider, record_, [this] { wake(); }}),
      resizer_({wiring_.workload, wiring_.provider, permissions_, reporter_, record_, [this] { wake(); }},
               settings_.scale_up.back_off),
      remover_({wiring_.workload, cluster_, wiring_.provider, permissions_, reporter_, record_,
                [this] { return caches_live(); }, [this] { wake(); }},
               settings_.drain, settings_.scale_down.eviction),
      soft_tainter_(wiring_.workload, settings_.soft_taints, [this] { wake(); }),
      rules_(wiring_.workload, cluster_, wiring_.metrics, events_, settings_.rules) {
  settings_.scale_up.limits.gpu_label = wiring_.provider.gpu_label();
  if (settings_.scale_down.enabled) cluster_watch_.start(ClusterKind::Use::ForDraining);
  if (settings_.dry_run) {
    dry_run_.emplace(wiring_.metrics);
    events_.mute();
  } else {
    status_writer_.emplace(wiring_.workload, record_reader_, record_, status_);
  }
  if (std::ranges::count(settings_.scale_up.expanders, Expander::Priority) > 0) {
    priority_watch_.emplace(wiring_.workload, settings_.ns, [this] { wake(); });
  }
  const auto on_change = [this] {
    remover_.note_provider_change();
    wake();
  };
  wiring_.provider.start({on_change, wiring_.on_fatal});
  scope_.spawn(stand_by());
}

// The provider learns which kinds of template to watch only as it works out its groups.
Task<> Autoscaler::stand_by() {
  while (true) {
    co_await woken_.wait();
    co_await sleep_for(executor_, 5s);
    wiring_.provider.warm_up();
  }
}

void Autoscaler::lead() {
  scope_.stop();
  scope_.spawn(run());
}

Task<> Autoscaler::stop() {
  scope_.stop();
  permissions_.stop();
  resizer_.stop();
  remover_.stop();
  soft_tainter_.stop();
  rules_.stop();
  if (status_writer_) co_await status_writer_->save();
}

void Autoscaler::wake() {
  const Time now = executor_.now();
  wakeup_.note_change(now);
  if (std::exchange(arrivals_seen_, cluster_.waiting_arrivals()) != cluster_.waiting_arrivals())
    wakeup_.note_pending_pod(now);
  woken_.notify();
  rules_.note_change();
}

std::vector<kube::Permission> Autoscaler::own_permissions() const {
  std::vector<kube::Permission> needed{{"create", kube::kEvents}};
  if (settings_.write_status) needed.push_back({"update", kube::kConfigMaps, "", settings_.ns, settings_.status_name});
  if (!settings_.untaken_lease.empty())
    needed.push_back({"update", kube::kLeases, "", settings_.ns, settings_.untaken_lease});
  return needed;
}

bool Autoscaler::caches_settled() const {
  return wiring_.provider.health().settled && cluster_watch_.health().settled &&
         (!priority_watch_ || priority_watch_->settled());
}

bool Autoscaler::caches_live() const { return wiring_.provider.health().live && cluster_watch_.health().live; }

Task<> Autoscaler::run() {
  wiring_.health.note_turn(executor_.now(), false);
  record_reader_.start();
  wiring_.provider.warm_up();
  if (status_writer_ && !caches_settled()) status_writer_->save_soon();
  for (; !caches_settled(); wiring_.provider.warm_up()) co_await woken_.wait();
  co_await record_reader_.wait_briefly();
  wiring_.provider.refresh();
  permissions_.start(own_permissions(), settings_.scale_down.enabled);
  reporter_.began_leading();
  if (!dry_run_) rules_.lead();
  warn_of_stray_prices(settings_.groups.prices, wiring_.provider.groups());
  log::info("caches have synced; managing {} node groups", wiring_.provider.groups().size());
  for (bool first = true;; first = false) {
    const Time now = executor_.now();
    wiring_.provider.warm_up();
    const bool live = caches_live();
    wiring_.health.note_turn(now, live);
    gauges_.turned(now, live);
    if (first || now >= wakeup_.due()) {
      if (caches_settled()) {
        wiring_.provider.refresh();
        pass();
      } else {
        wakeup_.note_pass(now);  // A new kind of template is being read, and will wake the loop.
      }
    }
    // Once a pass is near, further changes cannot bring it nearer, so they need not wake this task.
    const Time until = std::min(wakeup_.due(), now + settings_.wakeup.scan_interval);
    if (wakeup_.has_changes()) {
      co_await sleep_until(executor_, until);
    } else {
      co_await woken_.wait(until);
    }
  }
}

void Autoscaler::pass() {
  // Plans are made on the API server's clock, which stamps what they read. Timers run on this host's.
  const Time began = executor_.now();
  const Duration lead = wiring_.workload.clock_lead();
  Deadline deadline(began + lead);
  Record& record = record_;
  if (priority_watch_) priority_watch_->refresh(settings_.scale_up.priorities, events_);
  const bool live = caches_live();
  const std::vector<Group> groups = resizer_.groups();
  correct_impossible_times(record, groups, settings_.longest_waits(), deadline.now());
  GroupStates states = observe_groups(cluster_, groups, remover_.under_way(), settings_.groups, record, deadline);
  const Time surveyed = executor_.now();
  const std::vector<Leftover> leftovers =
      live ? find_leftovers(cluster_, states, settings_.drain.owner, settings_.scale_down.enabled)
           : std::vector<Leftover>();
  const FailurePlan failures = plan_failures(states, settings_.scale_up.back_off, live, deadline);
  const auto seed = static_cast<uint64_t>(executor_.random() * 0x1p53);
  const ScaleUpPlan growth = plan_scale_up(cluster_, states, settings_.scale_up, record, deadline, seed);
  const Time planned = executor_.now();
  pending_clock_.follow(cluster_, growth, std::min(wakeup_.first_pending_pod(), began), planned);
  wakeup_.note_pass(began);
  for (const std::string& warning : failures.warnings) reporter_.warn(warning);

  for (const ScaleUpFailure& failure : failures.failures)
    reporter_.set_back(failure, *states.find(failure.group), wiring_.provider.gpu_label());
  if (dry_run_) {
    dry_run_->planned(states, failures, growth);
  } else {
    carry_out(failures, growth, leftovers);
  }
  for (const NoScaleUp& unserved : growth.unserved) reporter_.left_pending(unserved);
  if (!growth.unserved.empty()) deadline.passed(deadline.now() + Events::kRepeatAfter);

  if (priority_watch_ && !growth.resizes.empty())
    priority_watch_->report_unmatched(settings_.scale_up.priorities, groups, events_);
  reporter_.surveyed(states);
  gauges_.surveyed(cluster_, states, deadline.now());
  gauges_.planned(growth);
  status_.surveyed(cluster_, states, deadline.now());
  shrink(states, deadline);

  if (status_writer_) status_writer_->save_soon();
  wakeup_.set_deadline(deadline.earliest() == kNever ? kNever : deadline.earliest() - lead);
  gauges_.timed("updateClusterState", surveyed - began);
  gauges_.timed("scaleUp", planned - surveyed);
  gauges_.timed("main", executor_.now() - began);
  wiring_.metrics.observe(series::kPassDuration, to_seconds(executor_.now() - began));
}

void Autoscaler::carry_out(const FailurePlan& failures, const ScaleUpPlan& growth,
                           std::span<const Leftover> leftovers) {
  for (const Cancellation& cancellation : failures.cancellations) remover_.cancel(cancellation);
  for (const TargetDecrease& decrease : failures.decreases) resizer_.withdraw(decrease);
  for (const Resize& resize : growth.resizes) resizer_.grow(resize);
  for (const Leftover& leftover : leftovers) remover_.settle(leftover);
}

void Autoscaler::shrink(const GroupStates& states, Deadline& deadline) {
  if (!settings_.scale_down.enabled) {
    if (!dry_run_) soft_tainter_.follow(states, {});
    return;
  }
  // Simulating moves costs more than the rest of a pass, so a large, busy cluster gets it less often.
  // A time further ahead than that is from before the server's clock was set back.
  if (next_shrink_ <= deadline.now() + settings_.wakeup.scan_interval && !deadline.passed(next_shrink_)) return;
  next_shrink_ =
      deadline.now() + std::min<Duration>(2ms * cluster_.node_infos().size(), settings_.wakeup.scan_interval);

  settings_.scale_down.eviction.budgets_known = cluster_watch_.knows_budgets();
  const bool live = caches_live();
  const ScaleDownInputs inputs{states, settings_.scale_down, settings_.scale_up.balance, settings_.scale_up.limits,
                               live};
  const Time began = executor_.now();
  const Consolidation whole =
      plan_consolidation(cluster_, inputs, settings_.scale_up, settings_.consolidation, record_, deadline);
  const ScaleDownPlan& plan = whole.shrink;
  gauges_.timed("findUnneeded", executor_.now() - began);
  gauges_.planned(plan);
  status_.planned(states, plan, deadline.now());
  reporter_.judged_nodes(plan);
  if (!whole.news.empty()) reporter_.consolidated(whole.news);
  if (dry_run_) {
    dry_run_->planned(states, whole);
    return;
  }
  for (const Resize& resize : whole.resizes) resizer_.grow(resize);
  for (const auto& [instance, reason] : plan.called_off) remover_.call_off(instance, reason);
  for (const Removal& removal : plan.removals) remover_.remove(removal);
  if (live && plan.removals.empty()) soft_tainter_.follow(states, plan.unneeded);
  gauges_.timed("scaleDown", executor_.now() - began);
}

}  // namespace plimsoll
