#include "controller/resizer.h"

#include <algorithm>

namespace plimsoll {

std::vector<Group> Resizer::groups() const {
  std::vector<Group> groups = wiring_.provider.groups_for(wiring_.workload);
  for (const auto& [id, target] : under_way_) {
    if (const auto group = std::ranges::find(groups, id, &Group::id); group != groups.end()) group->target = target;
  }
  return groups;
}

Task<> Resizer::run(Order order) {
  const Resize& resize = order.resize;
  const auto entry = under_way_.emplace(under_way_.end(), resize.group, resize.to);
  wiring_.record.groups[resize.group].recent_shrink.reset();
  const Result<> outcome = co_await wiring_.provider.resize(resize.group, resize.from, resize.to);
  if (outcome) {
    wiring_.record.groups[resize.group].recent_growth = {resize.from, wiring_.workload.server_time()};
    wiring_.reporter.grew(order);
  } else if (const ErrorKind kind = outcome.error().kind;
             kind == ErrorKind::Invalid || kind == ErrorKind::Forbidden || kind == ErrorKind::NotFound) {
    co_await back_off_after(order, outcome.error());
  } else {
    // A stale plan or an API server that is down is no reason to shun the group.
    wiring_.reporter.failed_to_grow(order, outcome.error(), false);
    if (kind != ErrorKind::Conflict) co_await sleep_for(wiring_.workload.executor(), 2s);
  }
  under_way_.erase(entry);
  wiring_.on_done();
}

Task<> Resizer::back_off_after(const Order& order, Error error) {
  // An admission policy answers 403 too, and no grant mends that.
  Result<> permitted;
  if (error.kind == ErrorKind::Forbidden) permitted = co_await wiring_.permissions.check_growth(order.resize.group);
  if (!permitted) error.message = fmt::format("{}: {}", permitted.error().message, error.message);
  wiring_.reporter.failed_to_grow(order, error, true);
  GroupRecord& record = wiring_.record.groups[order.resize.group];
  back_off(record, back_off_, wiring_.workload.server_time(), "cloudProviderError",
           "it could not be resized: " + error.message);
  if (record.back_off) record.back_off->lacks_permission = !permitted;
}

void Resizer::withdraw(const TargetDecrease& decrease) {
  if (withdrawing_.insert(decrease.group).second) scope_.spawn(run(decrease));
}

Task<> Resizer::run(TargetDecrease decrease) {
  const Result<> outcome = co_await wiring_.provider.resize(decrease.group, decrease.from, decrease.to);
  wiring_.reporter.withdrew(decrease, outcome);
  if (outcome) wiring_.record.groups[decrease.group].recent_shrink = {decrease.to, wiring_.workload.server_time()};
  if (!outcome) co_await sleep_for(wiring_.workload.executor(), 30s);
  withdrawing_.erase(decrease.group);
  wiring_.on_done();
}

}  // namespace plimsoll
