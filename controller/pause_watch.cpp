#include "controller/pause_watch.h"

#include "controller/pause_codec.h"
#include "support/log.h"

namespace plimsoll {

PauseWatch::PauseWatch(kube::Client& client, const std::string& ns, std::function<void()> on_change)
    : client_(client),
      key_{ns, kPauseConfigMap},
      on_change_(std::move(on_change)),
      informer_(client, {kube::kConfigMaps, ns, "metadata.name=" + key_.name.str()}, Informer::Need::Optional,
                table_store(watched_, [](const kube::Value& object) { return decode_pauses(object.json()); }),
                [this] { note_change(); }) {}

const Pauses& PauseWatch::pauses() const {
  static const Pauses kNone;
  if (!informer_.synced()) return polled_;
  const Pauses* found = watched_.find(key_);
  return found != nullptr ? *found : kNone;
}

CacheHealth PauseWatch::health() const {
  if (!informer_.unavailable()) return {informer_.settled(), informer_.live()};
  return {polling_ != Polling::Begun, polling_ == Polling::Answered || polling_ == Polling::Forbidden};
}

std::string PauseWatch::blindness() const {
  if (!informer_.unavailable() || polling_ != Polling::Forbidden) return {};
  return fmt::format("this account may not read ConfigMap {}/{}, so a pause has no effect; let it list and watch that",
                     key_.ns, key_.name);
}

void PauseWatch::note_change() {
  // What was last seen goes on holding if the permission is withdrawn.
  if (informer_.synced()) polled_ = pauses();
  if (informer_.unavailable() && polling_ == Polling::Off) scope_.spawn(poll());
  on_change_();
}

Task<> PauseWatch::poll() {
  const std::string path = kube::kConfigMaps.object(key_.ns.view(), key_.name.view());
  for (polling_ = Polling::Begun; informer_.unavailable();) {
    const Result<Json> stored = co_await client_.send(kube::Request::get(path));
    const bool is_answered = stored || failed_with(stored, ErrorKind::NotFound);
    const Polling failed = failed_with(stored, ErrorKind::Forbidden) ? Polling::Forbidden : Polling::Failing;
    Pauses pauses = is_answered ? decode_pauses(stored.value_or(Json())) : polled_;
    const Polling before = std::exchange(polling_, is_answered ? Polling::Answered : failed);
    if (polling_ != before && polling_ == Polling::Forbidden) log::warning("{}", blindness());
    if (polling_ != before && polling_ == Polling::Answered)
      log::info("polling ConfigMap {}/{} for pauses, since it cannot be watched", key_.ns, key_.name);
    if (polling_ != before || pauses != polled_) {
      polled_ = std::move(pauses);
      on_change_();
    }
    co_await sleep_for(client_.executor(), polling_ == Polling::Forbidden ? 60s : 1s);
  }
  polling_ = Polling::Off;
}

}  // namespace plimsoll
