#include "controller/permissions.h"

#include "scaling/plan/outcomes.h"
#include "support/log.h"

namespace plimsoll {
namespace {

kube::Permission to_update_nodes() { return {"update", kube::kNodes}; }
kube::Permission to_evict(const Symbol& ns) { return {"create", kube::kPods, "eviction", ns.str()}; }

bool awaits_growth(const GroupRecord& group, Time now) {
  const BackOff* back_off = group.back_off_at(now);
  return back_off != nullptr && back_off->lacks_permission;
}

}  // namespace

void Permissions::start(std::vector<kube::Permission> own, bool shrinks) {
  scope_.spawn(warn_of_missing(std::move(own), shrinks));
  scope_.spawn(await_grants());
}

Task<> Permissions::warn_of_missing(std::vector<kube::Permission> own, bool shrinks) {
  if (shrinks) {
    own.push_back(to_update_nodes());
    own.push_back(to_evict({}));
  }
  missing_ = co_await find_missing(own, shrinks);
  for (const Problem& problem : missing_) log::warning("{}", problem.what);
  for (int looks = 1; !missing_.empty(); ++looks) {
    co_await sleep_for(wiring_.workload.executor(), growing_pause(looks, 1, 5s, 5min));
    missing_ = co_await find_missing(own, shrinks);
  }
}

Task<std::vector<Problem>> Permissions::find_missing(const std::vector<kube::Permission>& own, bool shrinks) {
  std::vector<Problem> missing;
  for (const kube::Permission& permission : own) {
    const Result<> allowed = co_await kube::check_permission(wiring_.workload, permission);
    if (!allowed) missing.push_back({allowed.error().message});
  }
  wiring_.provider.refresh();
  // One group stands for all of its kind in its namespace.
  std::map<std::string, GroupId> examples;
  for (const Group& group : wiring_.provider.groups())
    examples.emplace(group.id.view().substr(0, group.id.view().rfind('/')), group.id);
  const Provider::Change change = shrinks ? Provider::Change::Shrink : Provider::Change::Grow;
  for (const auto& example : examples) {
    const Result<> allowed = co_await wiring_.provider.check_permissions(example.second, change);
    if (!allowed) missing.push_back({fmt::format("node group {}: {}", example.second, allowed.error().message)});
  }
  co_return missing;
}

Task<Result<>> Permissions::check_growth(GroupId group) {
  const Result<> allowed = co_await wiring_.provider.check_permissions(group, Provider::Change::Grow);
  if (!allowed) refused_.notify();
  co_return allowed;
}

Task<Result<>> Permissions::check_removal(GroupId group, std::set<Symbol> namespaces_of_pods) {
  Result<> allowed = co_await wiring_.provider.check_permissions(group, Provider::Change::Shrink);
  if (allowed) allowed = co_await kube::check_permission(wiring_.workload, to_update_nodes());
  for (const Symbol& ns : namespaces_of_pods) {
    if (allowed) allowed = co_await kube::check_permission(wiring_.workload, to_evict(ns));
  }
  if (allowed) co_return allowed;
  namespaces_[group] = std::move(namespaces_of_pods);
  refused_.notify();
  co_return allowed;
}

Task<> Permissions::await_grants() {
  while (true) {
    co_await sleep_for(wiring_.workload.executor(), 5s);
    std::vector<GroupId> waiting;
    for (const auto& [id, group] : wiring_.record.groups) {
      if (awaits_growth(group, wiring_.workload.server_time()) || group.removal_lacks_permission) waiting.push_back(id);
    }
    for (const GroupId& id : waiting) co_await look_again(id);
    if (waiting.empty()) co_await refused_.wait();
  }
}

Task<> Permissions::look_again(GroupId group) {
  const Result<> may_grow = co_await check_growth(group);
  if (!may_grow) co_return;
  const Result<> may_shrink = co_await check_removal(group, namespaces_[group]);
  GroupRecord& record = wiring_.record.groups[group];
  const bool grows = awaits_growth(record, wiring_.workload.server_time());
  const bool shrinks = record.removal_lacks_permission && may_shrink;
  if (grows) record_grant_to_grow(record);
  if (shrinks) record_grant_to_shrink(record);
  if (!grows && !shrinks) co_return;
  log::info("node group {}: the missing permission has been granted", group);
  wiring_.on_granted();
}

}  // namespace plimsoll
