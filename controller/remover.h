// Takes machines out of their groups, each in a task of its own, so that no drain holds up a scale-up.
//
// A node goes in this order: taint, wait, evict, mark its machine, lower the target. Any failure gives it back, but
// only once the provider is sure that the machine is staying.
#pragma once

#include "cloud/provider.h"
#include "controller/drain.h"
#include "controller/report/reporter.h"

namespace plimsoll {

class Remover {
 public:
  struct Wiring {
    kube::Client& client;
    const Cluster& cluster;
    Provider& provider;
    Reporter& reporter;
    Record& record;
    std::function<bool()> caches_live;
    std::function<void()> on_done;
  };

  Remover(Wiring wiring, const DrainSettings& settings, const EvictionSettings& rules)
      : wiring_(std::move(wiring)), settings_(settings), rules_(rules) {}

  // By instance.
  const std::set<Symbol>& under_way() const { return under_way_; }

  void remove(const Removal& removal) { start(removal.instance, run(removal, Origin::Plan)); }
  void cancel(const Cancellation& cancellation) { start(cancellation.instance, run(cancellation)); }
  void settle(const Leftover& leftover);
  void call_off(const Symbol& instance, const std::string& reason);
  void stop() { scope_.stop(); }

 private:
  enum class Origin { Plan, Leftover };

  void start(const Symbol& instance, Task<> work);
  Task<> track(Symbol instance, Task<> work);
  Task<> run(Removal removal, Origin origin);
  Task<> run(Cancellation cancellation);
  Task<> undo(Removal removal);
  Task<Result<>> taint_and_drain(const Node& node, Drain& drain);
  Task<Result<>> remove_once_settled(Provider::Victim victim, Drain& drain);
  Task<Result<>> remove_machine(Provider::Victim victim);
  Task<Provider::Fate> release(Provider::Victim victim);
  Task<> give_back(Node node);
  Result<> may_go_on(const Symbol& instance) const;
  Executor& executor() const { return wiring_.client.executor(); }

  Wiring wiring_;
  const DrainSettings& settings_;
  const EvictionSettings& rules_;
  std::set<Symbol> under_way_;
  std::map<Symbol, std::string> called_off_;
  Scope scope_;
};

}  // namespace plimsoll
