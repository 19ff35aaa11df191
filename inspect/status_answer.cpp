#include "inspect/status_answer.h"

#include "controller/history/history.h"
#include "inspect/explain_fields.h"
#include "inspect/layout.h"
#include "scaling/groups/holds.h"
#include "scaling/plan/plan_json.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMostExamples = 5;
constexpr size_t kWidestCell = 150;

Json time_or_null(Time time) { return time != Time() && time != kNever ? Json(format_time(time)) : Json(); }

Json status_of_group(const GroupSummary& group) {
  const Allowance& allowance = group.allowance;
  Json json = Json::object({{"id", group.id.view()},
                            {"ready", group.nodes.ready},
                            {"target", group.from},
                            {"min", allowance.min_size},
                            {"max", allowance.max_size},
                            {"hourlyCost", has_price(group) ? money(group.from * group.price.hourly) : Json()},
                            {"backOff", Json()},
                            {"cannotGrow", allowance.no_growth ? allowance.no_growth->why.str() : ""},
                            {"cannotShrink", allowance.no_shrink ? allowance.no_shrink->why.str() : ""}});
  put_price_fields(json, group.price);
  std::vector<std::string> notes;
  if (group.backing_off) {
    const BackOff& back_off = group.last_failure;
    json.edit("backOff") = Json::object({{"until", format_time(back_off.until())}, {"reason", back_off.message}});
    notes.push_back(fmt::format("in back-off until {}: {}", format_time(back_off.until()), back_off.message));
  }
  if (!group.set_aside.empty()) notes.emplace_back("set aside");
  if (!group.healthy) notes.emplace_back("too many nodes are unready");
  if (group.removing > 0) notes.push_back(fmt::format("removing {}", group.removing));
  if (allowance.scheduled) notes.push_back("scheduled minimum " + describe_window(*allowance.scheduled).str());
  if (allowance.no_shrink && allowance.no_shrink->code == ShrinkObstacle::Window)
    notes.emplace_back("in a no-scale-down window");
  json.edit("notes") = Json::Array(notes.begin(), notes.end());
  return json;
}

// Counts things by reason, and keeps a few of each as examples. The commonest comes first.
class ReasonTally {
 public:
  void add(const std::string& key, const std::string& reason, std::string name) {
    Bin& bin = bins_[key];
    if (bin.count++ == 0) bin.reason = reason;
    if (bin.examples.size() < kMostExamples) bin.examples.emplace_back(std::move(name));
  }
  void add_pods(const std::string& reason, std::span<const PodRef> pods) {
    for (const PodRef& pod : pods) add(reason, reason, pod.str());
  }

  Json to_json(bool has_codes) const {
    Json::Array list;
    for (const auto& [key, bin] : bins_) {
      list.push_back(Json::object({{"count", bin.count}, {"reason", bin.reason}, {"examples", bin.examples}}));
      if (has_codes) list.back().edit("code") = key;
    }
    std::ranges::stable_sort(list, std::greater(), [](const Json& each) { return each["count"].integer(); });
    return list;
  }

 private:
  struct Bin {
    int count = 0;
    std::string reason;
    Json::Array examples;
  };
  std::map<std::string, Bin> bins_;
};

Json pending_by_reason(const ScaleUpPlan& plan) {
  ReasonTally tally;
  std::set<std::string> unserved;
  for (const auto* list : {&plan.unserved, &plan.skipped}) {
    for (const NoScaleUp& each : *list) {
      tally.add_pods(each.str(), each.pods);
      for (const PodRef& pod : each.pods) unserved.insert(pod.str());
    }
  }
  for (const Resize& resize : plan.resizes)
    tally.add_pods(fmt::format("{} is about to grow for them", resize.group), resize.pods);
  for (const Fitting& fitting : plan.fitting) {
    if (unserved.contains(fitting.pod.str())) continue;
    tally.add_pods(
        fitting.node.empty() ? fmt::format("a node of {} is on its way", fitting.group) : "they fit a node that exists",
        std::span(&fitting.pod, 1));
  }
  return tally.to_json(false);
}

Json staying_by_reason(const Plan& plan) {
  ReasonTally tally;
  std::set<UnremovableReason> told;
  for (const UnremovableNode& stays : plan.scale_down ? plan.scale_down->unremovable : std::vector<UnremovableNode>()) {
    tally.add(std::string(name_of(stays.reason)), told.insert(stays.reason).second ? stays.why.str() : "",
              stays.node.name.str());
  }
  return tally.to_json(true);
}

std::vector<Problem> problems_in(const Snapshot& snapshot, const Plan& plan) {
  std::vector<Problem> problems;
  if (plan.groups.empty()) {
    problems.push_back(
        {"there are no node groups", "check --nodes and --node-group-auto-discovery, and the groups' annotations"});
  }
  if (!plan.pause_fault.empty())
    problems.push_back({"scale-down is stopped, because " + plan.pause_fault, "mend or delete that ConfigMap"});
  for (std::string& stray : plan.stray_pauses()) problems.push_back({std::move(stray)});
  if (plan.mass_unready) {
    problems.push_back(
        {"so many nodes are unready that none is removed", "check the network between the nodes and the API server"});
  }
  for (const GroupSummary& group : plan.groups) {
    const Allowance& allowance = group.allowance;
    const std::string explain = fmt::format("see plimsoll explain group {}", group.id);
    const std::string resume = fmt::format("mend that; plimsoll resume --group={} then tries again at once", group.id);
    if (!group.set_aside.empty()) problems.push_back({fmt::format("{} is set aside: {}", group.id, group.set_aside)});
    if (allowance.no_growth && allowance.no_growth->code == Obstacle::NoTemplate)
      problems.push_back({fmt::format("{} cannot grow: {}", group.id, allowance.no_growth->why), explain});
    if (group.backing_off)
      problems.push_back({fmt::format("{} failed to grow: {}", group.id, group.last_failure.message), resume});
    using enum ShrinkObstacle;
    const ShrinkObstacle code = allowance.no_shrink ? allowance.no_shrink->code : SetAside;
    if (allowance.no_shrink && (code == BadSchedule || code == WrongMachineWent || code == SizePutBack))
      problems.push_back({allowance.no_shrink->why.str()});
    const auto record = snapshot.record.groups.find(group.id);
    if (record != snapshot.record.groups.end() &&
        (record->second.failed_removals > 0 || record->second.removal_lacks_permission))
      problems.push_back({fmt::format("{} failed to shrink: {}", group.id, record->second.removal_failure), resume});
  }
  return problems;
}

std::string daemon_in_words(const Json& answer) {
  const Json& daemon = answer["daemon"];
  const std::string_view state = daemon["state"].text();
  if (state == name_of(Presence::State::NotAsked)) return "No cluster was read, only the files.";
  if (state != name_of(Presence::State::Alive)) return fmt::format("Daemon: {}.", daemon["warning"].text());
  const Duration age = time_of_entry(answer) - parse_time(daemon["heartbeat"].text()).value_or(Time());
  if (daemon["leader"].text().empty())
    return fmt::format("A daemon of an earlier release was heard {} ago.", format_age(age));
  return fmt::format("Plimsoll {} has been led by {} since {}, and was heard {} ago.", daemon["release"].text(),
                     daemon["leader"].text(), daemon["leadingSince"].text(), format_age(age));
}

// The first few rows, and how many are left out.
std::string first_rows(Rows rows, size_t most, std::string_view indent, size_t widest = 2 * kWidestCell) {
  const size_t hidden = rows.size() > most + 1 ? rows.size() - most : 0;
  rows.resize(rows.size() - hidden);
  for (auto& row : rows) {
    for (std::string& cell : row) cell = shorten(cell, widest);
  }
  return table_of(rows, indent) + (hidden > 0 ? fmt::format("{}and {} more; -o json has all\n", indent, hidden) : "");
}

std::string groups_in_words(const Json& answer) {
  Json::Array groups = answer["groups"].items();
  constexpr size_t kMostShown = 12;
  if (groups.size() > kMostShown) {
    std::ranges::stable_sort(groups, std::greater(), [](const Json& group) {
      return std::pair(!group["notes"].items().empty(), group["target"].integer());
    });
  }
  const auto cost_of = [](const Json& holder, const Json& amount) {
    if (amount.is_null()) return std::string("unknown");
    return price_text({parse_number(amount.text()).value_or(0),
                       holder["priceIsEstimate"].is_true() ? Price::Source::Estimate : Price::Source::Provider});
  };
  Rows rows{{"GROUP", "READY", "TARGET", "MIN", "MAX", "COST/H", "NOTES"}};
  for (const Json& group : groups) {
    std::vector<std::string> notes;
    for (const Json& note : group["notes"].items()) notes.push_back(note.str());
    rows.push_back({group["id"].str(), group["ready"].str(), group["target"].str(), group["min"].str(),
                    group["max"].str(), cost_of(group, group["hourlyCost"]), shorten(join(notes, "; "), kWidestCell)});
  }
  return (groups.empty() ? "" : first_rows(std::move(rows), kMostShown + 1, "")) +
         fmt::format("{}, at {} an hour.\n",
                     counted(static_cast<size_t>(answer["nodes"].integer().value_or(0)), "node"),
                     cost_of(answer, answer["hourlyCost"]));
}

std::string tally_in_words(std::string_view heading, const Json& bins) {
  Rows rows;
  int64_t total = 0;
  for (const Json& bin : bins.items()) {
    total += bin["count"].integer().value_or(0);
    const std::string_view example = bin["examples"].items().front().text();
    rows.push_back(
        {bin["count"].str(), bin["code"].is_null() ? fmt::format("such as {}", example) : bin["code"].str(),
         bin["code"].is_null() ? bin["reason"].str() : fmt::format("such as {}: {}", example, bin["reason"].text())});
  }
  return fmt::format("\n{}: {}\n", heading, total > 0 ? std::to_string(total) : "none") +
         first_rows(std::move(rows), 5, "  ");
}

}  // namespace

Json status_answer(const Presence& daemon, Time now, const std::vector<Problem>& more_problems) {
  constexpr int kStatusVersion = 1;
  const DaemonInfo& info = daemon.info;
  Json answer =
      Json::object({{"version", kStatusVersion},
                    {"kind", "Status"},
                    {"time", format_time(now)},
                    {"daemon", Json::object({{"state", name_of(daemon.state)},
                                             {"alive", daemon.state == Presence::State::Alive},
                                             {"leader", info.identity},
                                             {"release", info.release},
                                             {"leadingSince", time_or_null(info.leading_since)},
                                             {"heartbeat", time_or_null(daemon.heartbeat)},
                                             {"warning", daemon.warning},
                                             {"settings", info.settings ? info.settings->to_json() : Json()}})}});
  std::vector<Problem> problems = info.problems;
  if (daemon.state != Presence::State::Alive) problems.clear();
  if (daemon.state != Presence::State::Alive && daemon.state != Presence::State::NotAsked &&
      daemon.state != Presence::State::Unknown)
    problems.push_back({"no daemon is running", "check its Deployment and its log"});
  problems.insert(problems.end(), more_problems.begin(), more_problems.end());
  Json::Array& list = answer.edit("problems").edit_items();
  for (const auto& [what, advice] : problems) list.push_back(Json::object({{"what", what}, {"advice", advice}}));
  return answer;
}

Json status_answer(const Snapshot& snapshot, const Plan& plan) {
  Json answer = status_answer(snapshot.daemon, plan.made, problems_in(snapshot, plan));
  Json::Array pauses;
  pauses.reserve(plan.pauses.size());
  for (const Pause& pause : plan.pauses) pauses.emplace_back(to_json(pause)).edit("summary") = pause.str();
  answer.edit("pauses") = std::move(pauses);
  Json::Array& groups = answer.edit("groups").edit_items();
  for (const GroupSummary& group : plan.groups) groups.push_back(status_of_group(group));
  answer.edit("nodes") = plan.nodes.registered();
  answer.edit("hourlyCost") = money(plan.hourly_cost().before);
  answer.edit("priceIsEstimate") = plan.hourly_cost().is_estimate;
  answer.edit("pendingPods") = pending_by_reason(plan.scale_up);
  answer.edit("stayingNodes") = staying_by_reason(plan);
  return answer;
}

std::string status_in_words(const Json& answer) {
  std::string text = line_of(daemon_in_words(answer));
  Rows rows;
  for (const Json& pause : answer["pauses"].items()) rows.push_back({"Paused: " + pause["summary"].str()});
  text += first_rows(std::exchange(rows, {}), 4, "");
  if (!answer["groups"].is_null()) {
    text += "\n" + groups_in_words(answer) + tally_in_words("Pending pods", answer["pendingPods"]) +
            tally_in_words("Nodes that stay", answer["stayingNodes"]);
  }
  for (const Json& problem : answer["problems"].items())
    rows.push_back({problem["what"].str() + (problem["advice"].text().empty() ? "" : "; " + problem["advice"].str())});
  if (rows.empty()) return text + "\nNothing is known to be wrong.\n";
  return text + "\nWhat is wrong:\n" + first_rows(std::move(rows), 8, "  ", 1000);
}

}  // namespace plimsoll
