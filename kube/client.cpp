#include "kube/client.h"

#include <algorithm>

#include "kube/status.h"
#include "support/text.h"

namespace plimsoll::kube {
namespace {

constexpr int kMaxRetries = 10;
constexpr int kMaxBrokenReads = 2;
constexpr size_t kMaxErrorBytes = 65536;

class WholeBody final : public BodyReader {
 public:
  void begin(std::string_view /*content_type*/) override { text_.clear(); }
  Result<> feed(std::string_view bytes) override {
    if (text_.size() + bytes.size() > Json::kMaxBytes) {
      return fail(ErrorKind::Unknown, "the reply is over the limit of {} bytes", Json::kMaxBytes);
    }
    text_ += bytes;
    return {};
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace

Request::Request(std::string method, std::string path, std::string body, std::string_view content_type)
    : http_{.method = std::move(method), .url = std::move(path), .body = std::move(body)},
      is_read_(http_.method == "GET") {
  if (!content_type.empty()) http_.headers.emplace_back("Content-Type", content_type);
}

Request Request::get(std::string path) { return {"GET", std::move(path), "", ""}; }
Request Request::post(std::string path, const Json& object) {
  return {"POST", std::move(path), object.dump(), "application/json"};
}
Request Request::put(std::string path, const Json& object) {
  return {"PUT", std::move(path), object.dump(), "application/json"};
}
Request Request::merge_patch(std::string path, const Json& patch) {
  return {"PATCH", std::move(path), patch.dump(), "application/merge-patch+json"};
}

Request&& Request::preferring_protobuf() && {
  accept_ = fmt::format("{},application/json", kProtobufType);
  return std::move(*this);
}
Request&& Request::lasting(Duration timeout) && {
  http_.timeout = timeout;
  return std::move(*this);
}
Request&& Request::as_watch(Duration timeout) && {
  lane_ = Lane::Watch;
  return std::move(*this).lasting(timeout);
}
Request&& Request::in_background() && {
  lane_ = Lane::Background;
  return std::move(*this);
}
Request&& Request::at_most_once() && {
  http_.repeatable = false;
  return std::move(*this);
}

Request&& Request::dry_run(bool is_trial) && {
  if (is_trial) http_.url += "?dryRun=All";
  return std::move(*this);
}

Request&& Request::only_while(std::function<Result<>()> allowed) && {
  allowed_ = std::move(allowed);
  return std::move(*this);
}

Request&& Request::as_review() && {
  is_read_ = true;
  return std::move(*this);
}

// Passes a successful body to its reader, and makes an error of any other.
class Client::Receiver final : public net::Receiver {
 public:
  Receiver(std::shared_ptr<BodyReader> reader, std::function<void(Outcome)> finish, bool is_read)
      : reader_(std::move(reader)), finish_(std::move(finish)), is_read_(is_read) {}

  void on_head(const net::ResponseHead& head) override {
    head_ = head;
    if (succeeded()) reader_->begin(head.content_type);
  }

  Result<> on_data(std::string_view bytes) override {
    if (succeeded()) return reader_->feed(bytes);
    error_body_ += bytes.substr(0, kMaxErrorBytes - error_body_.size());
    return {};
  }

  void on_end(Result<> outcome) override {
    if (!outcome || succeeded()) {
      finish_({.result = std::move(outcome), .status = head_.status, .date = head_.header("date")});
      return;
    }
    const Error error = error_from_reply(head_.status, error_body_);
    // After a 5xx a write may have been stored, and a resend would hide that behind a conflict.
    const bool may_retry = error.kind == ErrorKind::Throttled || (error.kind == ErrorKind::Unknown && is_read_);
    finish_({Failure(error), may_retry ? head_.retry_after : std::nullopt, head_.status, head_.header("date")});
  }

 private:
  bool succeeded() const { return head_.status / 100 == 2; }

  std::shared_ptr<BodyReader> reader_;
  std::function<void(Outcome)> finish_;
  bool is_read_;
  net::ResponseHead head_;
  std::string error_body_;
};

Client::Client(Access access, RateLimit limit, Wiring wiring)
    : server_(access.server),
      description_(fmt::format("the cluster at {}{}", access.server,
                               access.context.empty() ? "" : fmt::format(" (context {})", quote(access.context)))),
      limit_(limit),
      wiring_(std::move(wiring)),
      credentials_(std::move(access), wiring_.executor) {}

Task<Result<Json>> Client::send(Request request) {
  const auto body = std::make_shared<WholeBody>();
  for (int retries = 0;; ++retries) {
    Outcome outcome = co_await attempt(request, wiring_.requests, body);
    if (outcome.result) break;
    if (request.is_read_ && failed_with(outcome.result, ErrorKind::Unknown) && retries < kMaxBrokenReads) {
      outcome.retry_after = outcome.retry_after.value_or(1s);
    }
    if (!outcome.retry_after || retries == kMaxRetries) co_return failure_of(outcome.result);
    co_await sleep_for(executor(), *outcome.retry_after);
  }
  Result<Json> reply = Json::parse(body->text());
  if (!reply) co_return fail(ErrorKind::Unknown, "unreadable reply: {}", reply.error().message);
  co_return reply;
}

Task<Result<>> Client::stream(Request request, std::shared_ptr<BodyReader> reader) {
  for (int retries = 0;; ++retries) {
    const Outcome outcome = co_await attempt(request, wiring_.streams, reader);
    if (!outcome.retry_after || retries == kMaxRetries || request.lane_ == Request::Lane::Watch)
      co_return outcome.result;
    co_await sleep_for(executor(), *outcome.retry_after);
  }
}

Task<Result<>> Client::probe(Request request) {
  net::Request unsent;
  const Result<> signed_in = co_await credentials_.sign(unsent);
  if (!signed_in) co_return failure_of(signed_in, "cannot sign in to " + description_);
  const Result<Json> reply = co_await send(std::move(request));
  if (reply) co_return Result<>();
  const Error& error = reply.error();
  if (error.kind == ErrorKind::Unauthorized) {
    // The reply's own text is left out, since a proxy may repeat the token in it.
    const Time expiry = credentials_.token_expiry().value_or(kNever);
    co_return fail(error.kind,
                   "{} refuses the credentials (HTTP 401){}; sign in again, or renew them in the kubeconfig",
                   description_, expiry <= server_time() ? ": the token expired at " + format_time(expiry) : "");
  }
  if (error.kind == ErrorKind::Unreachable) {
    co_return fail(error.kind, "cannot reach {}: {}; check the network, and the cluster's entry in the kubeconfig",
                   description_, error.message);
  }
  co_return fail(error.kind, "cannot read {}: {}{}", description_, error.message,
                 error.kind == ErrorKind::Forbidden ? "; deploy/read-only has a role that is enough" : "");
}

Task<Client::Outcome> Client::attempt(const Request& request, net::Transport& transport,
                                      std::shared_ptr<BodyReader> reader) {
  const Time slot = reserve_slot(request.lane_);
  if (slot > executor().now()) co_await sleep_until(executor(), slot);

  net::Request http = request.http_;
  http.url.insert(0, server_);
  http.headers.emplace_back("Accept", request.accept_);
  http.headers.emplace_back("User-Agent", "plimsoll");
  Outcome outcome;
  outcome.result = co_await credentials_.sign(http);
  if (!request.is_read_ && !may_write()) {
    outcome.result = fail(ErrorKind::Busy, "not written, because this replica may no longer hold the Lease");
  }
  if (outcome.result && request.allowed_) outcome.result = request.allowed_();
  if (!outcome.result) co_return outcome;

  Delivery<Outcome> delivery(executor());
  const Time sent = executor().now();
  const net::Transport::Transfer transfer = transport.start(
      std::move(http), std::make_shared<Receiver>(std::move(reader), delivery.sender(), request.is_read_));
  outcome = co_await delivery.wait();
  clock_.note_reply(outcome.date, sent, executor().now());
  traffic().count(request.http_.method, outcome.status);
  if (failed_with(outcome.result, ErrorKind::Unauthorized)) credentials_.distrust();
  co_return outcome;
}

// A token bucket, kept as the time at which it would be full again.
Time Client::reserve_slot(Request::Lane lane) {
  const Time now = executor().now();
  if (lane == Request::Lane::Watch || limit_.per_second < 0.001) return now;
  const auto cost = std::chrono::duration_cast<Duration>(std::chrono::duration<double>(1 / limit_.per_second));
  Time& paid_until = lane == Request::Lane::Background ? background_paid_until_ : normal_paid_until_;
  paid_until = std::max(paid_until, now) + cost;
  return paid_until - cost * limit_.burst;
}

}  // namespace plimsoll::kube
