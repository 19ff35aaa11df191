// Questions about the simulated objects that both the world and the referee ask.
#pragma once

#include <algorithm>

#include "test/sim/api_server.h"

namespace plimsoll::sim {

constexpr std::string_view kHardTaint = "ToBeDeletedByClusterAutoscaler";
constexpr std::string_view kSoftTaint = "DeletionCandidateOfClusterAutoscaler";
constexpr std::string_view kOwnMark = "plimsoll.io/removal";
constexpr std::string_view kWorkerLabel = "node-role.kubernetes.io/worker";
constexpr std::string_view kHandLabel = "debug";
constexpr std::string_view kHandTaint = "ops.sim/hold";
constexpr std::string_view kSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict";
constexpr std::string_view kDeviceDriver = "gpu.sim";
constexpr std::string_view kAtomicClass = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";
constexpr std::string_view kCheckClass = "check-capacity.autoscaling.x-k8s.io";
constexpr std::string_view kHashLabel = "pod-template-hash";
constexpr std::string_view kSurgeMark = "plimsoll.io/surge";
constexpr std::string_view kPauses = "plimsoll-pause";
constexpr Duration kProvisionTime = 60s;
constexpr Duration kSurgeTimeout = 60s;

inline const Json& annotation(const Json& object, std::string_view key) {
  return object["metadata"]["annotations"][key];
}
inline std::string label(const Json& object, std::string_view key) { return object["metadata"]["labels"][key].str(); }
inline int number(const Json& text_or_number) { return std::stoi(text_or_number.str()); }
inline int replicas_of(const Json& object) { return number(object["spec"]["replicas"]); }
inline std::string node_of(const Json& pod) { return pod["spec"]["nodeName"].str(); }
inline std::string nomination_of(const Json& pod) { return pod["status"]["nominatedNodeName"].str(); }
inline int generation_of(const Json& object) { return number(object["metadata"]["generation"]); }
inline bool tolerates_all(const Json& pod) { return !pod["spec"]["tolerations"].is_null(); }
inline bool is_delete_annotation(const Json::Member& entry) { return entry.first.ends_with("delete-machine"); }
inline bool is_marked(const Json& machine) {
  return std::ranges::any_of(machine["metadata"]["annotations"].members(), is_delete_annotation);
}
inline bool is_cordoned(const Json& node) { return node["spec"]["unschedulable"].is_true(); }
inline Time time_of(const Json& object, std::string_view field) {
  return parse_time(object["metadata"][field].text()).value_or(kNever);
}

inline bool is_ready(const Json& node_or_pod) {
  const Json::Array& conditions = node_or_pod["status"]["conditions"].items();
  return !conditions.empty() && conditions.front()["status"].text() == "True";
}

inline bool has_taint(const Json& node, std::string_view key) {
  return std::ranges::any_of(node["spec"]["taints"].items(),
                             [&](const Json& taint) { return taint["key"].text() == key; });
}

inline bool keeps_pods_off(const Json& node) {
  return is_cordoned(node) || std::ranges::any_of(node["spec"]["taints"].items(), [](const Json& taint) {
           return taint["effect"].text() == "NoSchedule";
         });
}

inline void remove_taint(Json& node, std::string_view key) {
  std::erase_if(node.edit("spec").edit("taints").edit_items(),
                [&](const Json& taint) { return taint["key"].text() == key; });
}

inline void add_taint(Json& node, std::string_view key, std::string_view effect = "NoSchedule") {
  remove_taint(node, key);
  node.edit("spec").edit("taints").edit_items().push_back(Json::object({{"key", key}, {"effect", effect}}));
}

// Copies of the names, so that the caller may change the objects.
template <typename Wanted>
std::vector<std::string> names_where(const ApiServer::Objects& objects, const Wanted& wanted) {
  std::vector<std::string> names;
  for (const auto& [name, object] : objects) {
    if (wanted(object)) names.push_back(name);
  }
  return names;
}

inline std::vector<std::string> pods_on(ApiServer& server, std::string_view node) {
  return names_where(server.all("pods"), [&](const Json& pod) { return pod["spec"]["nodeName"].text() == node; });
}

inline int placed_pods_of(ApiServer& server, std::string_view app) {
  return static_cast<int>(std::ranges::count_if(server.all("pods"), [&](const auto& entry) {
    return label(entry.second, "app") == app && !node_of(entry.second).empty() && !is_deleting(entry.second);
  }));
}

inline std::vector<std::string> ready_pods_of(ApiServer& server, std::string_view app) {
  return names_where(server.all("pods"),
                     [&](const Json& pod) { return label(pod, "app") == app && is_ready(pod) && !is_deleting(pod); });
}

inline Json json_of(std::string_view text) { return Json::parse(text).value(); }

}  // namespace plimsoll::sim
