#include "kube/status.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll::kube {
namespace {

struct Status {
  int64_t code = 0;
  std::string message;
  std::vector<std::string> causes;
};

constexpr Field<Status> kStatus[] = {
    {"message", 3, [](Status& status, const Value& value) { status.message = value.text(); }},
    {"details", 5,
     [](Status& status, const Value& value) {
       value.for_field("causes", 4,
                       [&](const Value& cause) { status.causes.emplace_back(cause.text_of("reason", 1)); });
     }},
    {"code", 6, [](Status& status, const Value& value) { status.code = value.integer(); }},
};

ErrorKind kind_of(const Status& status) {
  const auto caused_by = [&](std::string_view cause) { return std::ranges::count(status.causes, cause) > 0; };
  if (caused_by("ResourceVersionTooLarge")) return ErrorKind::Expired;
  switch (status.code) {
    case 401:
      return ErrorKind::Unauthorized;
    case 403:
      return ErrorKind::Forbidden;
    case 404:
      return ErrorKind::NotFound;
    case 409:
      return ErrorKind::Conflict;
    case 410:
      return ErrorKind::Expired;
    case 429:
      return caused_by("DisruptionBudget") ? ErrorKind::OverBudget : ErrorKind::Throttled;
    default:
      // A server that failed or timed out may still have stored a write.
      return status.code >= 500 || status.code == 408 ? ErrorKind::Unknown : ErrorKind::Invalid;
  }
}

Error to_error(const Status& status) {
  if (status.message.empty()) return {kind_of(status), fmt::format("the server answered HTTP {}", status.code)};
  return {kind_of(status), fmt::format("{} (HTTP {})", shorten(status.message, 1000), status.code)};
}

}  // namespace

Error error_from_status(const Value& status) { return to_error(status.read(kStatus)); }

Error error_from_reply(int http_status, std::string_view body) {
  Status status = decode_safely([&] {
                    if (body.starts_with(kEnvelopeMagic)) return open_envelope(body).read(kStatus);
                    const Json json = Json::parse(body).value_or(Json());
                    return json["kind"].text() == "Status" ? Value(json).read(kStatus) : Status();
                  }).value_or(Status());
  status.code = http_status;
  return to_error(status);
}

}  // namespace plimsoll::kube
