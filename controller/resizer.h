// Carries out the plan's changes of target, all groups in parallel.
#pragma once

#include "cloud/provider.h"
#include "controller/permissions.h"
#include "controller/report/reporter.h"

namespace plimsoll {

class Resizer {
 public:
  struct Wiring {
    kube::Client& workload;
    Provider& provider;
    Permissions& permissions;
    Reporter& reporter;
    Record& record;
    std::function<void()> on_done;
  };

  Resizer(Wiring wiring, const BackOffSettings& back_off) : wiring_(std::move(wiring)), back_off_(back_off) {}

  // The provider's groups, with each write that is under way counted as made.
  // A copy, since a task may make the provider refresh its own while a pass still reads them.
  std::vector<Group> groups() const;

  void grow(const Resize& resize) { scope_.spawn(run(Order(resize))); }
  void withdraw(const TargetDecrease& decrease);
  void stop() { scope_.stop(); }

 private:
  Task<> run(Order order);
  Task<> run(TargetDecrease decrease);
  Task<> back_off_after(const Order& order, Error error);

  Wiring wiring_;
  const BackOffSettings& back_off_;
  std::list<std::pair<GroupId, int>> under_way_;  // Oldest first.
  std::set<GroupId> withdrawing_;
  Scope scope_;
};

}  // namespace plimsoll
