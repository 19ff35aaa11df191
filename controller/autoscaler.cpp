#include "controller/autoscaler.h"

#include <algorithm>

#include "scaling/groups/holds.h"
#include "scaling/pass.h"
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
      batch_(wiring_.workload, cluster_, settings_, [this] { wake(); }),
      pause_watch_(wiring_.workload, settings_.ns,
                   [this] {
                     remover_.note_pause_change();
                     wake();
                   }),
      record_reader_(wiring_.workload, settings_.ns, settings_.status_name, settings_.write_status, record_),
      journal_({wiring_.workload, cluster_, wiring_.provider,
                [this](const Json& entry) {
                  if (history_) history_->append(entry);
                }}),
      events_(wiring_.workload, status_subject(settings_), settings_.record_duplicated_events),
      reporter_(events_, wiring_.metrics, journal_, settings_.limits.gpu_label),
      pause_report_(events_, wiring_.metrics, journal_),
      gauges_(wiring_.metrics, settings_.limits, settings_.groups.taints, settings_.per_group_metrics),
      batch_gauges_(wiring_.metrics, settings_.batch),
      pending_clock_(wiring_.metrics),
      permissions_({wiring_.workload, wiring_.provider, record_, [this] { wake(); }}),
      resizer_({wiring_.workload, wiring_.provider, permissions_, reporter_, record_, [this] { wake(); }},
               settings_.back_off),
      remover_(
          {wiring_.workload, cluster_, wiring_.provider, permissions_, reporter_, record_, stored_writes_,
           [this] { return caches_live(); }, [this](const Group& group) { return hold_on(group); }, [this] { wake(); }},
          settings_.drain, settings_.scale_down),
      pod_restorer_({wiring_.workload, reporter_, [this] { return check_nothing_is_paused(); }, [this] { wake(); }}),
      soft_tainter_(wiring_.workload, settings_.soft_taints, [this] { wake(); }),
      steerer_(wiring_.workload, cluster_, [this] { wake(); }),
      rules_(wiring_.workload, cluster_, wiring_.metrics, events_, settings_.rules) {
  if (settings_.scale_down.enabled) cluster_watch_.start(ClusterKind::Use::ForDraining);
  if (settings_.scale_down.enabled && settings_.scale_down.eviction.surges)
    cluster_watch_.start(ClusterKind::Use::ForSurges);
  if (settings_.dry_run) {
    dry_run_.emplace(wiring_.metrics);
    if (wiring_.findings != nullptr) comparison_.emplace(wiring_.metrics, *wiring_.findings);
    events_.mute();
  } else {
    status_writer_.emplace(wiring_.workload, record_reader_, record_, status_, settings_.about,
                           [this] { return problems(); });
    if (settings_.write_status) history_.emplace(wiring_.workload, record_reader_, *status_writer_);
  }
  if (std::ranges::count(settings_.scale_up.expanders, Expander::Priority) > 0) {
    priority_watch_.emplace(wiring_.workload, settings_.ns, [this] { wake(); });
  }
  const auto on_change = [this] {
    remover_.note_provider_change();
    gauges_.count_cloud_problems(wiring_.provider.problems().size());
    wake();
  };
  wiring_.provider.start({on_change, wiring_.on_fatal, &stored_writes_});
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
  pod_restorer_.stop();
  soft_tainter_.stop();
  batch_.stop();
  rules_.stop();
  journal_.close();
  settings_.about.has_stopped = true;
  // Side by side, since there are only a few seconds for both.
  std::vector<Task<>> parts;
  parts.push_back(save());
  parts.push_back(steerer_.stop());
  co_await run_all(executor_, std::move(parts), 2);
}

Task<> Autoscaler::save() {
  if (status_writer_) co_await status_writer_->save();
  if (history_) co_await history_->flush();
}

void Autoscaler::wake() {
  const Time now = executor_.now();
  wakeup_.note_change(now);
  if (std::exchange(arrivals_seen_, cluster_.waiting_arrivals()) != cluster_.waiting_arrivals())
    wakeup_.note_pending_pod(now);
  woken_.notify();
  batch_.note_change();
  rules_.note_change();
}

std::vector<kube::Permission> Autoscaler::own_permissions() const {
  std::vector<kube::Permission> needed{{"create", kube::kEvents}};
  if (settings_.write_status) needed.push_back({"update", kube::kConfigMaps, "", settings_.ns, settings_.status_name});
  if (!settings_.untaken_lease.empty())
    needed.push_back({"update", kube::kLeases, "", settings_.ns, settings_.untaken_lease});
  if (settings_.scale_down.eviction.surges) needed.push_back({"patch", kube::kPods});
  if (settings_.scale_up.steers_pods) needed.push_back({"patch", kube::kPods, "status"});
  // A real run finds these out as it writes, where either of two verbs will do.
  if (settings_.dry_run) std::ranges::move(batch_.needed_permissions(), std::back_inserter(needed));
  return needed;
}

std::vector<Problem> Autoscaler::problems() const {
  std::vector<Problem> all = permissions_.missing();
  if (const std::string blindness = pause_watch_.blindness(); !blindness.empty()) all.push_back({blindness});
  if (history_ && history_->problem()) all.push_back(history_->problem().value_or(Problem()));
  std::ranges::move(wiring_.provider.problems(), std::back_inserter(all));
  std::ranges::move(wiring_.workload.traffic().problems(), std::back_inserter(all));
  return all;
}

bool Autoscaler::caches_settled() const {
  return wiring_.provider.health().settled && cluster_watch_.health().settled && batch_.health().settled &&
         pause_watch_.health().settled && (!priority_watch_ || priority_watch_->settled());
}

bool Autoscaler::caches_live() const {
  return wiring_.provider.health().live && cluster_watch_.health().live && batch_.health().live &&
         pause_watch_.health().live;
}

std::optional<Reason<ShrinkObstacle>> Autoscaler::hold_on(const Group& group) const {
  Deadline now(wiring_.workload.server_time());
  return Holds(pause_watch_.pauses(), settings_.schedules, now).on_shrinking(group);
}

// For an eviction that belongs to no group's drain.
Result<> Autoscaler::check_nothing_is_paused() const {
  for (const Group& group : wiring_.provider.groups()) {
    const auto hold = hold_on(group);
    if (hold && hold->code == ShrinkObstacle::Paused) return fail(ErrorKind::Paused, "{}", hold->why);
  }
  return {};
}

Task<> Autoscaler::run() {
  wiring_.health.note_turn(executor_.now(), false);
  settings_.about.leading_since = wiring_.workload.server_time();
  stored_writes_.begin_leading();
  record_reader_.start();
  co_await wiring_.provider.catch_up();
  wiring_.provider.warm_up();
  if (status_writer_ && !caches_settled()) status_writer_->save_soon();
  for (; !caches_settled(); wiring_.provider.warm_up()) co_await woken_.wait();
  co_await record_reader_.wait_briefly();
  if (settings_.scale_up.steers_pods && !dry_run_) co_await steerer_.check_permission();
  wiring_.provider.refresh();
  permissions_.start(own_permissions(), settings_.scale_down.enabled);
  reporter_.began_leading();
  if (!dry_run_) rules_.lead();
  if (!dry_run_) journal_.open(settings_.about.identity, settings_.about.release);
  if (history_) history_->start([this](const History& earlier) { journal_.inherit(earlier); });
  warn_of_stray_prices(settings_.groups.prices, wiring_.provider.groups());
  log::info("caches have synced; managing {} node groups", wiring_.provider.groups().size());
  for (bool first = true;; first = false) {
    const Time now = executor_.now();
    wiring_.provider.warm_up();
    const bool live = caches_live();
    wiring_.health.note_turn(now, live);
    gauges_.turned(now, live);
    batch_gauges_.turned(now);
    if (first || now >= wakeup_.due()) {
      if (caches_settled()) {
        wiring_.provider.refresh();
        pass();
      } else {
        wakeup_.note_pass(now);  // A new kind of template is being read, and will wake the loop.
      }
    }
    const Time until = std::min(wakeup_.due(), now + settings_.wakeup.scan_interval);
    if (wakeup_.cannot_come_sooner(executor_.now())) {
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
  const std::vector<Group> groups = wiring_.provider.groups_for(wiring_.workload);
  settings_.limits.gpu_label = wiring_.provider.gpu_label();
  cluster_.knows_budgets = cluster_watch_.knows_budgets();
  const BufferSizes& buffer_sizes = batch_.prepare();
  std::map<PassPhase, Time> ended;
  const PassInputs inputs{.now = began + lead,
                          .groups = groups,
                          .resizing = resizer_.under_way(),
                          .removing = remover_.under_way(),
                          .priorities = priority_watch_ ? priority_watch_->read(events_) : Priorities(),
                          .pauses = pause_watch_.pauses(),
                          .caches_live = caches_live() && batch_.knows_buffers(),
                          .judges_nodes = settings_.scale_down.enabled && is_time_to_judge_nodes(began),
                          .steers = settings_.scale_up.steers_pods && steerer_.is_allowed(),
                          .explains_orders = !dry_run_,
                          .most_work = kMostWorkInAPass,
                          .backlog = std::move(backlog_),
                          .seed = static_cast<uint64_t>(executor_.random() * 0x1p53),
                          .on_phase_end = [&](PassPhase phase) { ended[phase] = executor_.now(); }};
  const Plan plan = plan_pass(cluster_, record_, inputs, settings_);
  backlog_ = plan.backlog;

  pending_clock_.follow(cluster_, plan.scale_up, std::min(wakeup_.first_pending_pod(), began), executor_.now());
  const Time wanted = std::min(plan.wake, comparison_ ? comparison_->follow(cluster_, groups, plan) : kNever);
  Time wake = wanted == kNever ? kNever : wanted - lead;
  if (leaves_any_unserved(plan.scale_up)) wake = std::min(wake, began + Events::kRepeatAfter);
  if (settings_.scale_down.enabled && !plan.scale_down) wake = std::min(wake, next_judging_);
  // Before any task starts, since one that ends at once wakes the loop again.
  wakeup_.note_pass(began, wake, cluster_.node_infos().size());

  journal_.follow(inputs, plan);
  pause_report_.follow(plan);
  reporter_.report_failures(plan);
  if (!dry_run_) start_repairs_and_growth(plan);
  reporter_.report_verdicts(plan);
  if (priority_watch_ && !plan.scale_up.resizes.empty()) priority_watch_->report_unmatched(groups, events_);
  if (!dry_run_) start_consolidation_and_removals(plan);
  std::vector<WantedWrite> writes = batch_.writes_for(plan, cluster_watch_.health().live);
  if (dry_run_) {
    dry_run_->report(plan, writes);
  } else {
    batch_.start(std::move(writes));
  }

  gauges_.publish(cluster_, groups, plan);
  batch_gauges_.publish(cluster_, buffer_sizes, plan, began);
  status_.follow(plan);
  if (status_writer_) status_writer_->save_soon();
  gauges_.time_pass(began, ended, executor_.now());
}

// Simulating moves costs more than the rest of a pass, so a large, busy cluster gets it less often.
bool Autoscaler::is_time_to_judge_nodes(Time now) {
  const WakeupSettings& wakeup = settings_.wakeup;
  if (now < next_judging_) return false;
  const Duration interval = std::min<Duration>(2ms * cluster_.node_infos().size(), wakeup.scan_interval);
  // There new pods are not kept waiting for it either, unless they never stop coming.
  const bool pods_wait = wakeup.on_change && wakeup_.first_pending_pod() != kNever && interval > wakeup.batch_idle;
  judging_was_put_off_ = pods_wait && !judging_was_put_off_;
  next_judging_ = now + (judging_was_put_off_ ? wakeup.batch_idle : interval);
  return !judging_was_put_off_;
}

void Autoscaler::start_repairs_and_growth(const Plan& plan) {
  for (const Cancellation& cancellation : plan.failures.cancellations) remover_.cancel(cancellation);
  for (const TargetDecrease& decrease : plan.failures.decreases) resizer_.lower(decrease);
  for (const Resize& resize : plan.scale_up.resizes) resizer_.grow(resize);
  for (const Leftover& leftover : plan.leftovers) remover_.settle(leftover);
  steerer_.start(plan.steering);
}

void Autoscaler::start_consolidation_and_removals(const Plan& plan) {
  for (const Resize& resize : plan.consolidation.resizes) resizer_.grow(resize);
  if (plan.scale_down) {
    for (const UnremovableNode& stays : plan.scale_down->called_off) remover_.call_off(stays);
    for (const Leftover& leftover : plan.scale_down->interrupted) remover_.settle(leftover);
    for (const Removal& removal : plan.scale_down->removals) remover_.remove(removal);
  }
  pod_restorer_.start(plan.stranded_pods);
  soft_tainter_.start(plan.soft_taints);
}

}  // namespace plimsoll
