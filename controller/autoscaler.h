// The loop: a change wakes it, a pass makes the plan, and background tasks carry that out.
//
// It fills its caches from the moment it is made, so a standby is warm; it acts only between lead() and stop().
#pragma once

#include "controller/batch/batch_controller.h"
#include "controller/compare/comparison.h"
#include "controller/health.h"
#include "controller/history/history_store.h"
#include "controller/pause_watch.h"
#include "controller/pod_restorer.h"
#include "controller/priority_watch.h"
#include "controller/remover.h"
#include "controller/report/batch_gauges.h"
#include "controller/report/dry_run.h"
#include "controller/report/gauges.h"
#include "controller/report/pause_report.h"
#include "controller/report/pending_clock.h"
#include "controller/resizer.h"
#include "controller/settings.h"
#include "controller/soft_tainter.h"
#include "controller/status_writer.h"
#include "controller/steerer.h"
#include "controller/stored_writes.h"
#include "informers/cluster_watch.h"

namespace plimsoll {

class Autoscaler {
 public:
  struct Wiring {
    kube::Client& workload;
    Provider& provider;
    Metrics& metrics;
    Health& health;
    std::function<void(const Error&)> on_fatal;
    SharedText* findings = nullptr;
  };

  Autoscaler(Wiring wiring, AutoscalerSettings settings);

  void lead();
  Events& events() { return events_; }
  // Abandons what is under way, which the next leader finishes or undoes, and saves the record and the history.
  Task<> stop();

 private:
  void wake();
  Task<> stand_by();
  Task<> run();
  Task<> save();
  std::vector<kube::Permission> own_permissions() const;
  std::vector<Problem> problems() const;
  bool caches_settled() const;
  bool caches_live() const;
  std::optional<Reason<ShrinkObstacle>> hold_on(const Group& group) const;
  Result<> check_nothing_is_paused() const;
  void pass();
  bool is_time_to_judge_nodes(Time now);
  void start_repairs_and_growth(const Plan& plan);
  void start_consolidation_and_removals(const Plan& plan);

  Wiring wiring_;
  AutoscalerSettings settings_;
  Executor& executor_;
  Wakeup wakeup_;
  Signal woken_;
  uint64_t arrivals_seen_ = 0;
  Time next_judging_;
  Backlog backlog_;
  bool judging_was_put_off_ = false;
  Cluster cluster_;
  ClusterWatch cluster_watch_;
  BatchController batch_;
  PauseWatch pause_watch_;
  std::optional<PriorityWatch> priority_watch_;
  Record record_;
  Status status_;
  RecordReader record_reader_;
  std::optional<StatusWriter> status_writer_;  // Not in a dry run.
  std::optional<HistoryStore> history_;        // Nor with --write-status-configmap=false.
  StoredWrites stored_writes_{executor_, record_, record_reader_, status_writer_};
  Journal journal_;
  Events events_;
  Reporter reporter_;
  PauseReport pause_report_;
  Gauges gauges_;
  BatchGauges batch_gauges_;
  PendingClock pending_clock_;
  std::optional<DryRun> dry_run_;
  std::optional<Comparison> comparison_;
  Permissions permissions_;
  Resizer resizer_;
  Remover remover_;
  PodRestorer pod_restorer_;
  SoftTainter soft_tainter_;
  Steerer steerer_;
  RuleSet rules_;
  Scope scope_;
};

}  // namespace plimsoll
