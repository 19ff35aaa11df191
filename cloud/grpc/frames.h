// A unary gRPC call's form on HTTP/2: one message behind a five-byte prefix, and a status in the trailers.
#pragma once

#include "net/fetch.h"

namespace plimsoll::grpc {

constexpr size_t kPrefixBytes = 5;
constexpr size_t kLargestMessage = size_t{4} << 20U;  // As in gRPC's own libraries.

// Only those that are told apart.
enum class Code { None = -1, Ok = 0, Unknown = 2, Unimplemented = 12 };

struct Status {
  Code code = Code::None;  // None if the server gave no status.
  std::string message;
  bool was_sent = true;

  // Unreachable if the request never left, Invalid if the server refused it, and otherwise Unknown.
  Error error() const;
};

template <typename T = void>
using Answer = tl::expected<T, Status>;

std::string_view name_of(Code code);

std::string frame(std::string_view message);
// Anything but one whole message with the status OK is a failure.
Answer<std::string_view> unframe(const net::Response& response);

}  // namespace plimsoll::grpc
