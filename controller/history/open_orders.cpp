#include "controller/history/open_orders.h"

#include "controller/history/entries.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Json timed_result(const Json& of, std::string_view outcome, const std::string& what, Time when, bool is_at_most,
                  Time now) {
  const Duration taken = std::max(when - time_of_entry(of), Duration());
  Json result =
      result_entry(of, outcome, now, fmt::format("{} {} {}", what, is_at_most ? "within" : "after", format_age(taken)));
  result.edit("seconds") = std::chrono::round<std::chrono::seconds>(taken).count();
  if (is_at_most) result.edit("isUpperBound") = true;
  return result;
}

}  // namespace

void OpenOrders::open(const Json& entry, bool is_inherited) {
  Order& order = orders_.emplace_back(Order{.entry = entry, .is_unwatched = is_inherited});
  for (const Json& pod : entry["pods"].items())
    order.waiting.push_back({{cut(pod.text(), '/').before, cut(pod.text(), '/').after}});
  for (const char* bulky : {"pods", "passedOver"}) order.entry.erase(bulky);
}

std::optional<Json> OpenOrders::look_at_pods(Order& order, const Cluster& cluster, Time now, bool is_overdue) {
  std::erase_if(order.waiting, [&](WaitingPod& waiting) {
    const Pod* pod = cluster.pod(waiting.key);
    if (pod != nullptr) waiting.was_bound = !pod->node.empty();
    if (pod != nullptr && (!waiting.was_bound || pod->health == PodHealth::Pending)) return false;
    // One that has finished is no longer in the cache.
    ++(waiting.was_bound ? order.ran : order.deleted);
    if (waiting.was_bound) order.last_ran = now;
    return true;
  });
  if (!order.waiting.empty() && !is_overdue) return std::nullopt;
  const int64_t all = order.ran + order.deleted + std::ssize(order.waiting);
  Json result = result_entry(order.entry, "notRunning", now, "none of its pods ran");
  if (order.ran > 0) {
    const char* whole = all == 1 ? "its pod ran" : "all its pods ran";
    result = timed_result(order.entry, order.waiting.empty() ? "running" : "partlyRunning",
                          order.ran == all ? whole : fmt::format("{} of its {} pods ran", order.ran, all),
                          order.last_ran, order.is_unwatched, now);
  }
  std::string summary = result["summary"].str();
  if (order.deleted > 0) summary += fmt::format("; {} went before they were seen to", order.deleted);
  if (!order.waiting.empty())
    summary += fmt::format("; {} had not after {}", order.waiting.size(), format_age(now - time_of_entry(order.entry)));
  result.edit("summary") = summary;
  result.edit("podsRan") = order.ran;
  result.edit("podsGone") = order.deleted;
  result.edit("podsWaiting") = std::ssize(order.waiting);
  return result;
}

std::optional<Json> OpenOrders::look_at_nodes(const Order& order, const Cluster& cluster, const Group* group, Time now,
                                              bool is_overdue) {
  const int64_t wanted = order.entry["to"].integer().value_or(0);
  const int64_t ready = group == nullptr ? 0 : std::ranges::count_if(group->instances, [&](const Instance& instance) {
    const NodeInfo* info = cluster.node_info(instance.node_name);
    return info != nullptr && info->node.ready && instance.status == Instance::Status::Live;
  });
  if (ready >= wanted) return timed_result(order.entry, "ready", "its nodes were ready", now, order.is_unwatched, now);
  if (!is_overdue) return std::nullopt;
  return timed_result(order.entry, "notReady", fmt::format("{} of the group's {} nodes were ready", ready, wanted), now,
                      false, now);
}

std::vector<Json> OpenOrders::look(const Cluster& cluster, std::span<const Group> groups, Time now) {
  std::vector<Json> results;
  std::erase_if(orders_, [&](Order& order) {
    const auto found = std::ranges::find(groups, GroupId(order.entry["group"].text()), &Group::id);
    const Group* group = found != groups.end() ? &*found : nullptr;
    // Time enough for another group to be tried, if this one fails.
    const Duration patience =
        std::clamp<Duration>(2 * (group != nullptr ? group->options : GroupOptions()).provision_time, 5min, 2h);
    const bool is_overdue = now >= time_of_entry(order.entry) + patience;
    std::optional<Json> result = order.entry["podCount"].is_null()
                                     ? look_at_nodes(order, cluster, group, now, is_overdue)
                                     : look_at_pods(order, cluster, now, is_overdue);
    if (!result && order.ran == 0) order.is_unwatched = false;
    if (result) results.push_back(std::move(*result));
    return result.has_value();
  });
  return results;
}

}  // namespace plimsoll
