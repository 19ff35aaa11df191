// What the leader says of itself in the status ConfigMap, and how a reader tells from that whether one is alive.
//
// There may be no Lease, and Cluster Autoscaler stamps the same ConfigMap, so the heartbeat is in a key of our own.
#pragma once

#include <map>

#include "support/json.h"
#include "support/problem.h"
#include "support/time.h"

namespace plimsoll {

constexpr std::string_view kDaemonKey = "plimsoll-daemon";
constexpr std::string_view kLastUpdatedAnnotation = "cluster-autoscaler.kubernetes.io/last-updated";
constexpr Duration kHeartbeat = 1min;

// All that decisions read of a command line and its environment. No path, address or credential is among it.
struct PublishedSettings {
  std::vector<std::string> flags;  // Each as --name=value, in their order.
  std::map<std::string, std::string> variables;

  static PublishedSettings from_json(const Json& json);
  Json to_json() const;
};

struct DaemonInfo {
  std::string release;
  std::string identity;
  Time leading_since;
  bool has_stopped = false;
  std::optional<PublishedSettings> settings;  // Absent if they are too long to publish.
  std::vector<Problem> problems;

  std::string encode(Time heartbeat) const;
};

struct Presence {
  enum class State { NotAsked, Alive, Stopped, Silent, NeverRan, Unknown };

  State state = State::NotAsked;
  Time heartbeat;
  DaemonInfo info;      // Empty for a release that published nothing.
  std::string warning;  // For standard error. Empty if a daemon is alive and all of this could be read.

  // The ConfigMap is NotFound if no daemon has written it. `name` is its NAMESPACE/NAME.
  static Presence judge(const Result<Json>& status, std::string_view name, Time now);
};

std::string_view name_of(Presence::State state);

}  // namespace plimsoll
