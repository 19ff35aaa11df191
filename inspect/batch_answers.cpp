#include "inspect/batch_answers.h"

#include <algorithm>
#include <array>

#include "inspect/explain_fields.h"
#include "inspect/explain_kinds.h"
#include "inspect/layout.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Json holder_answer(const HolderRef& holder, std::string_view verdict, std::string reason, const Plan& plan) {
  Json answer = Json::object({{"kind", holder.kind_name()},
                              {"namespace", holder.key.ns.view()},
                              {"name", holder.key.name.view()},
                              {"verdict", verdict},
                              {"reason", std::move(reason)}});
  Json::Array& groups = answer.edit("grows").edit_items();
  for (const Resize& resize : plan.scale_up.resizes) {
    if (std::ranges::any_of(resize.holders, [&](const HeldShare& share) { return share.holder.str() == holder.str(); }))
      groups.push_back(Json::object({{"id", resize.group.view()}, {"from", resize.from}, {"to", resize.to}}));
  }
  return answer;
}

Json request_answer(const RequestVerdict& verdict, const Plan& plan) {
  constexpr auto kVerdicts = std::to_array({"provisioned", "awaitingNodes", "noCapacity", "failed", "templateMissing",
                                            "expired", "booked", "bookingConsumed", "bookingExpired"});
  Json answer =
      holder_answer(verdict.request, kVerdicts.at(static_cast<size_t>(verdict.state)), verdict.why.str(), plan);
  answer.edit("pods") = verdict.pods;
  answer.edit("awaitedNodes") = verdict.awaited_nodes;
  return answer;
}

Json buffer_answer(const BufferVerdict& verdict, const Plan& plan) {
  const int pods = verdict.ready + verdict.awaited + verdict.unserved;
  std::string reason = fmt::format("of its {}, {} fit nodes that exist and {} nodes that are ordered",
                                   counted(static_cast<size_t>(pods), "pod"), verdict.ready, verdict.awaited);
  if (verdict.unserved > 0) reason += fmt::format("; {} get no room: {}", verdict.unserved, verdict.why);
  const char* served = verdict.awaited > 0 ? "awaitingNodes" : "held";
  Json answer = holder_answer(verdict.buffer, verdict.unserved > 0 ? "noCapacity" : served, std::move(reason), plan);
  answer.edit("pods") = pods;
  answer.edit("readyPods") = verdict.ready;
  answer.edit("awaitedPods") = verdict.awaited;
  answer.edit("unservedPods") = verdict.unserved;
  return answer;
}

Json quota_answer(const QuotaUse& use, const CapacityQuota& quota) {
  Json answer = Json::object(
      {{"kind", "CapacityQuota"}, {"name", use.name.view()}, {"verdict", quota.nodes ? "enforced" : "invalid"}});
  std::vector<std::string> parts;
  for (const auto& [resource, limit] : quota.limits) {
    const std::string used = format_amount(resource, use.used.at(resource));
    answer.edit("used").edit(resource.view()) = used;
    answer.edit("limits").edit(resource.view()) = format_amount(resource, limit);
    parts.push_back(fmt::format("{} of {} {}", used, format_amount(resource, limit), resource));
  }
  answer.edit("reason") = parts.empty() ? "it limits nothing" : "the nodes that exist use " + join(parts, ", ");
  return answer;
}

std::string batch_answer_in_words(const Json& answer) {
  Rows rows;
  for (const Json& group : answer["grows"].items())
    rows.push_back({group["id"].str(), fmt::format("grows from {} to {}", group["from"].text(), group["to"].text())});
  return line_of(fmt::format("{} ({}): {}.", batch_title(answer), answer["verdict"].text(), answer["reason"].text())) +
         table_of(rows, "  ");
}

}  // namespace

Json::Array batch_answers(const Plan& plan, const Cluster& cluster) {
  Json::Array answers;
  for (const RequestVerdict& verdict : plan.scale_up.requests) answers.push_back(request_answer(verdict, plan));
  for (const BufferVerdict& verdict : plan.scale_up.buffers) answers.push_back(buffer_answer(verdict, plan));
  for (const QuotaUse& use : plan.quotas) answers.push_back(quota_answer(use, *cluster.batch.quotas.named(use.name)));
  return answers;
}

std::string batch_title(const Json& answer) {
  const std::string_view ns = answer["namespace"].text();
  return fmt::format("{} {}{}{}", answer["kind"].text(), ns, ns.empty() ? "" : "/", answer["name"].text());
}

std::map<std::string, int64_t> unserved_placeholders(const ScaleUpPlan& plan) {
  using enum RequestVerdict::State;
  std::map<std::string, int64_t> pods;
  for (const RequestVerdict& verdict : plan.requests) {
    if (verdict.state == NoCapacity || verdict.state == Refused || verdict.state == TemplateMissing)
      pods[verdict.request.str()] = verdict.pods;
  }
  for (const BufferVerdict& verdict : plan.buffers) pods[verdict.buffer.str()] = verdict.unserved;
  return pods;
}

const char* as_batch_kind(std::string_view written) {
  for (const char* kind : {"ProvisioningRequest", "CapacityBuffer", "CapacityQuota"}) {
    if (names_kind(written, kind, "autoscaling.x-k8s.io/v1")) return kind;
  }
  return nullptr;
}

Result<std::string> explain_batch_object(Snapshot& snapshot, std::string_view kind, std::string_view name,
                                         ExplainAs form) {
  const bool lacks_namespace = kind != "CapacityQuota" && !cut(name, '/').found;
  const std::string title = lacks_namespace ? fmt::format("{} {}/{}", kind, snapshot.default_namespace, name)
                                            : fmt::format("{} {}", kind, name);
  for (const Json& found : batch_answers(snapshot.plan(), snapshot.cluster)) {
    if (batch_title(found) != title) continue;
    Json answer = new_answer(kind, found["name"].text());
    for (const auto& [field, value] : found.members()) answer.edit(field) = value;
    return render_answer(answer, form, batch_answer_in_words);
  }
  const ProvisioningRequest* request = nullptr;
  if (const Cut parts = cut(cut(title, ' ').after, '/'); kind == "ProvisioningRequest")
    request = snapshot.cluster.batch.requests.find({parts.before, parts.after});
  if (request != nullptr) {
    return invalid("{} is not planned for, since {}", title,
                   request->is_closed ? "it is over; see its conditions" : "its class or instance is someone else's");
  }
  return invalid("{} is not in the plan; give the daemon's flag for that kind, and check the name and -n",
                 quote(title));
}

}  // namespace plimsoll
