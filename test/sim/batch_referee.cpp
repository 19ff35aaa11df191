#include "test/sim/batch_referee.h"

#include <set>

#include "test/sim/devices.h"
#include "test/sim/jobs.h"

namespace plimsoll::sim {
namespace {

// A watch that is stalled or broken, and then a write that arrives late.
constexpr Duration kOldestKnowledge = 3min;
constexpr Duration kMoment = 10s;
constexpr Duration kBookingTime = 10min;

bool takes_pods(const Json& node) { return is_ready(node) && !keeps_pods_off(node); }

}  // namespace

bool BatchReferee::is_calm() const { return stage_.now() > last_storm_ + kOldestKnowledge; }

void BatchReferee::on_write(const Call& call, const Json& before, const Json& after) {
  if (call.resource == "provisioningrequests") {
    if (call.subresource != "status") stage_.violation("more than the status of {} was written", call.name);
    judge_status(before, after);
  } else if (call.resource.starts_with("resource") || call.resource == "podtemplates") {
    stage_.violation("{} was written", call.path);
  } else if (call.subresource == "eviction") {
    if (has_claim(before)) judge_eviction(before);
  } else if (call.resource == "nodes" && has_taint(after, kHardTaint) && takes_pods(before)) {
    if (stage_.loads.requests) judge_removal(call.name);
  }
}

void BatchReferee::judge_status(const Json& before, const Json& after) {
  const std::string name = name_of(after);
  const auto turns_true = [&](const char* type) { return holds(after, type) && !holds(before, type); };
  for (const char* type : {"Accepted", "Provisioned", "BookingExpired"}) {
    if (holds(before, type) && !holds(after, type)) stage_.violation("{} is no longer {}", name, type);
  }
  if (turns_true("Failed")) stage_.violation("{} failed: {}", name, true_condition(after, "Failed").dump());
  if (turns_true("Provisioned")) judge_promise(after);
  if (!turns_true("BookingExpired")) return;
  if (!holds(before, "Provisioned")) {
    stage_.violation("the booking of {} expired before anyone could see it", name);
  } else if (true_condition(after, "BookingExpired")["reason"].text() == "CapacityBookingConsumed") {
    stage_.count(Seen::ConsumedBooking);
    if (server_.get("replicasets", name).is_null()) stage_.violation("{} was consumed before it had pods", name);
  } else if (stage_.now() < provisioned_.at(name) + kBookingTime - kOldestKnowledge) {
    stage_.violation("the booking of {} expired early", name);
  }
}

void BatchReferee::judge_promise(const Json& request) {
  const bool bought = true_condition(request, "Provisioned")["reason"].text() == "CapacityIsProvisioned";
  stage_.count(bought ? Seen::BoughtBooking : Seen::FoundBooking);
  int room = is_calm() ? measure_room().unbooked : measure_room().whole;
  for (const Room& earlier : rooms_) {
    if (!is_calm()) {
      room = std::max(room, earlier.whole);
    } else if (earlier.at > std::max(stage_.now() - kMoment, last_promise_)) {
      room = std::max(room, earlier.unbooked);
    }
  }
  if (room < pods_asked_by(request)) {
    stage_.violation("{} was provisioned with ready room for {} of its {} pods", name_of(request), room,
                     pods_asked_by(request));
  }
  last_promise_ = provisioned_[name_of(request)] = stage_.now();
}

// Any other node that may yet take pods excuses it.
void BatchReferee::judge_removal(const std::string& node) {
  const int promised = booked(kMoment);
  if (!is_calm() || promised == 0 || room_on(server_.get("nodes", node)) == 0) return;
  int room = 0;
  for (const auto& [name, other] : server_.all("nodes")) {
    if (name != node && !has_taint(other, kHardTaint)) room += room_on(other);
  }
  stage_.count(Seen::RemovalBesideBooking);
  if (room < promised) stage_.violation("{} was removed, leaving room for {} of {} booked pods", node, room, promised);
}

void BatchReferee::judge_eviction(const Json& pod) {
  stage_.count(Seen::EvictedClaim);
  if (!is_calm() || !is_ready(server_.get("nodes", node_of(pod)))) return;
  const bool has_place = std::ranges::any_of(server_.all("nodes"), [&](const auto& entry) {
    return takes_pods(entry.second) && !free_devices(server_, entry.first).empty();
  });
  if (!has_place) stage_.violation("pod {} was evicted with no device free for it", name_of(pod));
}

void BatchReferee::on_tick() {
  if (stage_.weather.stormy) last_storm_ = stage_.now();
  if (stage_.loads.claims) check_allocations();
  if (!stage_.loads.requests) return;
  if (!is_calm() || !server_.all("provisioningrequests").empty()) rooms_.push_back(measure_room());
  while (!rooms_.empty() && rooms_.front().at < stage_.now() - kOldestKnowledge) rooms_.pop_front();
}

// This judges the simulated scheduler, without which the rest would mean nothing.
void BatchReferee::check_allocations() {
  std::set<std::pair<std::string, std::string>> given;
  for (const auto& [name, claim] : server_.all("resourceclaims")) {
    const std::string node = node_of_claim(claim);
    if (!node.empty() && !given.emplace(node, device_of_claim(claim)).second)
      stage_.violation("device {} of {} was given twice", device_of_claim(claim), node);
    const std::string bound_to = node_of(server_.get("pods", name));
    if (!bound_to.empty() && bound_to != node) stage_.violation("pod {} runs without its device", name);
  }
}

BatchReferee::Room BatchReferee::measure_room() {
  Room room{.at = stage_.now(), .unbooked = -booked({})};
  for (const auto& [name, node] : server_.all("nodes")) {
    if (is_ready(node)) room.whole += number(node["status"]["allocatable"]["cpu"]) / kJobCpus;
    if (takes_pods(node)) room.unbooked += room_on(node);
  }
  return room;
}

int BatchReferee::room_on(const Json& node) {
  int cpus = number(node["status"]["allocatable"]["cpu"]);
  for (const std::string& name : pods_on(server_, name_of(node))) {
    const Json& pod = server_.get("pods", name);
    if (!is_deleting(pod)) cpus -= number(pod["spec"]["containers"].items().at(0)["resources"]["requests"]["cpu"]);
  }
  return cpus / kJobCpus;
}

int BatchReferee::booked(Duration for_at_least) {
  int pods = 0;
  for (const auto& [name, request] : server_.all("provisioningrequests")) {
    if (!holds(request, "Provisioned") || holds(request, "BookingExpired")) continue;
    const Duration age = stage_.now() - provisioned_.at(name);
    if (age >= for_at_least && age < kBookingTime - kOldestKnowledge)
      pods += std::max(0, pods_asked_by(request) - placed_pods_of(server_, name));
  }
  return pods;
}

}  // namespace plimsoll::sim
