#include "test/sim/surge_referee.h"

namespace plimsoll::sim {

void SurgeReferee::on_tick() {
  if (!stage_.loads.surges) return;
  for (const auto& [name, pod] : stage_.server.all("pods")) {
    if (!is_ready(pod) || ready_pods_of(stage_.server, label(pod, "app")).size() > 1) last_spared_[name] = stage_.now();
  }
}

void SurgeReferee::on_send(const Call& call, const std::string& sender) {
  if (call.resource != "pods" || !call.is_write() || call.subresource == "status") return;
  if (call.subresource != "eviction") {
    if (!stage_.loads.surges || call.method != "PATCH") stage_.violation("{} wrote to pod {}", sender, call.name);
    if (!annotation(call.body, kSurgeMark).is_null()) detached_by_[call.name] = sender;
    return;
  }
  if (!stage_.loads.surges) return;
  on_tick();
  const Json& pod = stage_.server.get("pods", call.name);
  if (!is_ready(pod) || is_deleting(pod)) return;
  // A detached pod's replacement is read afresh. That there is a spare replica, the cache says.
  const bool is_detached = label(pod, kHashLabel).empty();
  if (stage_.now() - last_spared_[call.name] > (is_detached ? Duration() : Weather::kLongestLag) + 10s)
    stage_.violation("pod {} was evicted as the only ready one of its Deployment", call.name);
  if (is_detached) stage_.count(detached_by_[call.name] == sender ? Seen::SurgeCompleted : Seen::SurgeInherited);
}

void SurgeReferee::on_write(const Call& call, const Json& before, const Json& after) {
  if (call.resource != "pods" || call.method != "PATCH" || call.subresource == "status") return;
  const bool is_marked_now = !annotation(after, kSurgeMark).is_null();
  stage_.count(is_marked_now ? Seen::Detachment : Seen::SurgeUndone);
  if (is_marked_now != label(after, kHashLabel).empty())
    stage_.violation("the hash and the mark of pod {} were not changed together", call.name);
  if (before["spec"].dump() != after["spec"].dump()) stage_.violation("the spec of pod {} was changed", call.name);
}

std::string SurgeReferee::unsettled() {
  for (const auto& [name, pod] : stage_.server.all("pods")) {
    if (pod["metadata"]["ownerReferences"].items().empty() || !annotation(pod, kSurgeMark).is_null())
      return fmt::format("pod {} is detached", name);
  }
  return {};
}

}  // namespace plimsoll::sim
