// Questions about the simulated objects that both the world and the referee ask.
#pragma once

#include <algorithm>

#include "test/sim/api_server.h"

namespace plimsoll::sim {

constexpr std::string_view kHardTaint = "ToBeDeletedByClusterAutoscaler";
constexpr std::string_view kDeleteMachine = "cluster.x-k8s.io/delete-machine";
constexpr std::string_view kSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict";
constexpr std::string_view kMinSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
constexpr std::string_view kMaxSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
constexpr Duration kProvisionTime = 60s;

inline const Json& annotation(const Json& object, std::string_view key) {
  return object["metadata"]["annotations"][key];
}
inline std::string label(const Json& object, std::string_view key) { return object["metadata"]["labels"][key].str(); }
inline int number(const Json& text_or_number) { return std::stoi(text_or_number.str()); }
inline int replicas_of(const Json& object) { return number(object["spec"]["replicas"]); }
inline std::string node_of(const Json& pod) { return pod["spec"]["nodeName"].str(); }
inline bool is_marked(const Json& machine) { return !annotation(machine, kDeleteMachine).is_null(); }
inline bool is_cordoned(const Json& node) { return node["spec"]["unschedulable"].is_true(); }
inline Time time_of(const Json& object, std::string_view field) {
  return parse_time(object["metadata"][field].text()).value_or(kNever);
}

inline bool is_ready(const Json& node) {
  const Json::Array& conditions = node["status"]["conditions"].items();
  return !conditions.empty() && conditions.front()["status"].text() == "True";
}

inline bool has_taint(const Json& node, std::string_view key) {
  return std::ranges::any_of(node["spec"]["taints"].items(),
                             [&](const Json& taint) { return taint["key"].text() == key; });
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

inline Json json_of(std::string_view text) { return Json::parse(text).value(); }

}  // namespace plimsoll::sim
