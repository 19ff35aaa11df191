#include "controller/report/events.h"

#include "kube/resource.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMaxQueued = 5000;
constexpr size_t kMaxMessageBytes = 4096;

// An object's name may be as long as a name can be, which leaves no room for the suffix.
std::string event_name(std::string_view object, Time first) {
  object = object.substr(0, 200);
  object = object.substr(0, object.find_last_not_of(".-") + 1);
  return fmt::format("{}.{:x}", object, std::chrono::nanoseconds(first.time_since_epoch()).count());
}

}  // namespace

Subject Subject::of_holder(const HolderRef& holder) {
  return {holder.kind_name(), holder.key.ns.str(), holder.key.name.str(), holder.uid,
          holder.kind == HolderRef::Kind::Request ? "autoscaling.x-k8s.io/v1" : "autoscaling.x-k8s.io/v1beta1"};
}

Events::Events(kube::Client& client, std::optional<Subject> status, bool record_duplicates)
    : client_(client),
      status_(std::move(status)),
      hold_back_(record_duplicates ? 10s : kRepeatAfter),
      queued_(client.executor()) {
  scope_.spawn(send_all());
}

bool Events::record(const Subject& subject, Type type, std::string_view reason, std::string_view message) {
  const Time now = client_.server_time();
  if (now >= next_sweep_) {
    absl::erase_if(seen_, [&](const auto& entry) { return now - entry.second.last > 3 * kRepeatAfter; });
    next_sweep_ = now + kRepeatAfter;
  }
  if (queue_.size() >= kMaxQueued) return false;
  Seen& seen = seen_[absl::HashOf(subject.ns, subject.name, subject.uid, reason, message)];
  if (seen.count > 0 && now - seen.last < hold_back_) return false;
  // The first time names the event, so no two may share one.
  if (++seen.count == 1) seen.first = last_stamp_ = std::max(now, last_stamp_ + 1us);
  seen.last = now;
  if (muted_) return seen.count == 1;
  queue_.push_back({subject, type, reason, shorten(message, kMaxMessageBytes), seen.first, now, seen.count});
  queued_.notify();
  return seen.count == 1;
}

void Events::record_overall(Type type, std::string_view reason, std::string_view message) {
  if (status_) record(*status_, type, reason, message);
}

Task<> Events::send_all() {
  RetryPause pause(client_.executor());
  Time quiet_until;
  while (true) {
    while (queue_.empty()) co_await queued_.wait();
    const Result<Json> sent = co_await send(queue_.front());
    if (failed_with(sent, ErrorKind::Unreachable)) {
      co_await pause.wait();
      continue;
    }
    if (!sent && client_.executor().now() >= quiet_until) {
      log::warning("cannot record an event: {}", sent.error().message);
      quiet_until = client_.executor().now() + 1h;
    }
    queue_.pop_front();
  }
}

Task<Result<Json>> Events::send(Event event) {
  const Subject& subject = event.subject;
  const std::string ns = subject.ns.empty() ? "default" : subject.ns;
  const std::string name = event_name(subject.name, event.first);
  Json body = Json::object({{"count", event.count}, {"lastTimestamp", format_time(event.last)}});
  if (event.count > 1) {
    Result<Json> patched =
        co_await client_.send(kube::Request::merge_patch(kube::kEvents.object(ns, name), body).in_background());
    if (!failed_with(patched, ErrorKind::NotFound)) co_return patched;
  }
  body.edit("metadata") = Json::object({{"name", name}, {"namespace", ns}});
  body.edit("involvedObject") = Json::object({{"apiVersion", subject.api_version},
                                              {"kind", subject.kind},
                                              {"namespace", subject.ns},
                                              {"name", subject.name},
                                              {"uid", subject.uid}});
  body.edit("source") = Json::object({{"component", "cluster-autoscaler"}});
  body.edit("type") = event.type == Type::Normal ? "Normal" : "Warning";
  body.edit("reason") = event.reason.view();
  body.edit("message") = event.message.view();
  body.edit("firstTimestamp") = format_time(event.first);
  co_return co_await client_.send(kube::Request::post(kube::kEvents.collection(ns), body).in_background());
}

}  // namespace plimsoll
