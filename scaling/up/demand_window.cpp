#include "scaling/up/demand_window.h"

namespace plimsoll {
namespace {

constexpr int kMostTries = 3;
constexpr size_t kNarrowing = 8;

struct Window {
  std::vector<DemandItem> items;
  std::vector<const Pod*> put_off;
  size_t pods_put_off = 0;  // With placeholders.
  bool leaves_held_room = false;
};

// An item that is served whole goes by its first pod.
Window window_on(std::span<const DemandItem> items, size_t first, size_t pods) {
  Window window;
  size_t place = 0;
  const auto is_within = [&](size_t at) { return at >= first && at - first < pods; };
  bool is_taken = false;
  for (const DemandItem& item : items) {
    DemandItem part = item;
    if (!item.follows) is_taken = is_within(place);
    part.pods.clear();
    for (const Pod* pod : item.pods) {
      if (item.is_ordinary() ? is_within(place) : is_taken) {
        part.pods.push_back(pod);
      } else {
        ++window.pods_put_off;
        window.leaves_held_room = window.leaves_held_room || !item.is_ordinary();
        if (!item.holder) window.put_off.push_back(pod);
      }
      ++place;
    }
    if (item.pods.empty() || !part.pods.empty()) window.items.push_back(std::move(part));
  }
  return window;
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
  // However wide the window has grown, it comes to the last pod before it starts again.
  if (backlog.first_pod >= total) backlog.first_pod = 0;
  if (backlog.first_pod == 0 && backlog.pods >= total) backlog.pods = Backlog::kAll;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const bool is_whole = backlog.pods == Backlog::kAll;
    const Window window = is_whole ? Window() : window_on(items, backlog.first_pod, backlog.pods);
    const int64_t before = pass.cluster.work.done();
    std::optional<ScaleUpPlan> plan = try_to_serve(pass, is_whole ? items : window.items, held, serve);
    if (!plan) {
      // What is too much by itself must not keep the others waiting.
      if (backlog.pods == 1) ++backlog.first_pod;
      backlog.pods = std::max<size_t>(1, std::min(backlog.pods, total) / kNarrowing);
      continue;
    }
    if (is_whole) return std::move(*plan);
    note_put_off(window, *plan, held);
    backlog.first_pod += backlog.pods;
    if (pass.cluster.work.done() - before < pass.inputs.most_work / 4) backlog.pods *= 2;
    pass.deadline.wake_at(pass.inputs.now + (backlog.first_pod < total ? 1s : 10s));
    return std::move(*plan);
  }
  ScaleUpPlan plan;
  note_put_off(window_on(items, 0, 0), plan, held);
  pass.deadline.wake_at(pass.inputs.now + 10s);
  return plan;
}

}  // namespace plimsoll
