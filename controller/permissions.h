// Asks whether this account may make its writes: at the start, before a drain, and while a refusal holds a group back.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "cloud/provider.h"
#include "kube/permission.h"
#include "scaling/model/record.h"
#include "support/waiting.h"

namespace plimsoll {

class Permissions {
 public:
  struct Wiring {
    kube::Client& workload;
    Provider& provider;
    Record& record;
    std::function<void()> on_granted;
  };

  explicit Permissions(Wiring wiring) : wiring_(std::move(wiring)), refused_(wiring_.workload.executor()) {}

  // Warns of each that is missing, among `own` and those for the groups. Call it once the groups are known.
  void start(std::vector<kube::Permission> own, bool shrinks);
  void stop() { scope_.stop(); }
  // Those of them that were missing at the last look, which is repeated every few minutes while any is.
  const std::vector<Problem>& missing() const { return missing_; }

  // Each fails only with Forbidden. The back-off that the caller then records is ended here, on the grant.
  Task<Result<>> check_growth(GroupId group);
  Task<Result<>> check_removal(GroupId group, std::set<Symbol> namespaces_of_pods);

 private:
  Task<> warn_of_missing(std::vector<kube::Permission> own, bool shrinks);
  Task<std::vector<Problem>> find_missing(const std::vector<kube::Permission>& own, bool shrinks);
  Task<> await_grants();
  Task<> look_again(GroupId group);

  Wiring wiring_;
  std::map<GroupId, std::set<Symbol>> namespaces_;  // Of the removal that was last refused.
  std::vector<Problem> missing_;
  Signal refused_;
  Scope scope_;
};

}  // namespace plimsoll
