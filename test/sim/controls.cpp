#include "test/sim/controls.h"

namespace plimsoll::sim {
namespace {

constexpr Duration kWindow = 1min;
// A process knows the server's clock from the dates of its replies, which are in whole seconds and may be slow.
constexpr Duration kClockError = 6s;

std::string hours_from(Time begin, Duration length) {
  const auto on_the_clock = [](Time time) { return format_time(time).substr(11, 5); };
  return fmt::format("{} {}-{} UTC", format_time(begin).substr(0, 10), on_the_clock(begin),
                     on_the_clock(begin + length));
}

}  // namespace

void Controls::start() {
  if (!stage_.loads.controls) return;
  window_opens_ = stage_.now() + (timeline_.between(1, 6) * 1min);
  minimum_begins_ = stage_.now() + (timeline_.between(0, 4) * 1min);
  if (timeline_.chance(0.5)) most_evictions_ = timeline_.between(2, 6);
  timeline_.after(timeline_.up_to(60s), [this] { pause(); });
}

void Controls::apply(ScalingSettings& settings) const {
  if (!stage_.loads.controls) return;
  settings.schedules.no_scale_down = Schedule::parse(hours_from(window_opens_, kWindow), Schedule::Form::Plain).value();
  settings.schedules.min_size =
      Schedule::parse(hours_from(minimum_begins_, kWindow) + "=2", Schedule::Form::WithSizes).value();
  settings.scale_down.max_evictions_per_hour = most_evictions_;
}

bool Controls::is_draining() {
  return std::ranges::any_of(stage_.server.all("pods"), [&](const auto& entry) {
    return !is_deleting(entry.second) && has_taint(stage_.server.get("nodes", node_of(entry.second)), kHardTaint);
  });
}

// It is most telling in the middle of a drain, so the operator mostly waits for one.
void Controls::pause() {
  if (!stage_.weather.stormy) return;
  if (!is_draining() && !timeline_.chance(0.02)) {
    timeline_.after(timeline_.up_to(6s), [this] { pause(); });
    return;
  }
  stage_.count(is_draining() ? Seen::PauseInDrain : Seen::Pause);
  const Duration length = 10s + timeline_.up_to(60s);
  const std::string scope = stage_.any_of({"scale-down", "scale-down", "all", "scale-up", "scale-dwon"});
  const bool is_broken = scope == "scale-dwon";
  const bool runs_out = !is_broken && timeline_.chance(0.5);
  if (is_broken) stage_.count(Seen::BrokenPause);
  const std::string group = is_broken ? "" : stage_.any_of({"", "", "narrow", "wide"});
  stored_ = {scope != "scale-up", group, stage_.now(), runs_out ? stage_.now() + length : kNever};
  std::string entry = fmt::format("- scope: {}\n", scope);
  if (!group.empty())
    entry += fmt::format("  group: {}\n", is_oci(stage_.world) ? pool_ocid(stage_.world, group) : group);
  if (runs_out) entry += fmt::format("  until: {}\n", format_micro_time(stage_.now() + length));
  store(entry);
  timeline_.after(length, [this, runs_out] {
    stored_.reset();
    if (!runs_out) store("[]");
    timeline_.after(30s + timeline_.up_to(60s), [this] { pause(); });
  });
}

void Controls::store(const std::string& pauses) {
  stage_.say("the pauses are now {}", Json(pauses).dump());
  stage_.server.store("configmaps",
                      Json::object({{"metadata", Json::object({{"name", kPauses}, {"namespace", "kube-system"}})},
                                    {"data", Json::object({{"version", "1"}, {"pauses", pauses}})}}));
}

void Controls::on_frame(const Call& call, const std::string& frame, const std::string& receiver) {
  if (!stored_ || call.resource != "configmaps") return;
  const auto version_of = [](const Json& object) { return object["metadata"]["resourceVersion"].str(); };
  if (version_of(json_of(frame)["object"]) == version_of(stage_.server.get("configmaps", std::string(kPauses)))) {
    timeline_.after(1ms, [this, receiver, since = stored_->since] {
      if (stored_ && stored_->since == since) stored_->seen_by.insert(receiver);
    });
  }
}

void Controls::on_send(const Call& call, const std::string& sender) {
  if (call.subresource != "eviction" || call.dry_run) return;
  const Time now = stage_.now();
  if (now - kClockError > window_opens_ && now - kWindow + kClockError < window_opens_)
    stage_.violation("pod {} was evicted in a window without scale-down", call.name);
  if (!stored_ || !stored_->stops_shrinking || now + kClockError > stored_->until) return;
  // A process that learns of it from a list has had the time to, or knows that its watch is down.
  const bool is_seen = stored_->seen_by.contains(sender) || now > stored_->since + Weather::kLongestLag + 5s;
  if (is_seen && node_of(stage_.server.get("pods", call.name)).starts_with(stored_->group))
    stage_.violation("{} evicted pod {} after it had seen a pause", sender, call.name);
}

void Controls::on_eviction() {
  if (most_evictions_ == 0) return;
  // One that arrives late was counted when it was sent.
  std::erase_if(evictions_, [&](Time time) { return time + 1h - 1min < stage_.now(); });
  evictions_.push_back(stage_.now());
  if (std::ssize(evictions_) == most_evictions_) stage_.count(Seen::LimitReached);
  if (std::ssize(evictions_) > most_evictions_)
    stage_.violation("{} pods were evicted in an hour, above the limit of {}", evictions_.size(), most_evictions_);
}

}  // namespace plimsoll::sim
