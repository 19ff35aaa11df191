#include "cloud/grpc/frames.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll::grpc {
namespace {

struct CodeFacts {
  std::string_view name;
  bool is_refusal;  // Otherwise the call may have had its effect.
};

constexpr std::array<CodeFacts, 17> kCodes{{{"OK", false},
                                            {"Canceled", false},
                                            {"Unknown", false},
                                            {"InvalidArgument", true},
                                            {"DeadlineExceeded", false},
                                            {"NotFound", true},
                                            {"AlreadyExists", true},
                                            {"PermissionDenied", true},
                                            {"ResourceExhausted", true},
                                            {"FailedPrecondition", true},
                                            {"Aborted", true},
                                            {"OutOfRange", true},
                                            {"Unimplemented", true},
                                            {"Internal", false},
                                            {"Unavailable", false},
                                            {"DataLoss", false},
                                            {"Unauthenticated", true}}};

CodeFacts facts_of(Code code) {
  const auto index = static_cast<size_t>(code);
  return index < kCodes.size() ? kCodes.at(index) : CodeFacts{"None", false};
}

tl::unexpected<Status> malformed(std::string what) { return tl::unexpected(Status{Code::None, std::move(what)}); }

std::string readable(std::string_view escaped) {
  const std::string text = url_unescape(escaped);
  return shorten(is_utf8(text) ? escape_controls(text) : url_escape(text), 500);
}

}  // namespace

Error Status::error() const {
  if (!was_sent) return {ErrorKind::Unreachable, message};
  return {facts_of(code).is_refusal ? ErrorKind::Invalid : ErrorKind::Unknown,
          code == Code::None ? message : fmt::format("{} (gRPC status {})", message, name_of(code))};
}

std::string_view name_of(Code code) { return facts_of(code).name; }

std::string frame(std::string_view message) {
  std::string framed(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) framed += static_cast<char>(message.size() >> shift);
  return framed.append(message);
}

Answer<std::string_view> unframe(const net::Response& response) {
  const std::optional<int> number = parse_size(response.head.header("grpc-status"));
  if (response.head.status != 200 || !number || *number >= std::ssize(kCodes))
    return malformed(fmt::format("the reply is not gRPC's: HTTP {}, and no known status", response.head.status));
  if (const auto code = static_cast<Code>(*number); code != Code::Ok)
    return tl::unexpected(Status{code, readable(response.head.header("grpc-message"))});
  const std::string_view body = response.body;
  if (body.size() < kPrefixBytes) return malformed("the reply has no message");
  if (body.front() != '\0') return malformed("the reply is compressed, which was not offered");
  size_t length = 0;
  for (const char byte : body.substr(1, kPrefixBytes - 1)) length = (length << 8U) + static_cast<unsigned char>(byte);
  if (length != body.size() - kPrefixBytes)
    return malformed(fmt::format("the reply announces {} bytes, and has {}", length, body.size() - kPrefixBytes));
  return body.substr(kPrefixBytes);
}

}  // namespace plimsoll::grpc
