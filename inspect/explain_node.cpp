// `explain node`: why it stays, or that it goes.
#include <algorithm>

#include "inspect/explain_fields.h"
#include "inspect/layout.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Returns which machine the node is.
NodeRef put_node_verdict(Json& answer, const Symbol& node, const ScaleDownPlan& plan) {
  const auto stays =
      std::ranges::find(plan.unremovable, node, [](const UnremovableNode& each) { return each.node.name; });
  if (stays != plan.unremovable.end()) {
    answer.edit("verdict") = "stays";
    answer.edit("code") = name_of(stays->reason);
    answer.edit("reason") = stays->why.str();
    return stays->node;
  }
  const Removal& removal = *std::ranges::find(plan.removals, node, [](const Removal& each) { return each.node.name; });
  answer.edit("verdict") = "goes";
  answer.edit("podsToMove") = std::ssize(removal.pod_uids);
  return {.group = removal.group, .instance = removal.instance};
}

std::string pod_count_in_words(const Json& count) {
  return counted(static_cast<size_t>(count.integer().value_or(0)), "pod");
}

std::string node_verdict_in_words(const Json& answer) {
  if (answer["verdict"].text() == "goes")
    return fmt::format("goes now, with {} to move", pod_count_in_words(answer["podsToMove"]));
  const std::string_view code = answer["code"].text();
  const bool holds_for_all = code == name_of(UnremovableReason::ScaleDownDisabled);
  return fmt::format("stays{}: {}", holds_for_all ? "" : fmt::format(" ({})", code), answer["reason"].text());
}

std::string node_in_words(const Json& answer) {
  Rows rows;
  if (!answer["group"].is_null()) {
    rows = {{"group", answer["group"].str()},
            {"machine", answer["machine"].str()},
            {"hourly price", price_in_words(answer)}};
  }
  rows.push_back({"allocatable", amounts_in_words(answer["allocatable"])});
  rows.push_back({"requested", fmt::format("{}, by {}", amounts_in_words(answer["requested"]),
                                           pod_count_in_words(answer["podCount"]))});
  for (const Json& why : answer["heldBy"].items()) rows.push_back({"held by", why.str()});
  for (const Json& note : answer["surges"].items()) rows.push_back({"surge", note.str()});
  return line_of(fmt::format("Node {} {}.", answer["name"].text(), node_verdict_in_words(answer))) + "\n" +
         table_of(rows, "  ");
}

}  // namespace

Result<std::string> explain_node(Snapshot& snapshot, std::string_view name, ExplainAs form) {
  const NodeInfo* info = snapshot.cluster.node_info(name);
  if (info == nullptr) return invalid("there is no node {}; give its name as kubectl get nodes shows it", quote(name));
  const Plan plan = snapshot.plan(Question{.node = info});
  Json answer = new_answer("Node", name);
  const NodeRef node = put_node_verdict(answer, info->node.name, plan.scale_down.value_or(ScaleDownPlan()));
  if (!node.group.empty()) {
    answer.edit("group") = node.group.view();
    answer.edit("machine") = node.instance.view();
    put_price_fields(answer, plan.group(node.group).price);
  }
  answer.edit("allocatable") = amounts_field(info->node.allocatable);
  answer.edit("requested") = amounts_field(info->used);
  answer.edit("podCount") = std::ssize(info->pods);
  Json::Array& held_by = answer.edit("heldBy").edit_items();
  for (const Sentence& why : plan.holding_pods) held_by.emplace_back(why.str());
  for (const Sentence& note : plan.surge_notes) answer.edit("surges").edit_items().emplace_back(note.str());
  return render_answer(answer, form, node_in_words);
}

}  // namespace plimsoll
