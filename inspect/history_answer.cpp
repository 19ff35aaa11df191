#include "inspect/history_answer.h"

#include <ranges>

#include "inspect/explain_fields.h"
#include "inspect/layout.h"
#include "scaling/model/group_name.h"
#include "scaling/plan/plan_json.h"
#include "support/text.h"

namespace plimsoll {
namespace {

double amount_in(const Json& value) { return parse_number(value.text()).value_or(0); }
int64_t count_in(const Json& value) { return std::clamp<int64_t>(value.integer().value_or(0), 0, INT32_MAX); }
std::string counted_in(const Json& value, std::string_view noun) {
  return counted(static_cast<size_t>(count_in(value)), noun);
}

bool is_removed(const Json& entry) {
  return is_of_kind(entry, HistoryKind::Removal) && entry["result"]["outcome"].text() == "removed";
}

bool matches_query(const Json& entry, const HistoryQuery& query) {
  const std::string_view group = entry["group"].text();
  const bool holds_for_all =
      group.empty() && (is_of_kind(entry, HistoryKind::Pause) || is_of_kind(entry, HistoryKind::Resume));
  return (query.group.empty() || holds_for_all || names_group(query.group, group)) &&
         (query.node.empty() || entry["node"].text() == query.node) &&
         (query.pod.empty() || std::ranges::count(entry["pods"].items(), query.pod, &Json::text) > 0);
}

Json totals_of(const Json::Array& entries) {
  using enum HistoryKind;
  int64_t nodes_ordered = 0;
  int64_t pods_moved = 0;
  double added = 0;
  double saved = 0;
  bool is_estimate = false;
  std::vector<int64_t> waits;
  for (const Json& entry : entries) {
    is_estimate = is_estimate || entry["priceIsEstimate"].is_true();
    if (is_of_kind(entry, Order)) {
      nodes_ordered += count_in(entry["nodes"]);
      added += amount_in(entry["hourlyCost"]);
      if (entry["result"]["outcome"].text() == "running") waits.push_back(count_in(entry["result"]["seconds"]));
    } else if (is_removed(entry)) {
      pods_moved += count_in(entry["podCount"]);
      saved += amount_in(entry["hourlySaving"]);
    }
  }
  std::ranges::sort(waits);
  const auto count = [&](HistoryKind kind) -> int64_t {
    return std::ranges::count(entries, name_of(kind), [](const Json& entry) { return entry["kind"].text(); });
  };
  const auto is_called_off = [](const Json& entry) { return entry["result"]["outcome"].text() == "calledOff"; };
  return Json::object({{"orders", count(Order)},
                       {"nodesOrdered", nodes_ordered},
                       {"medianSecondsToRun", waits.empty() ? Json() : Json(waits[waits.size() / 2])},
                       {"hourlyCostAdded", money(added)},
                       {"nodesRemoved", int64_t{std::ranges::count_if(entries, is_removed)}},
                       {"removalsCalledOff", int64_t{std::ranges::count_if(entries, is_called_off)}},
                       {"podsMoved", pods_moved},
                       {"hourlyCostSaved", money(saved)},
                       {"priceIsEstimate", is_estimate},
                       {"machinesCancelled", count(Cancellation)},
                       {"failures", count(Failure)},
                       {"backOffs", count(BackOff)},
                       {"pauses", count(Pause)},
                       {"resizesByOthers", count(ResizedByOthers)}});
}

std::string hourly_in_words(const Json& holder, std::string_view key) {
  return price_text({amount_in(holder[key]),
                     holder["priceIsEstimate"].is_true() ? Price::Source::Estimate : Price::Source::Provider}) +
         " an hour";
}

std::string pods_in_words(const Json& entry) {
  constexpr size_t kMostShown = 5;
  std::vector<std::string> names;
  for (const Json& pod : entry["pods"].items()) {
    if (names.size() < kMostShown) names.push_back(pod.str());
  }
  const int64_t more = count_in(entry["podCount"]) - std::ssize(names);
  return join(names, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

Rows details_of(const Json& entry) {
  Rows rows;
  const bool is_removal = is_of_kind(entry, HistoryKind::Removal);
  if (!entry["cause"].is_null()) rows.push_back({"because", entry["cause"].str()});
  if (!entry["pods"].is_null()) rows.push_back({is_removed(entry) ? "pods moved" : "pods", pods_in_words(entry)});
  for (const Json& other : entry["passedOver"].items())
    rows.push_back({"passed over", fmt::format("{}: {}", other["group"].text(), other["reason"].text())});
  if (!entry["morePassedOver"].is_null())
    rows.push_back({"passed over", counted_in(entry["morePassedOver"], "more group")});
  if (!entry["hourlyCost"].is_null()) rows.push_back({"costs", hourly_in_words(entry, "hourlyCost")});
  if (is_removed(entry)) rows.push_back({"saves", hourly_in_words(entry, "hourlySaving")});
  if (const Json& result = entry["result"]; !result.is_null()) {
    rows.push_back({"result", result["summary"].str() + (is_removed(entry) ? " at " + result["time"].str() : "")});
  } else if (is_removal || is_of_kind(entry, HistoryKind::Order)) {
    rows.push_back({"result", "none is on record yet"});
  }
  return rows;
}

std::string entry_in_words(const Json& entry) {
  return line_of(fmt::format("{}  {}", entry["time"].text(), entry["summary"].text())) +
         table_of(details_of(entry), "    ");
}

std::string gone_node_in_words(const Json& answer) {
  std::string text = line_of(fmt::format("Node {} is gone: {}.", answer["name"].text(), answer["reason"].text()));
  for (const Json& entry : answer["history"].items()) text += "\n" + entry_in_words(entry);
  return text;
}

}  // namespace

Time HistoryQuery::start(Time now) const {
  if (since) return *since;
  if (last) return now - *last;
  return node.empty() && pod.empty() ? now - 24h : Time();
}

Json history_answer(const History& history, const HistoryQuery& query, Time now) {
  constexpr int kHistoryAnswerVersion = 1;
  Json::Array entries;
  std::ranges::copy_if(history.entries, std::back_inserter(entries),
                       [&](const Json& entry) { return matches_query(entry, query); });
  Json totals = totals_of(entries);
  const Time start = query.start(now);
  return Json::object({{"version", kHistoryAnswerVersion},
                       {"kind", "History"},
                       {"since", start != Time() ? Json(format_time(start)) : Json()},
                       {"storedSince", history.begins != kNever ? Json(format_time(history.begins)) : Json()},
                       {"entries", std::move(entries)},
                       {"totals", std::move(totals)},
                       {"warnings", Json::Array(history.warnings.begin(), history.warnings.end())}});
}

std::string history_in_words(const Json& answer) {
  if (answer["storedSince"].is_null()) return "No history is stored in this cluster.\n";
  std::string text;
  for (const Json& entry : answer["entries"].items()) text += entry_in_words(entry);
  const std::string_view since = std::max(answer["since"].text(), answer["storedSince"].text());
  const char* note = since == answer["storedSince"].text() ? ", when the stored history begins" : "";
  if (text.empty()) return line_of(fmt::format("Nothing matches since {}{}.", since, note));
  const Json& totals = answer["totals"];
  const Json& wait = totals["medianSecondsToRun"];
  return text + "\n" + line_of(fmt::format("Totals since {}{}:", since, note)) +
         table_of(
             {{"ordered", fmt::format("{} in {}, for {}{}", counted_in(totals["nodesOrdered"], "node"),
                                      counted_in(totals["orders"], "order"), hourly_in_words(totals, "hourlyCostAdded"),
                                      wait.is_null() ? ""
                                                     : "; pods ran after a median of " +
                                                           format_age(std::chrono::seconds(count_in(wait))))},
              {"removed",
               fmt::format("{}, which moved {} and saves {}; {} called off", counted_in(totals["nodesRemoved"], "node"),
                           counted_in(totals["podsMoved"], "pod"), hourly_in_words(totals, "hourlyCostSaved"),
                           totals["removalsCalledOff"].text())},
              {"other",
               fmt::format("{}, {}, {} cancelled, {}, {} by others", counted_in(totals["failures"], "failure"),
                           counted_in(totals["backOffs"], "back-off"),
                           counted_in(totals["machinesCancelled"], "machine"), counted_in(totals["pauses"], "pause"),
                           counted_in(totals["resizesByOthers"], "resize"))}},
             "  ");
}

Result<std::string> explain_gone_node(const History& history, std::string_view name, ExplainAs form) {
  Json::Array entries = history_answer(history, {.node = std::string(name)}, {})["entries"].items();
  if (entries.empty()) {
    return invalid(
        "there is no node {}{}; give its name as kubectl get nodes shows it", quote(name),
        history.begins != kNever ? ", nor has there been in the history since " + format_time(history.begins) : "");
  }
  const Json last = entries.back();
  Json answer = new_answer("Node", name);
  answer.edit("verdict") = "gone";
  answer.edit("group") = last["group"];
  std::string reason = "the history does not have its end";
  if (is_removed(last) || is_of_kind(last, HistoryKind::Cancellation)) {
    reason = fmt::format("Plimsoll removed it at {}, because {}",
                         (is_removed(last) ? last["result"] : last)["time"].text(), last["cause"].text());
  } else if (is_of_kind(last, HistoryKind::NodeLeft)) {
    reason = fmt::format("it left at {}, and Plimsoll had not removed it", last["time"].text());
    // The likeliest cause, where there is one.
    const Time left = time_of_entry(last);
    const auto newest_first = std::views::reverse(history.entries);
    const auto resize = std::ranges::find_if(newest_first, [&](const Json& entry) {
      return is_of_kind(entry, HistoryKind::ResizedByOthers) && entry["group"].text() == last["group"].text() &&
             count_in(entry["to"]) < count_in(entry["from"]) && time_of_entry(entry) <= left + 10s &&
             time_of_entry(entry) > left - 30min;
    });
    if (resize != newest_first.end()) entries.insert(entries.end() - 1, *resize);
  }
  answer.edit("reason") = reason;
  answer.edit("history") = std::move(entries);
  return render_answer(answer, form, gone_node_in_words);
}

}  // namespace plimsoll
