#include "cloud/oci/api.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr int kAttempts = 8;
constexpr Duration kRetryDeadline = 1min;

struct Verdict {
  Error error;
  bool worth_retrying = false;
};

Verdict judge(const Result<net::Response>& reply) {
  using enum ErrorKind;
  if (!reply) return {reply.error(), reply.error().kind == Unreachable || reply.error().kind == Unknown};
  const int status = reply->head.status;
  const Json body = Json::parse(reply->body).value_or(Json());
  const auto verdict = [&](ErrorKind kind, bool worth_retrying = false) {
    return Verdict{{kind, fmt::format("{} {} (HTTP {}, opc-request-id {})", shorten(body["code"].text(), 100),
                                      shorten(body["message"].text(), 500), status,
                                      shorten(reply->head.header("opc-request-id"), 100))},
                   worth_retrying};
  };
  if (status == 401) return verdict(Unauthorized);
  if (status == 404) return verdict(NotFound);
  if (status == 409) return verdict(Busy, body["code"].text() == "IncorrectState");
  if (status == 412) return verdict(Conflict);
  if (status == 429) return verdict(Throttled, true);
  return status >= 500 && status != 501 ? verdict(Unknown, true) : verdict(Invalid);
}

}  // namespace

Task<Result<Answer>> Api::send(Call call) {
  Executor& executor = endpoints_.executor();
  const Time give_up = executor.now() + kRetryDeadline;
  // One for the operation, unchanged across its retries.
  const std::string retry_token = call.takes_retry_token ? random_token() : "";
  bool renewed = false;
  bool in_doubt = false;
  for (int attempts = 1;; ++attempts) {
    const Result<net::Response> reply = co_await attempt(call, retry_token);
    if (reply && reply->ok()) {
      co_return Answer{Json::parse(reply->body).value_or(Json()), reply->head.header("etag"),
                       reply->head.header("opc-next-page"), reply->body.size()};
    }
    Verdict verdict = judge(reply);
    if (reply && verdict.error.kind == ErrorKind::Unauthorized && !std::exchange(renewed, true)) continue;
    in_doubt = in_doubt || (verdict.error.kind == ErrorKind::Unknown && call.method != "GET");
    const Duration pause = std::min<Duration>(1s * (1 << (attempts - 1)), 30s) +
                           std::chrono::duration_cast<Duration>(1s * executor.random());
    const bool is_held_back =
        call.resend == Call::Resend::Never || (call.resend == Call::Resend::WhenInDoubt && !in_doubt);
    if (is_held_back && verdict.worth_retrying) verdict.error.kind = ErrorKind::Unsettled;
    const Failure failure = fail(in_doubt ? ErrorKind::Unknown : verdict.error.kind, "{} {}: {}", call.method,
                                 cut(call.path, '?').before, verdict.error.message);
    if (!verdict.worth_retrying || is_held_back || attempts >= kAttempts || executor.now() + pause > give_up)
      co_return failure;
    co_await sleep_for(executor, pause);
    if (!call.may_resend) continue;
    const Result<> allowed = co_await call.may_resend();
    // If the node has gone, the first try has worked, and the answer to the next will say so.
    if (!allowed && !failed_with(allowed, ErrorKind::NotFound)) co_return failure;
  }
}

Task<Result<net::Response>> Api::attempt(const Call& call, const std::string& retry_token) {
  const Result<Signer> signer = co_await identity_.signer();
  if (!signer) co_return failure_of(signer);
  if (call.method != "GET" && may_write && !may_write())
    co_return fail(ErrorKind::Busy, "not sent, because this replica may no longer hold the Lease");
  net::Request request =
      endpoints_.request(call.service, call.method, call.path, call.body.is_null() ? "" : call.body.dump());
  request.repeatable = call.method == "GET";
  if (!call.etag.empty()) request.headers.emplace_back("if-match", call.etag);
  if (!retry_token.empty()) request.headers.emplace_back("opc-retry-token", retry_token);
  const Result<> is_signed = signer->sign(request, endpoints_.server_time());
  if (!is_signed) co_return failure_of(is_signed);
  Result<net::Response> reply = co_await endpoints_.fetch(std::move(request));
  if (reply && reply->head.status == 401) identity_.distrust(*signer);
  co_return reply;
}

Task<Result<Json::Array>> Api::list(Service service, std::string path) {
  constexpr int kMaxPages = 1000;
  constexpr size_t kMaxBytes = size_t{64} << 20U;
  size_t bytes = 0;
  Json::Array items;
  std::string page;
  for (int count = 0; count < kMaxPages; ++count) {
    const Result<Answer> answer = co_await get(service, path + page);
    if (!answer) co_return failure_of(answer);
    // Anything else taken for an empty list would make every instance look gone.
    if (!answer->body.is_array()) co_return invalid("GET {}: the reply is not a list", cut(path, '?').before);
    bytes += answer->bytes;
    if (bytes > kMaxBytes)
      co_return invalid("GET {}: the list is over the limit of {} bytes", cut(path, '?').before, kMaxBytes);
    items.insert(items.end(), answer->body.items().begin(), answer->body.items().end());
    if (answer->next_page.empty()) co_return items;
    page = "&page=" + url_escape(answer->next_page);
  }
  co_return invalid("GET {}: the list has more than {} pages", cut(path, '?').before, kMaxPages);
}

}  // namespace plimsoll::oci
