#include "controller/resizer.h"

#include <algorithm>

namespace plimsoll {

std::vector<Group> Resizer::groups() const {
  std::vector<Group> groups = wiring_.provider.groups();
  for (const auto& [id, target] : under_way_) {
    if (const auto group = std::ranges::find(groups, id, &Group::id); group != groups.end()) group->target = target;
  }
  return groups;
}

Task<> Resizer::run(Order order) {
  const Resize& resize = order.resize;
  const auto entry = under_way_.emplace(under_way_.end(), resize.group, resize.to);
  const Result<> outcome = co_await wiring_.provider.resize(resize.group, resize.from, resize.to);
  if (outcome) {
    wiring_.reporter.grew(order);
  } else {
    // A stale plan or an API server that is down is no reason to shun the group.
    const ErrorKind kind = outcome.error().kind;
    const bool groups_fault = kind == ErrorKind::Invalid || kind == ErrorKind::Forbidden || kind == ErrorKind::NotFound;
    wiring_.reporter.failed_to_grow(order, outcome.error(), groups_fault);
    if (groups_fault) {
      back_off(wiring_.record.groups[resize.group], back_off_, wiring_.executor.now(), "cloudProviderError",
               "it could not be resized: " + outcome.error().message);
    } else if (kind != ErrorKind::Conflict) {
      co_await sleep_for(wiring_.executor, 2s);
    }
  }
  under_way_.erase(entry);
  wiring_.on_done();
}

void Resizer::withdraw(const Withdrawal& withdrawal) {
  if (withdrawing_.insert(withdrawal.group).second) scope_.spawn(run(withdrawal));
}

Task<> Resizer::run(Withdrawal withdrawal) {
  const Result<> outcome = co_await wiring_.provider.resize(withdrawal.group, withdrawal.from, withdrawal.to);
  wiring_.reporter.withdrew(withdrawal, outcome);
  if (!outcome) co_await sleep_for(wiring_.executor, 30s);
  withdrawing_.erase(withdrawal.group);
  wiring_.on_done();
}

}  // namespace plimsoll
