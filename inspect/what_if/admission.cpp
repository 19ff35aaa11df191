#include "inspect/what_if/admission.h"

#include <algorithm>

#include "informers/common_fields.h"
#include "inspect/what_if/kinds.h"
#include "inspect/what_if/limit_range.h"
#include "support/text.h"

namespace plimsoll {
namespace {

bool has_word(const Json& list, std::string_view word) {
  return std::ranges::any_of(list.items(), [&](const Json& item) { return item.text() == word || item.text() == "*"; });
}

bool is_called_for(const Json& webhook, const Labels& ns, const Labels& pod) {
  const auto selects = [](const Json& selector, const Labels& labels) {
    return selector.is_null() || read_label_selector(kube::Value(selector)).matches(labels);
  };
  const auto takes_new_pods = [](const Json& rule) {
    return has_word(rule["apiGroups"], "") && has_word(rule["resources"], "pods") &&
           has_word(rule["operations"], "CREATE");
  };
  return std::ranges::any_of(webhook["rules"].items(), takes_new_pods) && selects(webhook["namespaceSelector"], ns) &&
         selects(webhook["objectSelector"], pod);
}

}  // namespace

std::string Admission::admit(Json& pod) {
  const kube::Overlay::Objects& ranges = objects_.of(kinds::kLimitRange, pod["metadata"]["namespace"].text());
  std::vector<std::string> refusals{check_account(pod), add_priority(pod)};
  Json& spec = pod.edit("spec");
  default_requests_to_limits(spec);
  for (const auto& [name, range] : ranges) add_range_defaults(range.result(), spec);
  refusals.push_back(add_runtime_class(spec));
  refusals.push_back(why_requests_exceed_limits(spec));
  for (const auto& [name, range] : ranges) refusals.push_back(why_out_of_range(range.result(), spec));
  std::erase(refusals, "");
  return refusals.empty() ? "" : refusals.front();
}

// Of several, the server takes the lowest.
const Json* Admission::default_priority_class() {
  const Json* lowest = nullptr;
  for (const auto& [name, object] : objects_.of(kinds::kPriorityClass, "")) {
    const Json& each = object.result();
    if (each["globalDefault"].is_true() &&
        (lowest == nullptr || each["value"].integer() < (*lowest)["value"].integer()))
      lowest = &each;
  }
  return lowest;
}

std::string Admission::add_priority(Json& pod) {
  static const std::map<std::string, Json> kBuiltIn{
      {"system-cluster-critical", Json::object({{"value", 2'000'000'000}})},
      {"system-node-critical", Json::object({{"value", 2'000'001'000}})}};
  const bool is_new = pod["metadata"]["uid"].is_null();
  Json& spec = pod.edit("spec");
  const bool has_priority = !spec["priority"].is_null();
  const std::string name = spec["priorityClassName"].str();
  const Json* known = nullptr;
  if (name.empty()) {
    known = is_new && !has_priority ? default_priority_class() : nullptr;
    if (known != nullptr) spec.edit("priorityClassName") = (*known)["metadata"]["name"];
  } else if (const kube::Overlay::Object* object = objects_.find(kinds::kPriorityClass, "", name)) {
    known = &object->result();
  } else if (kBuiltIn.contains(name)) {
    known = &kBuiltIn.at(name);
  } else if (is_new && objects_.knows_all(kinds::kPriorityClass, "")) {
    return fmt::format("PriorityClass {} does not exist", quote(name));
  } else if (!has_priority) {
    snapshot_.findings.warn(fmt::format("PriorityClass {} is not in the files; taking its value for 0", quote(name)));
  }
  if (known == nullptr) return {};
  if (!has_priority) spec.edit("priority") = (*known)["value"].integer().value_or(0);
  if (spec["preemptionPolicy"].is_null()) spec.edit("preemptionPolicy") = (*known)["preemptionPolicy"];
  return {};
}

std::string Admission::add_runtime_class(Json& spec) {
  const std::string name = spec["runtimeClassName"].str();
  if (name.empty()) return {};
  const kube::Overlay::Object* object = objects_.find(kinds::kRuntimeClass, "", name);
  if (object == nullptr) {
    if (objects_.knows_all(kinds::kRuntimeClass, "")) return fmt::format("RuntimeClass {} does not exist", quote(name));
    snapshot_.findings.warn(
        fmt::format("RuntimeClass {} is not in the files; its overhead, node selector and tolerations are not counted",
                    quote(name)));
    return {};
  }
  const Json& runtime = object->result();
  if (spec["overhead"].is_null()) spec.edit("overhead") = runtime["overhead"]["podFixed"];
  for (const Json& toleration : runtime["scheduling"]["tolerations"].items())
    spec.edit("tolerations").edit_items().push_back(toleration);
  for (const auto& [key, value] : runtime["scheduling"]["nodeSelector"].members()) {
    if (const Json& own = spec["nodeSelector"][key]; !own.is_null() && own.text() != value.text()) {
      return fmt::format("RuntimeClass {} selects nodes with {}={}, and the pod with {}", quote(name), key,
                         value.text(), own.text());
    }
    spec.edit("nodeSelector").edit(key) = value;
  }
  return {};
}

// Only a live cluster can tell, since no dump is expected to hold accounts.
std::string Admission::check_account(const Json& pod) {
  const Json& spec = pod["spec"];
  const std::string_view name =
      spec[spec["serviceAccountName"].is_null() ? "serviceAccount" : "serviceAccountName"].text();
  const std::string_view ns = pod["metadata"]["namespace"].text();
  if (name.empty() || name == "default" || !objects_.is_live()) return {};
  if (objects_.find(kinds::kServiceAccount, ns, name) != nullptr || !objects_.knows_all(kinds::kServiceAccount, ns))
    return {};
  return fmt::format("ServiceAccount {} does not exist", quote(name));
}

void Admission::note_unknowns(const Json& pod) {
  const Metadata metadata = read_metadata(kube::Value(pod));
  Findings& findings = snapshot_.findings;
  const Labels* known = snapshot_.cluster.namespaces().named(metadata.ns);
  if (known == nullptr && objects_.is_live() && !snapshot_.cluster.namespaces().empty()) {
    findings.warn(fmt::format("namespace {} does not exist; its pods are counted as if it did", quote(metadata.ns)));
  }
  Labels ns = known != nullptr ? *known : Labels();
  ns.set("kubernetes.io/metadata.name", metadata.ns);
  if (const Symbol level = ns.get("pod-security.kubernetes.io/enforce");
      !level.empty() && level.view() != "privileged") {
    findings.left_out.insert({fmt::format("Namespace {}", metadata.ns),
                              fmt::format("it enforces the {} Pod Security level, which is not checked", level)});
  }
  for (const auto& [name, object] : objects_.of(kinds::kMutatingWebhooks, "")) {
    const auto is_called = [&](const Json& webhook) { return is_called_for(webhook, ns, metadata.labels); };
    if (std::ranges::any_of(object.result()["webhooks"].items(), is_called))
      findings.left_out.insert({title_of(object.result()), "it may change new pods, and is not called"});
  }
}

}  // namespace plimsoll
