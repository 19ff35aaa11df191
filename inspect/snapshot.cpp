#include "inspect/snapshot.h"

#include <algorithm>

#include "inspect/what_if/daemons.h"
#include "scaling/plan/outcomes.h"

namespace plimsoll {
namespace {

// After so many, the rest is planned in one.
constexpr int kMostLimitedPasses = 100;

int count_nodes(const ScaleUpPlan& plan) {
  int nodes = 0;
  for (const Resize& resize : plan.resizes) nodes += resize.nodes;
  return nodes;
}

bool is_cut_short(const ScaleUpPlan& plan, int limit) {
  return limit > 0 && !plan.resizes.empty() && (count_nodes(plan) >= limit || plan.is_cut_short);
}

void extend(Resize& resize, const Resize& next) {
  resize.to = next.to;
  resize.nodes += next.nodes;
  resize.pods.insert(resize.pods.end(), next.pods.begin(), next.pods.end());
  for (const HeldShare& share : next.holders) {
    const auto is_same = [&](const HeldShare& other) { return other.holder.str() == share.holder.str(); };
    if (std::ranges::none_of(resize.holders, is_same)) resize.holders.push_back(share);
  }
}

}  // namespace

void Snapshot::travel_to(Time time) {
  const Duration ahead = std::max(time - now, Duration());
  for (Group& group : groups) {
    group.options.provision_time += ahead;
    group.options.startup_time += ahead;
  }
  now = time;
  has_travelled = true;
}

Plan Snapshot::plan(std::optional<Question> question) {
  const PassInputs inputs{
      .now = now, .groups = groups, .priorities = priorities, .pauses = pauses, .question = question};
  Plan plan = plan_pass(cluster, record, inputs, settings);
  if (is_cut_short(plan.scale_up, settings.scale_up.max_nodes_per_pass)) {
    Checkpoint before{groups, record, ordered_};
    plan = go_on(std::move(plan), inputs);
    add_orders(plan);
    go_back(std::move(before));
  } else {
    add_orders(plan);
  }
  for (GroupSummary& group : plan.groups) {
    const auto before = targets_before_files.find(group.id);
    if (before == targets_before_files.end()) continue;
    group.replicas_in_files = std::exchange(group.from, before->second);
  }
  add_stranded_daemons(*this, plan);
  return plan;
}

ScaleUpPlan Snapshot::advance() {
  const PassInputs inputs{
      .now = now, .groups = groups, .priorities = priorities, .pauses = pauses, .judges_nodes = false};
  Plan plan = go_on(plan_pass(cluster, record, inputs, settings), inputs);
  take_orders(plan);
  return std::move(plan.scale_up);
}

int Snapshot::count_passing_nodes() {
  if (ordered_.empty()) return 0;
  return std::max(count_nodes(plan().scale_up) - count_nodes(plan_at_once()), 0);
}

double Snapshot::saving_by_price() {
  std::vector<Expander>& expanders = settings.scale_up.expanders;
  const auto has_price = [&](const Group& group) {
    return !settings.groups.prices.of(group.id, group.price, {}).is_estimate();
  };
  if (groups.size() < 2 || std::ranges::count(expanders, Expander::Price) > 0 || std::ranges::any_of(groups, has_price))
    return 0;
  // One pass each is enough for an estimate.
  const int limit = std::exchange(settings.scale_up.max_nodes_per_pass, 0);
  const ScaleUpPlan usual = plan_at_once();
  std::vector by_price{Expander::Price};
  if (!expanders.empty() && expanders.front() == Expander::Priority)
    by_price.insert(by_price.begin(), Expander::Priority);
  expanders.swap(by_price);
  const ScaleUpPlan cheapest = plan_at_once();
  expanders.swap(by_price);
  settings.scale_up.max_nodes_per_pass = limit;
  double saving = 0;
  for (const Resize& resize : usual.resizes) saving += resize.nodes * resize.price;
  for (const Resize& resize : cheapest.resizes) saving -= resize.nodes * resize.price;
  return std::max(saving, 0.0);
}

ScaleUpPlan Snapshot::plan_at_once() {
  Checkpoint before{groups, record, ordered_};
  for (const auto& [id, order] : std::exchange(ordered_, {}))
    std::ranges::find(groups, id, &Group::id)->target = order.resize.from;
  record.pods.clear();
  for (auto& [id, group] : record.groups) group.recent_growth.reset();
  ScaleUpPlan at_once = plan().scale_up;
  go_back(std::move(before));
  return at_once;
}

void Snapshot::go_back(Checkpoint checkpoint) {
  std::ranges::move(checkpoint.groups, groups.begin());  // In place, since callers point at them.
  record = std::move(checkpoint.record);
  ordered_ = std::move(checkpoint.ordered);
}

Plan Snapshot::go_on(Plan plan, const PassInputs& inputs) {
  ScalingSettings limited = settings;
  int& limit = limited.scale_up.max_nodes_per_pass;
  for (int passes = 1; is_cut_short(plan.scale_up, limit); ++passes) {
    take_orders(plan);
    if (passes == kMostLimitedPasses) limit = 0;
    plan = plan_pass(cluster, record, inputs, limited);
  }
  return plan;
}

void Snapshot::take_orders(const Plan& plan) {
  for (const Resize& resize : plan.scale_up.resizes) {
    record_request(record, resize);
    record_answer(record, resize, {}, now);
    std::ranges::find(groups, resize.group, &Group::id)->target = resize.to;
    const GroupSummary& group = plan.group(resize.group);
    const auto [order, is_first] =
        ordered_.try_emplace(resize.group, Order{resize, group.upcoming + group.nodes.not_started > 0});
    if (!is_first) extend(order->second.resize, resize);
  }
}

void Snapshot::add_orders(Plan& plan) const {
  if (ordered_.empty()) return;
  ScaleUpPlan& scale_up = plan.scale_up;
  // A pod is told of once. What stops it in the end comes before what was bought for it.
  absl::flat_hash_set<std::string> told;
  for (const NoScaleUp& unserved : scale_up.unserved) {
    for (const PodRef& pod : unserved.pods) told.insert(pod.uid);
  }
  for (const auto& [id, order] : ordered_) {
    Resize whole = order.resize;
    if (const auto last = std::ranges::find(scale_up.resizes, id, &Resize::group); last != scale_up.resizes.end()) {
      extend(whole, *last);
      scale_up.resizes.erase(last);
    }
    std::ranges::find(plan.groups, id, &GroupSummary::id)->from = whole.from;
    std::erase_if(whole.pods, [&](const PodRef& pod) { return !told.insert(pod.uid).second; });
    scale_up.resizes.push_back(std::move(whole));
  }
  std::erase_if(scale_up.fitting, [&](const Fitting& fitting) {
    if (told.contains(fitting.pod.uid)) return true;
    const auto order = ordered_.find(fitting.group);
    if (order == ordered_.end() || order->second.had_upcoming) return false;
    std::ranges::find(scale_up.resizes, fitting.group, &Resize::group)->pods.push_back(fitting.pod);
    return true;
  });
}

}  // namespace plimsoll
