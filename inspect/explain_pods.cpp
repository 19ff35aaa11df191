// `explain pod`, and `explain deployment` and other owners, whose pods are told of together by verdict.
#include <algorithm>

#include "inspect/batch_answers.h"
#include "inspect/explain_fields.h"
#include "inspect/explain_kinds.h"
#include "inspect/layout.h"
#include "inspect/origins.h"
#include "scaling/groups/pending_pods.h"
#include "support/text.h"

namespace plimsoll {
namespace {

struct PodVerdict {
  Json fields;
  Symbol node;
  const NoScaleUp* unserved = nullptr;
};

PodVerdict verdict_with_reason(const char* verdict, const Sentence& why) {
  return {Json::object({{"verdict", verdict}, {"reason", why.str()}})};
}

// What a plan says of the pods of one namespace. By name, since a pod from a file need not have a UID.
class PodVerdicts {
 public:
  PodVerdicts(const ScaleUpPlan& plan, const Cluster& cluster, const Symbol& ns) : cluster_(cluster) {
    const auto add = [&](std::span<const PodRef> pods, const PodVerdict& verdict) {
      for (const PodRef& pod : pods) {
        if (pod.ns == ns) by_name_.try_emplace(pod.name, verdict);
      }
    };
    for (const NoScaleUp& unserved : plan.unserved)
      add(unserved.pods, {verdict_with_reason("unserved", unserved.reason.why).fields, {}, &unserved});
    for (const NoScaleUp& skipped : plan.skipped) add(skipped.pods, verdict_with_reason("skipped", skipped.reason.why));
    for (const Resize& resize : plan.resizes) {
      add(resize.pods,
          {Json::object(
              {{"verdict", "newNode"}, {"group", resize.group.view()}, {"from", resize.from}, {"to", resize.to}})});
    }
    for (const Fitting& fitting : plan.fitting) {
      add({&fitting.pod, 1},
          {Json::object({{"verdict", fitting.node.empty() ? "fitsUpcomingNode" : "fitsNode"}}), fitting.node});
    }
  }

  PodVerdict of(const Pod& pod) const {
    if (const auto found = by_name_.find(pod.name.str()); found != by_name_.end()) return found->second;
    if (!pod.node.empty()) return {Json::object({{"verdict", "scheduled"}}), pod.node};
    // A pass lists only the pods that wait for a node, and the one in question.
    const auto reason = why_not_pending(pod, cluster_);
    return verdict_with_reason("skipped", reason ? reason->why : "this pass did not plan for it");
  }

 private:
  const Cluster& cluster_;
  std::map<std::string, PodVerdict> by_name_;
};

// What each group says to a pod. For one that is left pending, that counts what has been bought for other pods.
Json group_answers_to(const PodVerdict& verdict, const Plan& plan, const Snapshot& snapshot) {
  Json::Array answers;
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const GroupSummary& group = plan.groups[i];
    const bool has_own = verdict.unserved != nullptr && !verdict.unserved->refusals.empty();
    const std::optional<Refusal> refusal = has_own ? verdict.unserved->refusals[i] : group.refusal;
    const Symbol origin = refusal ? TemplateOrigins{group, snapshot.groups[i].hints}.of(*refusal) : Symbol();
    answers.push_back(Json::object({{"id", group.id.view()},
                                    {"wouldTake", !refusal},
                                    {"rule", refusal && refusal->rule ? name_of(*refusal->rule) : ""},
                                    {"reason", refusal ? refusal->why.str() : ""},
                                    {"source", origin.view()}}));
    put_price_fields(answers.back(), group.price);
  }
  return answers;
}

std::string group_answers_in_words(const Json& answers, std::string_view indent) {
  Rows rows{{"GROUP", "RULE", "REASON"}};
  for (const Json& group : answers.items()) {
    std::string reason = group["wouldTake"].is_true()
                             ? fmt::format("a new node would take it, at {} an hour", price_in_words(group))
                             : group["reason"].str();
    if (!group["source"].text().empty()) reason += ", from " + group["source"].str();
    rows.push_back({group["id"].str(), group["rule"].text().empty() ? "-" : group["rule"].str(), reason});
  }
  return rows.size() > 1 ? table_of(rows, indent) : "";
}

std::string pod_verdict_in_words(const Json& fields) {
  const std::string_view verdict = fields["verdict"].text();
  if (verdict == "unserved") return "stays pending: " + fields["reason"].str();
  if (verdict == "skipped") return "buys no node now: " + fields["reason"].str();
  if (verdict == "newNode") {
    return fmt::format("goes to a new node: {} grows from {} to {}", fields["group"].text(), fields["from"].text(),
                       fields["to"].text());
  }
  if (verdict == "fitsUpcomingNode") return "fits a node that is on its way";
  const bool is_named = !fields["node"].is_null();
  if (verdict == "fitsNode") return is_named ? "fits node " + fields["node"].str() : "fits a node that exists";
  return is_named ? "is on node " + fields["node"].str() : "is on a node";
}

std::string pod_in_words(const Json& answer) {
  const std::string groups = group_answers_in_words(answer["groups"], "");
  return line_of(fmt::format("Pod {}/{} {}.", answer["namespace"].text(), answer["name"].text(),
                             pod_verdict_in_words(answer))) +
         line_of(fmt::format("It requests {}.", amounts_in_words(answer["requests"]))) +
         (groups.empty() ? "" : "\n" + groups);
}

std::string first_few_in_words(const Json::Array& names) {
  constexpr size_t kMostListed = 3;
  std::vector<std::string> first;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) first.push_back(names[i].str());
  return join(first, ", ") +
         (names.size() > first.size() ? fmt::format(" and {} more", names.size() - first.size()) : "");
}

std::string owner_in_words(const Json& answer) {
  std::string text =
      line_of(fmt::format("{} {}/{} has {}.", answer["kind"].text(), answer["namespace"].text(), answer["name"].text(),
                          counted(static_cast<size_t>(answer["podCount"].integer().value_or(0)), "pod")));
  for (const Json& verdict : answer["verdicts"].items()) {
    const Json::Array& pods = verdict["pods"].items();
    Rows rows{{"pods", first_few_in_words(pods)}, {"requests", amounts_in_words(verdict["requests"])}};
    if (!verdict["nodes"].items().empty()) rows.push_back({"nodes", first_few_in_words(verdict["nodes"].items())});
    text += "\n" + line_of(fmt::format("{}{} {}.", pods.size() > 1 ? "Each of " : "", counted(pods.size(), "pod"),
                                       pod_verdict_in_words(verdict)));
    text += table_of(rows, "  ");
    if (!verdict["groups"].items().empty()) text += "\n" + group_answers_in_words(verdict["groups"], "  ");
  }
  return text;
}

// Those that need attention come first.
Json verdicts_together(const std::vector<const Pod*>& pods, const Plan& plan, const Snapshot& snapshot) {
  struct Alike {
    Json fields;
    Json::Array pods;
    std::set<std::string> nodes;
  };
  constexpr std::string_view kOrder[] = {"unserved", "skipped", "newNode", "fitsUpcomingNode", "fitsNode", "scheduled"};
  const PodVerdicts verdicts(plan.scale_up, snapshot.cluster, pods.front()->shape->ns);
  std::map<std::pair<ptrdiff_t, std::string>, Alike> alike;
  for (const Pod* pod : pods) {
    PodVerdict verdict = verdicts.of(*pod);
    Json& fields = verdict.fields;
    fields.edit("requests") = amounts_field(pod->shape->requests);
    const bool is_refused = verdict.unserved != nullptr && !verdict.unserved->refusals.empty();
    fields.edit("groups") = is_refused ? group_answers_to(verdict, plan, snapshot) : Json::Array();
    const ptrdiff_t rank = std::ranges::find(kOrder, fields["verdict"].text()) - std::begin(kOrder);
    Alike& entry = alike[{rank, fields.dump()}];
    entry.fields = std::move(fields);
    entry.pods.emplace_back(pod->name.view());
    if (!verdict.node.empty()) entry.nodes.insert(verdict.node.str());
  }
  Json::Array list;
  for (auto& [key, entry] : alike) {
    entry.fields.edit("pods") = std::move(entry.pods);
    entry.fields.edit("nodes") = Json::Array(entry.nodes.begin(), entry.nodes.end());
    list.push_back(std::move(entry.fields));
  }
  return list;
}

ObjectKey key_named(std::string_view name, const Snapshot& snapshot) {
  const Cut parts = cut(name, '/');
  return parts.found ? ObjectKey{parts.before, parts.after} : ObjectKey{snapshot.default_namespace, name};
}

std::string listed_briefly(const std::set<std::string>& names) {
  return shorten(join({names.begin(), names.end()}, ", "), 1000);
}

// The pods of an owner; and for when it has none, what may have been meant.
struct OwnedPods {
  Symbol kind;
  std::vector<const Pod*> pods;
  std::set<std::string> other_namespaces;
  std::set<std::string> other_owners;
};

OwnedPods find_owned_pods(const Cluster& cluster, std::string_view kind, const ObjectKey& key) {
  OwnedPods found;
  // By kind and API group. Kubernetes' own comes first, as in kubectl: a "job" is not Volcano's if there is both.
  std::map<std::tuple<bool, Symbol, std::string>, std::vector<const Pod*>> by_kind;
  cluster.for_each_pod([&](const Pod& pod) {
    const std::vector<Owner> owners = owners_by_name(*pod.shape);
    const auto owner = std::ranges::find_if(owners, [&](const Owner& each) {
      return each.name == key.name && names_kind(kind, each.kind.view(), each.api_version.view());
    });
    const bool is_here = pod.shape->ns == key.ns;
    if (owner != owners.end() && is_here) {
      const std::string group(cut(owner->api_version.view(), '/').before);
      by_kind[{group.find('.') != std::string::npos, owner->kind, group}].push_back(&pod);
    } else if (owner != owners.end()) {
      found.other_namespaces.insert(pod.shape->ns.str());
    } else if (is_here && !owners.empty()) {
      const bool is_plain_job = owners.back().kind.view() == "CronJob" && owners.back().name == owners.front().name;
      const Owner& top = is_plain_job ? owners.front() : owners.back();
      found.other_owners.insert(fmt::format("{}/{}", to_lower(top.kind.view()), top.name));
    }
  });
  if (by_kind.empty()) return found;
  found.kind = std::get<Symbol>(by_kind.begin()->first);
  found.pods = std::move(by_kind.begin()->second);
  // So that web-2 comes before web-10.
  std::ranges::sort(found.pods, {},
                    [](const Pod* pod) { return std::pair(pod->name.view().size(), pod->name.view()); });
  return found;
}

Failure no_such_pod(const Cluster& cluster, const ObjectKey& key) {
  std::set<std::string> namespaces;
  cluster.for_each_pod([&](const Pod& pod) {
    if (pod.name.view() == key.name.view()) namespaces.insert(pod.shape->ns.str());
  });
  return invalid("there is no unfinished pod {} in namespace {}; {}", quote(key.name.view()), quote(key.ns.view()),
                 namespaces.empty() ? "for the pods of a workload, write explain deployment/NAME or the like"
                                    : "give -n with one that has it: " + listed_briefly(namespaces));
}

}  // namespace

Result<std::string> explain_pod(Snapshot& snapshot, std::string_view name, ExplainAs form) {
  const ObjectKey key = key_named(name, snapshot);
  const Pod* pod = snapshot.cluster.pod(key);
  if (pod == nullptr) return no_such_pod(snapshot.cluster, key);
  const Plan plan = snapshot.plan(Question{.pod = pod});
  const PodVerdict verdict = PodVerdicts(plan.scale_up, snapshot.cluster, key.ns).of(*pod);
  Json answer = new_answer("Pod", pod->name.str());
  answer.edit("namespace") = key.ns.view();
  for (const auto& [field, value] : verdict.fields.members()) answer.edit(field) = value;
  if (!verdict.node.empty()) answer.edit("node") = verdict.node.view();
  answer.edit("requests") = amounts_field(pod->shape->requests);
  answer.edit("groups") = group_answers_to(verdict, plan, snapshot);
  return render_answer(answer, form, pod_in_words);
}

Result<std::string> explain_owner(Snapshot& snapshot, std::string_view kind, std::string_view name, ExplainAs form) {
  if (const char* batch_kind = as_batch_kind(kind)) return explain_batch_object(snapshot, batch_kind, name, form);
  const ObjectKey key = key_named(name, snapshot);
  const OwnedPods owned = find_owned_pods(snapshot.cluster, kind, key);
  if (owned.pods.empty()) {
    std::string way_out = "no pod there has an owner, so give another namespace with -n";
    if (!owned.other_owners.empty()) way_out = "the owners there are: " + listed_briefly(owned.other_owners);
    if (!owned.other_namespaces.empty())
      way_out = "give -n with one that has it: " + listed_briefly(owned.other_namespaces);
    return invalid("no unfinished pod in namespace {} belongs to {}; {}", quote(key.ns.view()),
                   quote(fmt::format("{}/{}", kind, key.name)), way_out);
  }
  const Plan plan = snapshot.plan(Question());
  Json answer = new_answer(owned.kind.view(), key.name.view());
  answer.edit("namespace") = key.ns.view();
  answer.edit("podCount") = std::ssize(owned.pods);
  answer.edit("verdicts") = verdicts_together(owned.pods, plan, snapshot);
  return render_answer(answer, form, owner_in_words);
}

}  // namespace plimsoll
