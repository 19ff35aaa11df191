#include "inspect/what_if/pod_template.h"

#include <algorithm>
#include <map>

#include "support/text.h"

namespace plimsoll {
namespace {

bool is_default(const Json& parent, std::string_view key, const Json& member) {
  static const std::map<std::string_view, std::string_view> kDefaults{
      {"apiVersion", R"("v1")"},
      {"defaultMode", "420"},
      {"divisor", R"("0 0")"},
      {"dnsPolicy", R"("ClusterFirst")"},
      {"expirationSeconds", "3600"},
      {"failureThreshold", "3"},
      {"hostIPC", "false"},
      {"hostNetwork", "false"},
      {"hostPID", "false"},
      {"hostPort", "0"},
      {"initialDelaySeconds", "0"},
      {"path", R"("/")"},
      {"periodSeconds", "10"},
      {"protocol", R"("TCP")"},
      {"readOnly", "false"},
      {"schedulerName", R"("default-scheduler")"},
      {"scheme", R"("HTTP")"},
      {"stdin", "false"},
      {"stdinOnce", "false"},
      {"successThreshold", "1"},
      {"terminationGracePeriodSeconds", "30"},
      {"terminationMessagePath", R"("/dev/termination-log")"},
      {"terminationMessagePolicy", R"("File")"},
      {"timeoutSeconds", "1"},
      {"tty", "false"},
      {"volumeMode", R"("Filesystem")"},
  };
  if (key == "imagePullPolicy") {
    std::string_view image = parent["image"].text();
    image.remove_prefix(image.rfind('/') + 1);
    const std::string_view tag = cut(cut(image, '@').before, ':').after;
    const bool is_latest = tag == "latest" || (tag.empty() && !cut(image, '@').found);
    return member.text() == (is_latest && !image.empty() ? "Always" : "IfNotPresent");
  }
  // In a container it makes a sidecar.
  if (key == "restartPolicy") return member.text() == "Always" && !parent["containers"].is_null();
  const auto found = kDefaults.find(key);
  return found != kDefaults.end() && found->second == member.dump();
}

// Controllers add these to the templates that they store.
bool is_generated_label(std::string_view key) {
  remove_prefix(key, "batch.kubernetes.io/");
  return key.ends_with("pod-template-hash") || key == "controller-uid" || key == "job-name";
}

Json as_amount(const Json& value) {
  const Result<Quantity> quantity = Quantity::parse(trim(value.text()));
  return quantity ? fmt::format("{} {}", quantity->whole(), quantity->milli()) : value;
}

// Null for what is empty.
Json canonical(const Json& value, std::string_view name) {
  if (name == "sizeLimit" || name == "divisor") return as_amount(value);
  if (value.is_array()) {
    Json::Array items;
    for (const Json& item : value.items()) items.push_back(canonical(item, ""));
    return items.empty() ? Json() : Json(std::move(items));
  }
  if (!value.is_object()) return value.is_string() && value.text().empty() ? Json() : value;
  const bool has_amounts = name == "requests" || name == "limits" || name == "overhead";
  const bool has_users_keys = name == "labels" || name == "annotations" || name == "nodeSelector";
  std::map<std::string, Json> members;
  for (const auto& [key, member] : value.members()) {
    if (has_users_keys) {
      if (!is_generated_label(key)) members[key] = member.text();
      continue;
    }
    Json kept = has_amounts ? as_amount(member) : canonical(member, key);
    if (!kept.is_null() && !is_default(value, key, kept))
      members[key == "serviceAccount" ? "serviceAccountName" : key] = std::move(kept);
  }
  return members.empty() ? Json() : Json(Json::Object(members.begin(), members.end()));
}

bool has_all(const auto& list, const auto& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& item) { return std::ranges::count(list, item) > 0; });
}

// A term that takes values from the pod's own labels differs from one revision to the next.
template <typename Rule>
bool has_same_rules(const std::vector<Rule>& pod, const std::vector<Rule>& wanted) {
  return std::ranges::equal(pod, wanted, [](const Rule& a, const Rule& b) {
    return a == b || (!a.own_keys.empty() && a.own_keys == b.own_keys && a.topology_key == b.topology_key);
  });
}

}  // namespace

bool is_same_template(const Json& a, const Json& b) { return canonical(a, "").dump() == canonical(b, "").dump(); }

bool may_come_from(const PodShape& pod, const PodShape& wanted, bool is_servers_own) {
  const auto is_kept = [&](const Labels::Entry& label) {
    return is_generated_label(label.first.view()) || pod.labels.get(label.first) == label.second;
  };
  Resources larger = pod.requests;
  larger.raise_to(wanted.requests);
  const bool has_what_is_asked =
      larger == pod.requests && has_all(pod.nodes.selector.requirements, wanted.nodes.selector.requirements) &&
      (pod.is_daemon || has_all(pod.tolerations, wanted.tolerations)) && has_all(pod.host_ports, wanted.host_ports) &&
      std::ranges::all_of(wanted.labels, is_kept);
  if (!has_what_is_asked) return false;
  const auto agrees = [&](const auto& rules, const auto& asked) {
    return (is_servers_own && asked.empty()) || has_same_rules(rules, asked);
  };
  if (!agrees(pod.affinity, wanted.affinity) || !agrees(pod.anti_affinity, wanted.anti_affinity) ||
      !agrees(pod.spread, wanted.spread))
    return false;
  return is_servers_own ||
         (pod.requests == wanted.requests && (pod.is_daemon || pod.nodes.affinity == wanted.nodes.affinity) &&
          has_all(wanted.nodes.selector.requirements, pod.nodes.selector.requirements));
}

}  // namespace plimsoll
