#include "test/sim/network.h"

#include <array>
#include <ctime>

#include "support/text.h"

namespace plimsoll::sim {
namespace {

enum class Fault {
  None,
  NotSent,
  ReplyLost,
  ArrivesLate,
  ReplyLate,
  Repeated,
  Conflict,
  ServerError,
  Throttled,
  Count
};

std::string http_date(Time time) {
  const std::time_t seconds = unix_seconds(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&seconds, &parts))};
}

Reply answer(Stage& stage, const Call& call, Fault fault) {
  using enum Fault;
  const auto refuse = [&](int status, const char* code) {
    return call.is_for_cloud() ? cloud_refusal(status, code) : refusal(status);
  };
  if (fault == Conflict) return refuse(409, "IncorrectState");
  if (fault == Throttled) return refuse(429, "TooManyRequests");
  const auto serve = [&] { return call.is_for_cloud() ? stage.cloud(call) : stage.server.handle(call); };
  if (fault == Repeated) serve();
  Reply reply = serve();
  return fault == ServerError ? refuse(500, "InternalServerError") : std::move(reply);
}

}  // namespace

struct Network::Exchange {
  Call call;
  std::shared_ptr<net::Receiver> receiver;  // Null once it has ended or been abandoned.
  Time stalled_until;

  void begin(int status, net::Headers headers, Time dated) const {
    if (!receiver) return;
    headers.emplace_back("date", http_date(dated));
    receiver->on_head({.status = status,
                       .content_type = "application/json",
                       .retry_after = status == 429 ? std::optional<Duration>(1s) : std::nullopt,
                       .headers = std::move(headers)});
  }
  // In two pieces, since chunks have nothing to do with frames.
  void deliver(std::string_view bytes, double split_at) {
    const auto middle = static_cast<size_t>(split_at * static_cast<double>(bytes.size()));
    for (const std::string_view piece : {bytes.substr(0, middle), bytes.substr(middle)}) {
      if (const Result<> taken = receiver ? receiver->on_data(piece) : Result<>(); !taken) end(taken);
    }
  }
  void end(Result<> outcome) {
    if (const auto last = std::exchange(receiver, nullptr)) last->on_end(std::move(outcome));
  }
};

net::Transport::Transfer Network::start(net::Request request, std::shared_ptr<net::Receiver> receiver) {
  const auto exchange = std::make_shared<Exchange>(Exchange{Call(request, timeline_.now()), std::move(receiver)});
  observer_->on_send(exchange->call);
  if (exchange->call.parameter("watch") == "true") {
    start_watch(exchange);
  } else {
    start_request(exchange, request.repeatable);
  }
  return {nullptr, [exchange](void* /*nothing*/) { exchange->receiver = nullptr; }};
}

void Network::start_watch(const Shared& exchange) {
  if (timeline_.chance(weather_.fault_rate)) {
    timeline_.after(1ms, [exchange] { exchange->end(fail(ErrorKind::Unreachable, "connection refused")); });
    return;
  }
  exchange->begin(200, {}, timeline_.now());
  stage_.server.watch(exchange->call, [exchange, observer = observer_, &timeline = timeline_,
                                       &weather = weather_](const std::string& frame) {
    if (!exchange->receiver) return false;
    if (timeline.now() > exchange->stalled_until && timeline.chance(weather.fault_rate)) {
      exchange->stalled_until = timeline.now() + timeline.up_to(Weather::kLongestLag);
    }
    const bool breaks = timeline.chance(weather.fault_rate / 8);
    timeline.at(std::max(timeline.now() + 2ms, exchange->stalled_until),
                [exchange, observer, frame, breaks, split_at = timeline.fraction()] {
                  if (breaks) exchange->end(fail(ErrorKind::Unknown, "connection reset"));
                  exchange->deliver(frame, split_at);
                  if (exchange->receiver) observer->on_frame(exchange->call, frame);
                });
    return true;
  });
  const std::chrono::seconds lifetime(parse_integer(exchange->call.parameter("timeoutSeconds")).value_or(300));
  timeline_.after(lifetime, [exchange] { exchange->end({}); });
}

void Network::start_request(const Shared& exchange, bool repeatable) {
  using enum Fault;
  const Call& call = exchange->call;
  const bool resizes = call.subresource == "scale" || (call.is_for_cloud() && call.is_write());
  const bool faulty = timeline_.chance(weather_.fault_rate * (resizes ? 6 : 1));
  Fault fault = faulty ? static_cast<Fault>(timeline_.between(1, static_cast<int>(Count) - 1)) : None;
  if ((fault == Repeated && !repeatable) || (fault == Conflict && call.method == "GET")) fault = ReplyLost;

  if (fault == NotSent || fault == ReplyLost || fault == ArrivesLate) {
    const ErrorKind kind = fault == NotSent ? ErrorKind::Unreachable : ErrorKind::Unknown;
    timeline_.after(20ms + timeline_.up_to(2s),
                    [exchange, kind] { exchange->end(fail(kind, "the connection broke")); });
    if (fault == NotSent) return;
  }
  const Duration there = 1ms + timeline_.up_to(fault == ArrivesLate ? Duration(55s) : 10ms);
  const Duration back = 1ms + timeline_.up_to(fault == ReplyLate ? Duration(4s) : 10ms);
  timeline_.after(there, [exchange, fault, back, observer = observer_, &stage = stage_] {
    Reply reply = answer(stage, exchange->call, fault);
    if (exchange->call.is_write() && fault != Conflict && fault != Throttled) observer->on_applied(exchange->call);
    if (fault == ReplyLost || fault == ArrivesLate) return;
    Timeline& timeline = stage.timeline;
    timeline.after(back, [exchange, reply = std::move(reply), dated = timeline.now(), split_at = timeline.fraction()] {
      exchange->begin(reply.status, reply.headers, dated);
      exchange->deliver(reply.body, split_at);
      exchange->end({});
    });
  });
}

}  // namespace plimsoll::sim
