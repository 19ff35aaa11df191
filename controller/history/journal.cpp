#include "controller/history/journal.h"

#include "controller/history/entries.h"
#include "scaling/plan/plan_json.h"
#include "support/log.h"

namespace plimsoll {
namespace {

Json removal_result(const Json& of, const Result<>& outcome, Time now) {
  return result_entry(of, outcome ? "removed" : "calledOff", now,
                      outcome ? fmt::format("removed node {}", of["node"].text())
                              : fmt::format("node {} stays: {}", of["node"].text(), outcome.error().message));
}

}  // namespace

void Journal::write(const Json& entry) {
  constexpr size_t kMostLoggedPods = 50;
  if (!identity_) return;
  wiring_.store(entry);
  Json logged = entry;
  if (entry["pods"].items().size() > kMostLoggedPods) logged.edit("pods").edit_items().resize(kMostLoggedPods);
  log::structured("history", logged);
}

void Journal::open(const std::string& identity, const std::string& release) {
  identity_ = identity;
  note(HistoryKind::Leader, {}, fmt::format("{} began to lead, with Plimsoll {}", identity, release));
  scope_.spawn(keep_looking());
}

void Journal::close() {
  if (!identity_) return;
  const std::string identity = *identity_;
  scope_.stop();
  next_sample_ = {};
  look();
  note(HistoryKind::Leader, {}, identity + " stopped");
  identity_.reset();
}

void Journal::inherit(const History& history) {
  for (const Json& entry : history.entries) {
    if (!entry["result"].is_null()) continue;
    if (is_of_kind(entry, HistoryKind::Order)) orders_.open(entry, true);
    if (is_of_kind(entry, HistoryKind::Removal)) inherited_removals_.push_back(entry);
  }
  has_changed_ = true;
  changed_.notify();
}

void Journal::note(HistoryKind kind, const GroupId& group, std::string_view summary) {
  write(group_entry(kind, now(), group, summary));
}

void Journal::follow(const PassInputs& inputs, const Plan& plan) {
  if (!identity_) return;
  for (const Json& entry : outside_.find_resizes(inputs, plan)) write(entry);
  for (const ScaleUpFailure& failure : plan.failures.failures)
    note(HistoryKind::Failure, failure.group, fmt::format("{} failed to grow: {}", failure.group, failure.message));
  note_back_offs(plan);
  if (plan.consolidation.news) note(HistoryKind::Consolidation, {}, plan.consolidation.news->why.str());
  for (const MoveResult& result : plan.consolidation.results) {
    Json entry = new_history_entry(HistoryKind::Consolidation, plan.made, result.str());
    entry.edit("expectedHourlySaving") = money(result.expected);
    entry.edit("realHourlySaving") = money(result.real);
    write(entry);
  }
  for (const GroupSummary& group : plan.groups) prices_[group.id] = group.price;
  if (prices_.size() > 2 * plan.groups.size()) {
    std::erase_if(prices_, [&](const auto& entry) {
      return std::ranges::count(plan.groups, entry.first, &GroupSummary::id) == 0;
    });
  }
  sample_ = {plan.nodes.registered(), std::ssize(wiring_.cluster.waiting_pods()), plan.hourly_cost().before};
  most_pending_ = std::max(most_pending_, sample_.pending);
  has_changed_ = true;
  changed_.notify();
}

// Those that a new leader finds on record were told of by the last one.
void Journal::note_back_offs(const Plan& plan) {
  std::map<GroupId, Time> running;
  for (const GroupSummary& group : plan.groups) {
    if (!group.backing_off) continue;
    const BackOff& back_off = group.last_failure;
    running[group.id] = back_off.failed;
    if (back_offs_ ? (*back_offs_)[group.id] == back_off.failed : back_off.failed < plan.made) continue;
    Json entry = group_entry(HistoryKind::BackOff, plan.made, group.id,
                             fmt::format("{} backs off for {}", group.id, format_age(back_off.length)));
    entry.edit("cause") = back_off.message;
    entry.edit("until") = format_time(back_off.until());
    write(entry);
  }
  back_offs_ = std::move(running);
}

void Journal::ordered(const Resize& resize, bool is_certain) {
  Json entry = order_entry(resize, prices_[resize.group], now());
  if (!is_certain) {
    entry.edit("summary") =
        fmt::format("asked {} to grow from {} to {}, and got no answer", resize.group, resize.from, resize.to);
  }
  write(entry);
  orders_.open(entry, false);
  changed_.notify();
}

void Journal::cancelled(const Cancellation& cancellation) {
  Json entry = group_entry(HistoryKind::Cancellation, now(), cancellation.group,
                           fmt::format("cancelled machine {} of {}", cancellation.instance, cancellation.group));
  if (!cancellation.node.empty()) entry.edit("node") = cancellation.node.view();
  entry.edit("machine") = cancellation.instance.view();
  entry.edit("cause") = cancellation.reason.why.str();
  write(entry);
  outside_.note_removed(cancellation.node);
}

void Journal::began_removal(const Removal& removal) {
  begun_.insert(removal.node.uid);
  std::erase_if(inherited_removals_, [&](const Json& entry) { return entry["id"].text() == removal.node.uid; });
  write(removal_entry(removal, prices_[removal.group], now()));
}

void Journal::ended_removal(const Removal& removal, const Result<>& outcome) {
  const auto is_its_own = [&](const Json& entry) { return entry["id"].text() == removal.node.uid; };
  if (outcome) outside_.note_removed(removal.node.name);
  Json entry = removal_result(removal_entry(removal, {}, now()), outcome, now());
  if (begun_.erase(removal.node.uid) + std::erase_if(inherited_removals_, is_its_own) == 0 && removal.unneeded_since) {
    entry.edit("kind") = name_of(HistoryKind::Failure);  // It got no further than its rehearsal.
    entry.erase("id");
  }
  write(entry);
}

Task<> Journal::keep_looking() {
  Executor& executor = wiring_.client.executor();
  while (true) {
    const bool owes_sample = back_offs_ && (written_sample_ != sample_ || most_pending_ != sample_.pending);
    if (!has_changed_ && orders_.empty())
      co_await changed_.wait(owes_sample ? executor.now() + (next_sample_ - now()) : kNever);
    co_await sleep_for(executor, 1s);
    look();
  }
}

void Journal::look() {
  if (!back_offs_) return;  // No pass has run, so the caches may be empty.
  const std::vector<Group>& groups = wiring_.provider.groups();
  for (const Json& result : orders_.look(wiring_.cluster, groups, now())) write(result);
  std::erase_if(inherited_removals_, [&](const Json& entry) {
    const NodeInfo* info = wiring_.cluster.node_info(entry["node"].text());
    const bool is_gone = info == nullptr || info->node.uid != entry["id"].text();
    if (!is_gone && info->node.has_removal_taint()) return false;
    write(removal_result(entry, is_gone ? Result<>() : invalid("its leader stopped in the middle"), now()));
    return true;
  });
  if (std::exchange(has_changed_, false)) {
    for (const Json& entry : outside_.find_departures(wiring_.cluster, groups, now())) {
      // The machine of a removal that is under way may go before the provider has said so.
      if (!begun_.contains(entry["id"].str())) write(entry);
    }
  }
  write_sample();
}

void Journal::write_sample() {
  const Sample sample{sample_.nodes, most_pending_, sample_.cost};
  if (now() < next_sample_) return;
  most_pending_ = sample_.pending;
  if (std::exchange(written_sample_, sample) == sample) return;
  next_sample_ = now() + 1min;
  Json entry = new_history_entry(HistoryKind::Sample, now(), "");
  entry.edit("nodes") = sample.nodes;
  entry.edit("pendingPods") = sample.pending;
  entry.edit("hourlyCost") = money(sample.cost);
  wiring_.store(entry);
}

}  // namespace plimsoll
