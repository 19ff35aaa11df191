#include "inspect/ui/page_data.h"

#include <cmath>

#include "inspect/explain_fields.h"
#include "inspect/status_answer.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMostListedPods = 50;
constexpr size_t kMostListedWorkloads = 500;
constexpr size_t kMostListedEntries = 300;
constexpr size_t kMostPoints = 400;

// By the fullest of its CPU, memory and devices.
int percent_full(const NodeInfo& info) {
  double fullest = 0;
  for (const auto& [resource, amount] : info.node.allocatable.all()) {
    if (resource == kCpu || resource == kMemory || is_gpu(resource))
      fullest = std::max(fullest, static_cast<double>(info.used.get(resource)) / static_cast<double>(amount));
  }
  for (size_t pool = 0; pool < info.devices.pools.size(); ++pool)
    fullest = std::max(fullest, info.devices.fraction_in_use(pool));
  return static_cast<int>(std::lround(100 * std::min(fullest, 1.0)));
}

Json::Array node_boxes(const Cluster& cluster, const ScaleDownPlan& plan) {
  absl::flat_hash_set<Symbol> unneeded;
  for (const UnneededNode& each : plan.unneeded) unneeded.insert(each.node.name);
  Json::Array boxes;
  const auto add = [&](const Symbol& name, const GroupId& group, bool is_going) {
    const NodeInfo& info = *cluster.node_info(name);
    const char* state = unneeded.contains(name) ? "unneeded" : "needed";
    if (!info.node.ready) state = "unready";
    if (is_going || info.node.has_removal_taint()) state = "leaving";
    boxes.push_back(Json::object({{"name", name.view()},
                                  {"group", group.view()},
                                  {"full", percent_full(info)},
                                  {"pods", std::ssize(info.pods)},
                                  {"state", state}}));
  };
  for (const UnremovableNode& stays : plan.unremovable)
    add(stays.node.name, stays.node.group, stays.reason == UnremovableReason::CurrentlyBeingDeleted);
  for (const Removal& removal : plan.removals) add(removal.node.name, removal.group, false);
  std::ranges::sort(boxes, {}, [](const Json& box) { return box["name"].text(); });
  return boxes;
}

// Pods of one workload that fare alike make one entry.
class PendingWorkloads {
 public:
  void add(std::span<const PodRef> pods, const char* state, const std::string& reason,
           std::span<const Refusal> refusals = {}) {
    for (const PodRef& pod : pods) {
      if (!told_.insert(pod.str()).second) continue;
      const std::string name = pod.workload();
      const auto [place, is_new] = places_.try_emplace(std::pair(name, reason), entries_.size());
      if (is_new && entries_.size() < kMostListedWorkloads) begin(name, state, reason, refusals);
      if (place->second >= entries_.size()) continue;
      Json& entry = entries_[place->second];
      entry.edit("count") = entry["count"].integer().value_or(0) + 1;
      if (entry["pods"].items().size() < kMostListedPods) entry.edit("pods").edit_items().emplace_back(pod.name);
    }
  }

  Json::Array take() { return std::move(entries_); }

 private:
  void begin(const std::string& name, const char* state, const std::string& reason, std::span<const Refusal> refusals) {
    Json::Array groups;
    groups.reserve(refusals.size());
    for (const Refusal& refusal : refusals)
      groups.push_back(Json::object({{"id", refusal.group.view()}, {"reason", refusal.why.str()}}));
    entries_.push_back(Json::object({{"name", name},
                                     {"state", state},
                                     {"reason", refusals.empty() ? reason : "no group can serve it"},
                                     {"groups", std::move(groups)}}));
  }

  std::set<std::string> told_;
  std::map<std::pair<std::string, std::string>, size_t> places_;
  Json::Array entries_;
};

Json::Array pending_workloads(const ScaleUpPlan& plan) {
  PendingWorkloads workloads;
  for (const NoScaleUp& each : plan.unserved) workloads.add(each.pods, "unserved", each.str(), each.refusals.listed());
  for (const Resize& resize : plan.resizes) {
    workloads.add(resize.pods, "served",
                  fmt::format("{} is to grow from {} to {}", resize.group, resize.from, resize.to));
  }
  for (const Fitting& each : plan.fitting) {
    workloads.add(
        {&each.pod, 1}, "served",
        each.node.empty() ? fmt::format("a node of {} is on its way", each.group) : "it fits a node that exists");
  }
  for (const NoScaleUp& each : plan.skipped) workloads.add(each.pods, "skipped", each.str());
  return workloads.take();
}

// Each stretch keeps its last size and cost, and its most pending pods, so that a short burst still shows.
Json::Array thinned(const std::vector<Json>& samples) {
  const size_t stretch = (samples.size() / kMostPoints) + 1;
  Json::Array points;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (i % stretch == 0) points.emplace_back();
    const int64_t pending =
        std::max(points.back()["pendingPods"].integer().value_or(0), samples[i]["pendingPods"].integer().value_or(0));
    points.back() = samples[i];
    points.back().edit("pendingPods") = pending;
  }
  return points;
}

}  // namespace

Json cluster_data(const Snapshot& snapshot, const Plan& plan) {
  Json data = status_answer(snapshot, plan);
  data.edit("source") = snapshot.source.empty() ? "the files" : snapshot.source;
  data.edit("boxes") = plan.scale_down ? node_boxes(snapshot.cluster, *plan.scale_down) : Json::Array();
  data.edit("workloads") = pending_workloads(plan.scale_up);
  for (size_t i = 0; i < plan.groups.size(); ++i)
    data.edit("groups").edit_items().at(i).edit("planned") = plan.groups[i].to;
  return data;
}

Result<Json> node_data(Snapshot& snapshot, const NodeInfo& info) {
  return explain_node(snapshot, info.node.name.view(), ExplainAs::Json).and_then(Json::parse).map([&](Json data) {
    Json::Array pods;
    for (const auto* list : {&info.pods, &info.expendable_pods}) {
      for (const Pod* pod : *list) {
        const Owner& owner = pod->shape->controller;
        pods.push_back(Json::object({{"name", pod->str()},
                                     {"owner", owner.kind.empty() ? "" : fmt::format("{} {}", owner.kind, owner.name)},
                                     {"requests", amounts_in_words(amounts_field(pod->shape->requests))}}));
      }
    }
    std::ranges::sort(pods, {}, [](const Json& pod) { return pod["name"].text(); });
    data.edit("pods") = std::move(pods);
    for (const auto& [resource, amount] : info.node.allocatable.all()) {
      const int64_t used = info.used.get(resource);
      data.edit("resources")
          .edit_items()
          .push_back(Json::object({{"name", resource.view()},
                                   {"used", format_amount(resource, used)},
                                   {"total", format_amount(resource, amount)},
                                   {"percent", std::min<int64_t>(100, used * 100 / amount)}}));
    }
    return data;
  });
}

Json history_data(const History& history, const HistoryQuery& query, Time now) {
  Json data = history_answer(history, query, now);
  Json::Array& entries = data.edit("entries").edit_items();
  const size_t earlier = entries.size() - std::min(entries.size(), kMostListedEntries);
  std::ranges::reverse(entries);
  entries.resize(entries.size() - earlier);
  for (Json& entry : entries) {
    if (entry["pods"].items().size() > kMostListedPods) entry.edit("pods").edit_items().resize(kMostListedPods);
  }
  data.edit("earlier") = static_cast<int64_t>(earlier);
  data.edit("samples") = thinned(history.samples);
  return data;
}

Json pod_search_data(const Cluster& cluster, std::string_view text) {
  const std::string wanted = to_lower(text);
  std::map<std::string, Symbol> found;
  int64_t count = 0;
  cluster.for_each_pod([&](const Pod& pod) {
    std::string name = pod.str();
    if (name.find(wanted) == std::string::npos) return;
    ++count;
    found.emplace(std::move(name), pod.node);
    if (found.size() > kMostListedPods) found.erase(std::prev(found.end()));
  });
  Json::Array pods;
  pods.reserve(found.size());
  for (const auto& [name, node] : found) pods.push_back(Json::object({{"name", name}, {"node", node.view()}}));
  return Json::object({{"count", count}, {"pods", std::move(pods)}});
}

}  // namespace plimsoll
