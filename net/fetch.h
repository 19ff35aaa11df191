// One request whose reply is small enough to hold whole.
#pragma once

#include "net/transport.h"
#include "support/json.h"
#include "support/waiting.h"

namespace plimsoll::net {

struct Response {
  ResponseHead head;  // With the trailers.
  std::string body;

  bool ok() const { return head.status / 100 == 2; }
};

// Fails only if no whole reply came; any HTTP status is a reply.
Task<Result<Response>> fetch(Executor& executor, Transport& transport, Request request,
                             size_t most_bytes = Json::kMaxBytes);

}  // namespace plimsoll::net
