// How failures travel. Code branches on the kind; the message is for people and never holds a credential.
#pragma once

#include <fmt/core.h>

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace plimsoll {

enum class ErrorKind {
  Invalid,       // Bad input, or a request that the server will never accept.
  Unauthorized,  // The credentials are missing or refused.
  Forbidden,
  NotFound,
  Conflict,  // The object changed since it was read, or exists already.
  Expired,   // The resource version or page token is no longer served.
  Throttled,
  OverBudget,   // A disruption budget refuses an eviction.
  Unreachable,  // The request was not sent.
  Unknown,      // The request may or may not have taken effect.
  Busy,         // Nothing was done because it is not safe right now.
  Unsettled,    // The same, while another controller catches up, which as a rule takes seconds.
  Paused,       // Nothing was done because the operator says so.
};

struct Error {
  ErrorKind kind = ErrorKind::Invalid;
  std::string message;

  // Declining for safety's sake is no fault.
  bool is_refusal() const {
    return kind == ErrorKind::Busy || kind == ErrorKind::Unsettled || kind == ErrorKind::Paused;
  }
  // The same request may well work in a moment.
  bool is_passing() const {
    using enum ErrorKind;
    return kind == Unreachable || kind == Unknown || kind == Throttled || kind == Unsettled;
  }
};

template <typename T = void>
using Result = tl::expected<T, Error>;

using Failure = tl::unexpected<Error>;

template <typename... Args>
Failure fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{kind, fmt::format(format, std::forward<Args>(args)...)});
}

template <typename... Args>
Failure invalid(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorKind::Invalid, format, std::forward<Args>(args)...);
}

template <typename T>
Failure failure_of(const Result<T>& result) {
  return Failure(result.error());
}

// The same failure, with what was being attempted in front.
template <typename T>
Failure failure_of(const Result<T>& result, std::string_view context) {
  return fail(result.error().kind, "{}: {}", context, result.error().message);
}

template <typename T>
bool failed_with(const Result<T>& result, ErrorKind kind) {
  return !result && result.error().kind == kind;
}

}  // namespace plimsoll
