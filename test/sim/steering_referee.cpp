#include "test/sim/steering_referee.h"

namespace plimsoll::sim {

void SteeringReferee::on_write(const Call& call, const Json& before, const Json& after) {
  const auto is_held = [](const Json& node) { return !annotation(node, "plimsoll.io/held").is_null(); };
  const bool holds = call.resource == "nodes" && is_held(after) && !is_held(before);
  const bool hints = call.resource == "pods" && call.subresource == "status";
  if ((holds || hints) && !stage_.loads.steering) stage_.violation("{} was written without --steer-pods", call.path);
  if (holds) stage_.count(Seen::NodeHeld);
  if (holds && is_cordoned(before)) stage_.violation("the cordon of {} was taken for a hold", call.name);
  if (!hints) return;
  const std::string node = nomination_of(after);
  if (!node_of(after).empty()) stage_.violation("pod {} was nominated though it is bound", call.name);
  if (node != annotation(after, "plimsoll.io/steered-to").text())
    stage_.violation("the nomination of pod {} is not recorded on it", call.name);
  hints_[call.name] = node;
}

void SteeringReferee::on_tick() {
  std::erase_if(hints_, [&](const auto& entry) {
    const Json& pod = stage_.server.get("pods", entry.first);
    if (!entry.second.empty() && node_of(pod) == entry.second) stage_.count(Seen::HintFollowed);
    return pod.is_null() || !node_of(pod).empty();
  });
}

}  // namespace plimsoll::sim
