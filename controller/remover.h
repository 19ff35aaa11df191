// Takes machines out of their groups, each in a task of its own, so that no drain holds up a scale-up.
//
// A node goes in this order: rehearse, taint, wait, evict, mark its machine, lower the target, see it go. Any failure
// gives it back, but only once the provider is sure that the machine is staying.
#pragma once

#include "cloud/provider.h"
#include "cloud/write_log.h"
#include "controller/drain.h"
#include "controller/machine_remover.h"
#include "controller/permissions.h"
#include "controller/report/reporter.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

class Remover {
 public:
  struct Wiring {
    kube::Client& client;
    const Cluster& cluster;
    Provider& provider;
    Permissions& permissions;
    Reporter& reporter;
    Record& record;
    WriteLog& stored_record;
    std::function<bool()> caches_live;
    // What the operator's pauses and schedules say of that group now.
    std::function<std::optional<Reason<ShrinkObstacle>>(const Group&)> hold_on;
    std::function<void()> on_done;
  };

  Remover(Wiring wiring, const DrainSettings& settings, const ScaleDownSettings& scale_down)
      : wiring_(std::move(wiring)),
        settings_(settings),
        scale_down_(scale_down),
        machines_(wiring_.client, wiring_.provider, wiring_.record),
        interrupted_(executor()) {}

  // By instance.
  const std::set<Symbol>& under_way() const { return under_way_; }

  void remove(const Removal& removal) { start(removal.instance, run(removal, Origin::Plan)); }
  void cancel(const Cancellation& cancellation) { start(cancellation.instance, run(cancellation)); }
  void settle(const Leftover& leftover);
  void call_off(const UnremovableNode& stays);
  void note_pause_change() { interrupted_.notify(); }
  void note_provider_change() { machines_.note_change(); }
  void stop() { scope_.stop(); }

 private:
  enum class Origin { Plan, Leftover, InterruptedDrain, Cancellation };

  // Its value is for how long the instance is then left alone, without counting as under way.
  using Work = Task<Duration>;

  void start(const Symbol& instance, Work work);
  Task<> track(Symbol instance, Work work);
  Work run(Removal removal, Origin origin);
  Work run(Cancellation cancellation);
  Work undo(Removal removal);
  Work give_back(Node node);
  Task<Result<>> rehearse(const Removal& removal, bool& lacks_permission);
  Task<Result<>> taint_and_drain(const Removal& removal, Drain& drain);
  Task<Result<>> check_still_hopeless(const Cancellation& cancellation);
  Result<> is_wanted(const GroupId& group, const Symbol& instance, Origin origin) const;
  Result<> may_go_on(const GroupId& group, const Symbol& instance, Origin origin) const;
  Executor& executor() const { return wiring_.client.executor(); }

  Wiring wiring_;
  const DrainSettings& settings_;
  const ScaleDownSettings& scale_down_;
  MachineRemover machines_;
  std::set<Symbol> under_way_;
  std::set<Symbol> resting_;
  std::map<GroupId, int> failed_cancellations_;  // In a row.
  std::map<Symbol, Error> called_off_;
  Signal interrupted_;
  Scope scope_;
};

}  // namespace plimsoll
