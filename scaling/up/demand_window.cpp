#include "scaling/up/demand_window.h"

namespace plimsoll {
namespace {

constexpr int kMostTries = 3;
constexpr size_t kNarrowing = 8;
constexpr Duration kTimeAside = 30min;

struct Window {
  std::vector<DemandItem> items;
  std::vector<DemandItem> set_aside;
  std::vector<const Pod*> put_off;
  size_t pods_put_off = 0;  // With placeholders.
  bool leaves_held_room = false;
};

enum class Turn { Now, Later, Aside };

bool may_be_set_aside(const DemandItem& item) { return !item.holder || item.all_or_nothing; }

// An item that is served whole goes by its first pod.
Window window_on(std::span<const DemandItem> items, const Backlog& backlog, size_t pods) {
  Window window;
  size_t place = 0;
  const auto turn_of = [&](const DemandItem& item, const Pod& pod) {
    if (!backlog.set_aside.empty() && may_be_set_aside(item) && backlog.set_aside.contains(pod.uid)) return Turn::Aside;
    return place >= backlog.first_pod && place - backlog.first_pod < pods ? Turn::Now : Turn::Later;
  };
  Turn turn = Turn::Later;
  for (const DemandItem& item : items) {
    DemandItem part = item;
    part.pods.clear();
    DemandItem aside = part;
    for (const Pod* pod : item.pods) {
      const bool leads = item.is_ordinary() || (pod == item.pods.front() && !item.follows);
      if (leads) turn = turn_of(item, *pod);
      ++place;
      if (turn != Turn::Later) {
        (turn == Turn::Now ? part : aside).pods.push_back(pod);
        continue;
      }
      ++window.pods_put_off;
      window.leaves_held_room = window.leaves_held_room || !item.is_ordinary();
      if (!item.holder) window.put_off.push_back(pod);
    }
    if (item.pods.empty() || !part.pods.empty()) window.items.push_back(std::move(part));
    if (!aside.pods.empty()) window.set_aside.push_back(std::move(aside));
  }
  return window;
}

// The window is one pod wide. Returns whether that pod's item could be set aside.
bool try_set_aside(const Window& window, const Pass& pass) {
  const auto item = std::ranges::find_if(window.items, [](const DemandItem& each) { return !each.pods.empty(); });
  if (item == window.items.end() || !may_be_set_aside(*item)) return false;
  pass.backlog.set_aside[item->pods.front()->uid] = pass.inputs.now + kTimeAside;
  return true;
}

void note_set_aside(const Window& window, ScaleUpPlan& plan) {
  const Sentence why("planning for it alone takes more work than a pass may do; it is tried again every {}",
                     format_age(kTimeAside));
  for (const DemandItem& item : window.set_aside) {
    if (item.holder) {
      plan.requests.push_back({*item.holder, RequestVerdict::State::NoCapacity, why, std::ssize(item.pods)});
    } else {
      plan.unserved.push_back({{NoScaleUpReason::PassLimit, why}, refs_of(item.pods)});
    }
  }
}

std::optional<ScaleUpPlan> try_to_serve(const Pass& pass, std::span<const DemandItem> items, HeldRoom& held,
                                        const ServeItems& serve) {
  const WorkMeter::Limit limit(pass.cluster.work, pass.inputs.most_work);
  try {
    return serve(items, held);
  } catch (const WorkMeter::Spent&) {
    held = {};
    return std::nullopt;
  }
}

void note_put_off(const Window& window, ScaleUpPlan& plan, HeldRoom& held) {
  note_set_aside(window, plan);
  plan.put_off = window.pods_put_off;
  held.is_unknown = window.leaves_held_room;
  if (window.put_off.empty()) return;
  plan.skipped.push_back(
      {{NoScaleUpReason::PassLimit, "this pass has reached its bound on work, and a later one plans for it"},
       refs_of(window.put_off)});
}

}  // namespace

ScaleUpPlan serve_within_bound(const Pass& pass, std::span<const DemandItem> items, HeldRoom& held,
                               const ServeItems& serve) {
  size_t total = 0;
  for (const DemandItem& item : items) total += item.pods.size();
  Backlog& backlog = pass.backlog;
  std::erase_if(backlog.set_aside, [&](const auto& entry) { return pass.deadline.passed(entry.second); });
  // However wide the window has grown, it comes to the last pod before it starts again.
  if (backlog.first_pod >= total) backlog.first_pod = 0;
  if (backlog.first_pod == 0 && backlog.pods >= total) backlog.pods = Backlog::kAll;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const bool is_whole = backlog.pods == Backlog::kAll && backlog.set_aside.empty();
    const Window window = is_whole ? Window() : window_on(items, backlog, backlog.pods);
    const int64_t before = pass.cluster.work.done();
    std::optional<ScaleUpPlan> plan = try_to_serve(pass, is_whole ? items : window.items, held, serve);
    if (!plan) {
      // What is too much by itself must not keep the others waiting.
      if (backlog.pods == 1 && try_set_aside(window, pass)) {
        backlog.pods = total;
        continue;
      }
      if (backlog.pods == 1) ++backlog.first_pod;
      backlog.pods = std::max<size_t>(1, std::min(backlog.pods, total) / kNarrowing);
      continue;
    }
    if (is_whole) return std::move(*plan);
    note_put_off(window, *plan, held);
    if (backlog.pods == Backlog::kAll) return std::move(*plan);
    backlog.first_pod += backlog.pods;
    if (pass.cluster.work.done() - before < pass.inputs.most_work / 4) backlog.pods *= 2;
    pass.deadline.wake_at(pass.inputs.now + (backlog.first_pod < total ? 1s : 10s));
    return std::move(*plan);
  }
  ScaleUpPlan plan;
  note_put_off(window_on(items, backlog, 0), plan, held);
  pass.deadline.wake_at(pass.inputs.now + 10s);
  return plan;
}

}  // namespace plimsoll
