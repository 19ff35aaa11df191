// Carries out the plan's changes of target, all groups in parallel.
#pragma once

#include "cloud/provider.h"
#include "controller/permissions.h"
#include "controller/report/reporter.h"
#include "scaling/plan/outcomes.h"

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

  // Oldest first. One that has failed stays for as long as the next try must wait.
  std::vector<const Resize*> under_way() const;

  void grow(const Resize& resize) { scope_.spawn(run(under_way_.insert(under_way_.end(), resize))); }
  void lower(const TargetDecrease& decrease);
  // An increase that has no answer yet may well be made, so the record that the next leader reads counts it.
  void stop();

 private:
  Task<> run(std::list<Resize>::iterator resize);
  Task<> run(TargetDecrease decrease);
  Task<> back_off_after(const Resize& resize, Error error);

  Wiring wiring_;
  const BackOffSettings& back_off_;
  std::list<Resize> under_way_;
  std::set<const Resize*> unanswered_;
  std::set<GroupId> lowering_;
  Scope scope_;
};

}  // namespace plimsoll
