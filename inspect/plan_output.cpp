#include "inspect/plan_output.h"

#include <algorithm>
#include <cmath>

#include "inspect/batch_answers.h"
#include "inspect/layout.h"
#include "scaling/groups/holds.h"
#include "scaling/plan/plan_json.h"
#include "support/text.h"

namespace plimsoll {
namespace {

struct Section {
  std::string heading;
  Rows rows;
};

std::string signed_price(double amount) {
  const std::string size = format_price(std::abs(amount));
  return (amount < 0 && size != format_price(0) ? "-" : "+") + size;
}

std::string change_text(int from, int to) {
  return from != to ? fmt::format("{} -> {}", from, to) : std::to_string(from);
}

Rows group_rows(const Plan& plan) {
  Rows rows{{"GROUP", "NODES", "PRICE", "CHANGE", "FOR"}};
  for (const GroupSummary& group : plan.groups) {
    std::vector<std::string> causes = plan.other_causes(group.id);
    if (const auto pods = plan.pods_served_by(group.id); !pods.empty())
      causes.insert(causes.begin(), summarise_pods(pods));
    if (!group.set_aside.empty()) causes.push_back("set aside: " + group.set_aside);
    const std::string change = has_price(group) ? signed_price(group.cost_change()) : "unknown";
    rows.push_back({group.id.str(), change_text(group.from, group.to),
                    has_price(group) ? price_text(group.price) : "unknown", group.to != group.from ? change : "",
                    shorten(join(causes, "; "), 300)});
  }
  return rows;
}

// Pods with the same reasons are told of together, and so are a DaemonSet's, whose reason is one for each node.
void add_unserved(const Prediction& prediction, std::vector<Section>& sections) {
  std::map<std::pair<bool, Rows>, std::vector<PodRef>> by_reasons;
  std::map<ObjectKey, std::pair<Rows, std::vector<PodRef>>> by_daemon_set;
  for (const NoScaleUp& unserved : prediction.plan.scale_up.unserved) {
    if (unserved.reason.code == NoScaleUpReason::BelongsToNode) {
      auto& [reasons, pods] = by_daemon_set[{unserved.pods.front().ns, unserved.pods.front().owner}];
      reasons.push_back({unserved.str()});
      pods.insert(pods.end(), unserved.pods.begin(), unserved.pods.end());
      continue;
    }
    Rows reasons;
    const std::vector<Refusal> refusals = unserved.refusals.listed();
    if (refusals.empty()) reasons.push_back({unserved.str()});
    if (!refusals.empty() && unserved.reason.code == NoScaleUpReason::GangIncomplete)
      reasons.push_back({"all groups", unserved.reason.why.str()});
    for (const Refusal& refusal : refusals) reasons.push_back({refusal.group.str(), refusal.why.str()});
    for (const bool is_anyway : {false, true}) {
      std::ranges::copy_if(unserved.pods, std::back_inserter(by_reasons[{is_anyway, reasons}]), [&](const PodRef& pod) {
        return prediction.unserved_anyway.contains(pod.uid) == is_anyway;
      });
    }
  }
  for (const auto& [key, entry] : by_daemon_set)
    sections.push_back({fmt::format("Nothing serves {}:", summarise_pods(entry.second)), entry.first});
  for (const auto& [key, pods] : by_reasons) {
    if (pods.empty()) continue;
    sections.push_back(
        {fmt::format("Nothing serves {}{}:", summarise_pods(pods), key.first ? ", with or without the files" : ""),
         key.second});
  }
}

Section skipped_section(const ScaleUpPlan& plan) {
  std::map<std::string, std::vector<PodRef>> by_reason;
  for (const NoScaleUp& skipped : plan.skipped)
    std::ranges::copy(skipped.pods, std::back_inserter(by_reason[skipped.str()]));
  Section section{"Pending pods that buy no node now:"};
  for (const auto& [reason, pods] : by_reason) section.rows.push_back({summarise_pods(pods), reason});
  return section;
}

Section unneeded_section(const Plan& plan) {
  if (!plan.scale_down) return {};
  Rows rows;
  double saving = 0;
  for (const auto& [node, waits_for] : plan.scale_down->unneeded) {
    if (!waits_for) continue;
    rows.push_back({node.name.str(), waits_for->why.str()});
    saving += plan.group(node.group).price.hourly;
  }
  return {fmt::format("{} could go later, and save {} an hour:", counted(rows.size(), "node"), format_price(saving)),
          rows};
}

// What the operator has asked for, and holds at the plan's time.
Section controls_section(const Plan& plan) {
  Section section{"Pauses and schedules:"};
  if (!plan.pause_fault.empty()) section.rows.push_back({"scale-down is stopped, because " + plan.pause_fault});
  for (const Pause& pause : plan.pauses) section.rows.push_back({pause.str()});
  for (const GroupSummary& group : plan.groups) {
    const auto& stop = group.allowance.no_shrink;
    if (stop && (stop->code == ShrinkObstacle::Window || stop->code == ShrinkObstacle::BadSchedule))
      section.rows.push_back({stop->why.str()});
    if (const auto& open = group.allowance.scheduled)
      section.rows.push_back({fmt::format("{} has a minimum of {} {}", group.id, open->size, describe_window(*open))});
  }
  return section;
}

Section batch_section(const Prediction& prediction) {
  Section section{"Requests, buffers and quotas:"};
  for (const Json& answer : batch_answers(prediction.plan, prediction.snapshot.cluster))
    section.rows.push_back({batch_title(answer), answer["reason"].str()});
  return section;
}

Section anyway_section(const Prediction& prediction) {
  Section section{"Without the files, this would happen anyway:"};
  for (const GroupSummary& group : prediction.plan.groups) {
    if (const int target = prediction.target_without_files(group); target != group.from)
      section.rows.push_back({group.id.str(), change_text(group.from, target)});
  }
  return section;
}

Rows note_rows(const std::set<Findings::Note>& notes) {
  Rows rows;
  for (const auto& [object, reason] : notes) rows.push_back({object, reason});
  return rows;
}

std::string refusal_text(const Findings::Refused& refused) {
  const std::string pods = refused.pods > 0 ? counted(static_cast<size_t>(refused.pods), "pod") : "every pod";
  return fmt::format("{} of {}", pods, refused.workload);
}

std::vector<Section> sections_of(const Prediction& prediction) {
  const Findings& findings = prediction.snapshot.findings;
  std::vector<Section> sections{controls_section(prediction.plan), anyway_section(prediction)};
  add_unserved(prediction, sections);
  for (const Findings::Refused& refused : findings.refused)
    sections.push_back({fmt::format("The API server would refuse {}:", refusal_text(refused)), {{refused.reason}}});
  sections.push_back(batch_section(prediction));
  sections.push_back(skipped_section(prediction.plan.scale_up));
  sections.push_back(unneeded_section(prediction.plan));
  sections.push_back({"Not counted:", note_rows(findings.left_out)});
  sections.push_back({"Assumed:", note_rows(findings.assumed)});
  std::erase_if(sections, [](const Section& section) { return section.rows.empty(); });
  return sections;
}

std::string source_text(const Snapshot& snapshot) {
  if (snapshot.source.empty()) return "No cluster was read, only the files.";
  return fmt::format("Read {}{}.", snapshot.source, snapshot.without_files ? ", with the files on top" : "");
}

std::vector<std::string> closing_lines(const Prediction& prediction) {
  const Plan& plan = prediction.plan;
  std::vector<std::string> lines;
  if (const size_t fitting = plan.scale_up.fitting.size(); fitting > 0) {
    lines.push_back(
        fmt::format("Nodes that exist or are on their way have room for {}.", counted(fitting, "pending pod")));
  }
  if (prediction.passing_nodes > 0) {
    lines.push_back(
        fmt::format("The pods come in steps. In the end they need {} fewer, and scale-down may remove those.",
                    counted(static_cast<size_t>(prediction.passing_nodes), "node")));
  }
  if (plan.consolidation.news) lines.push_back(fmt::format("Consolidation: {}.", plan.consolidation.news->why));
  const HourlyCost cost = plan.hourly_cost();
  lines.push_back(fmt::format("Hourly cost: {} -> {} ({}){}", format_price(cost.before),
                              format_price(std::abs(cost.before + cost.change)), signed_price(cost.change),
                              cost.is_estimate ? ", with estimates (~) for groups that state no price" : ""));
  if (prediction.saving_by_price >= 0.005) {
    lines.push_back(fmt::format("By those estimates, --expander=price would save ~{} an hour.",
                                format_price(prediction.saving_by_price)));
  }
  if (prediction.snapshot.without_files)
    lines.push_back(fmt::format("Caused by the files: {} an hour", signed_price(prediction.caused_cost)));
  std::vector<std::string> skipped;
  skipped.reserve(prediction.snapshot.findings.skipped.size());
  for (const auto& [kind, count] : prediction.snapshot.findings.skipped)
    skipped.push_back(fmt::format("{} {}", count, kind));
  if (!skipped.empty()) lines.push_back(fmt::format("Skipped, as no decision reads them: {}.", join(skipped, ", ")));
  if (prediction.snapshot.has_travelled)
    lines.push_back(fmt::format("This is for {}, if nothing else changes by then.", format_time(plan.made)));
  lines.push_back(source_text(prediction.snapshot));
  return lines;
}

Json notes_json(const std::set<Findings::Note>& notes) {
  Json::Array list;
  for (const auto& [object, reason] : notes) list.push_back(Json::object({{"object", object}, {"reason", reason}}));
  return list;
}

}  // namespace

std::string plan_as_table(const Prediction& prediction) {
  std::string text =
      prediction.plan.groups.empty() ? "There are no node groups.\n" : table_of(group_rows(prediction.plan));
  for (const auto& [heading, rows] : sections_of(prediction)) text += "\n" + line_of(heading) + table_of(rows, "  ");
  text += "\n";
  for (const std::string& line : closing_lines(prediction)) text += line_of(line);
  return text;
}

std::string plan_as_markdown(const Prediction& prediction, std::span<const Gates::Breach> breaches) {
  std::string text = "### Plimsoll plan\n\n";
  for (const Gates::Breach& breach : breaches) text += fmt::format("**Failed** {}.\n\n", markdown_text(breach.message));
  text += prediction.plan.groups.empty() ? "There are no node groups.\n" : markdown_table(group_rows(prediction.plan));
  std::vector<Section> sections = sections_of(prediction);
  if (const std::set<std::string>& warnings = prediction.snapshot.findings.warnings; !warnings.empty()) {
    Section& section = sections.emplace_back(Section{"Warnings:"});
    for (const std::string& warning : warnings) section.rows.push_back({warning});
  }
  for (const auto& [heading, rows] : sections) {
    text += fmt::format("\n**{}**\n\n", markdown_text(heading));
    for (const auto& row : rows) text += fmt::format("- {}\n", markdown_text(join(row, ": ")));
  }
  for (const std::string& line : closing_lines(prediction)) text += fmt::format("\n{}\n", markdown_text(line));
  return text;
}

std::string plan_as_json(const Prediction& prediction) {
  const Findings& findings = prediction.snapshot.findings;
  Json json = to_json(prediction.plan);
  json.edit("skippedKinds") = Json::Object(findings.skipped.begin(), findings.skipped.end());
  for (size_t i = 0; i < prediction.plan.groups.size(); ++i) {
    json.edit("groups").edit_items()[i].edit("toWithoutFiles") =
        prediction.target_without_files(prediction.plan.groups[i]);
  }
  if (prediction.snapshot.has_travelled) json.edit("at") = format_time(prediction.plan.made);
  json.edit("readCluster") = !prediction.snapshot.source.empty();
  json.edit("causedByFiles") =
      Json::object({{"hourlyCost", money(prediction.caused_cost)}, {"unservedPods", prediction.caused_unserved}});
  json.edit("passingNodes") = prediction.passing_nodes;
  if (prediction.saving_by_price >= 0.005) json.edit("hourlySavingByPrice") = money(prediction.saving_by_price);
  Json::Array& refused = json.edit("refused").edit_items();
  for (const auto& [workload, pods, reason] : findings.refused)
    refused.push_back(Json::object({{"workload", workload}, {"pods", pods}, {"reason", reason}}));
  if (Json::Array batch = batch_answers(prediction.plan, prediction.snapshot.cluster); !batch.empty())
    json.edit("batch") = std::move(batch);
  json.edit("leftOut") = notes_json(findings.left_out);
  json.edit("assumed") = notes_json(findings.assumed);
  json.edit("warnings") = Json::Array(findings.warnings.begin(), findings.warnings.end());
  return json.dump() + "\n";
}

std::vector<std::string> caveats_of(const Snapshot& snapshot) {
  std::vector<std::string> lines;
  lines.reserve(snapshot.findings.refused.size() + snapshot.findings.left_out.size());
  for (const Findings::Refused& refused : snapshot.findings.refused)
    lines.push_back(fmt::format("the API server would refuse {}: {}", refusal_text(refused), refused.reason));
  for (const auto& [object, reason] : snapshot.findings.left_out)
    lines.push_back(fmt::format("not counted: {}: {}", object, reason));
  return lines;
}

}  // namespace plimsoll
