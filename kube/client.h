// Sends requests to one API server, with its credentials, a rate limit and the retries that are safe.
//
// A write is resent only when the server has said that it was not applied. Any other doubt comes back as
// ErrorKind::Unknown, and the caller must read before it writes again.
#pragma once

#include <functional>
#include <memory>

#include "kube/credentials.h"
#include "kube/traffic.h"
#include "net/server_clock.h"
#include "support/json.h"

namespace plimsoll::kube {

// For a write that the server has accepted, and whose reply shows something else.
constexpr std::string_view kWebhookAdvice = "look for a mutating webhook or policy";
inline Failure undone_by_webhook() {
  return invalid("the server did not store the change; {} that undoes it", kWebhookAdvice);
}

struct RateLimit {
  double per_second = 50;  // Below 0.001 means no limit.
  int burst = 100;
};

// Takes the body of a successful reply as it arrives, on the transport's thread.
class BodyReader {
 public:
  virtual ~BodyReader() = default;
  virtual void begin(std::string_view content_type) = 0;
  virtual Result<> feed(std::string_view bytes) = 0;
};

class Request {
 public:
  static Request get(std::string path);
  static Request post(std::string path, const Json& object);
  static Request put(std::string path, const Json& object);
  static Request merge_patch(std::string path, const Json& patch);

  Request&& preferring_protobuf() &&;
  Request&& lasting(Duration timeout) &&;
  // A watch is exempt from the rate limit and is never retried here.
  Request&& as_watch(Duration timeout) &&;
  // Counts against a rate limit of its own, so that it never delays a resize.
  Request&& in_background() &&;
  // Never resent by the HTTP library, whose silent second try would hide that the first had worked.
  Request&& at_most_once() &&;
  // With `is_trial` the server runs every check, admission included, and stores nothing. The path must have no query.
  Request&& dry_run(bool is_trial) &&;
  // Asked just before it leaves, and before each resend. A failure is then the outcome.
  Request&& only_while(std::function<Result<>()> allowed) &&;
  // A POST that only asks a question, and so counts as a read.
  Request&& as_review() &&;

 private:
  friend class Client;
  enum class Lane { Normal, Background, Watch };

  Request(std::string method, std::string path, std::string body, std::string_view content_type);

  net::Request http_;
  std::string accept_ = "application/json";
  Lane lane_ = Lane::Normal;
  bool is_read_;
  std::function<Result<>()> allowed_;
};

class Client {
 public:
  // Readers may block `streams` to slow a download, so ordinary requests go by another transport.
  struct Wiring {
    Executor& executor;
    net::Transport& requests;
    net::Transport& streams;
    std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>();
  };

  Client(Access access, RateLimit limit, Wiring wiring);

  Executor& executor() const { return wiring_.executor; }

  Traffic& traffic() const { return *wiring_.traffic; }
  // The server stamps objects by its own clock, which may be far from this host's.
  Duration clock_lead() const { return clock_.lead(); }
  Time server_time() const { return executor().now() + clock_lead(); }

  Task<Result<Json>> send(Request request);
  Task<Result<>> stream(Request request, std::shared_ptr<BodyReader> reader);

  // One read that shows whether the server answers and takes the credentials. Its error tells a person what to mend.
  Task<Result<>> probe(Request request);
  // The server and the context, as in "the cluster at https://10.0.0.1 (context "prod")".
  const std::string& description() const { return description_; }
  // Every watch meets refused credentials at once. True for the first to ask, until a request is let in again.
  bool is_first_to_be_refused() { return !std::exchange(refusal_told_, true); }
  void note_accepted() { refusal_told_ = false; }

  // Asked just before each write leaves. A refusal comes back as ErrorKind::Busy.
  void guard_writes(std::function<bool()> allowed) { writes_allowed_ = std::move(allowed); }

  bool may_write() const { return !writes_allowed_ || writes_allowed_(); }

 private:
  struct Outcome {
    Result<> result;
    std::optional<Duration> retry_after;
    int status = 0;
    std::string date;
  };
  class Receiver;

  Task<Outcome> attempt(const Request& request, net::Transport& transport, std::shared_ptr<BodyReader> reader);
  Time reserve_slot(Request::Lane lane);

  std::string server_;
  std::string description_;
  bool refusal_told_ = false;
  RateLimit limit_;
  Wiring wiring_;
  Credentials credentials_;
  net::ServerClock clock_;
  std::function<bool()> writes_allowed_;
  Time normal_paid_until_;
  Time background_paid_until_;
};

}  // namespace plimsoll::kube
