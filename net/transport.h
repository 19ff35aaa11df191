// The HTTP client's interface. Production uses libcurl; the simulation tests answer from memory.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/result.h"
#include "support/time.h"

namespace plimsoll::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

// Certificates and keys are PEM text.
struct Tls {
  std::string authority;  // Empty means the system's roots.
  std::string certificate;
  std::string key;
  std::string server_name;  // Replaces the URL's host for SNI and for checking the certificate.
  bool insecure = false;
};

struct Request {
  enum class Protocol { Http1, Http2 };

  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;
  std::shared_ptr<const Tls> tls;
  std::string proxy;  // Empty means a direct connection.
  Duration timeout = 30s;
  // A reply that falls silent for this long is taken for a dead connection.
  Duration silence_limit = 90s;
  // The client may resend a request when a kept connection turns out dead. False forbids that.
  bool repeatable = true;
  Protocol protocol = Protocol::Http1;
};

struct ResponseHead {
  int status = 0;
  std::string content_type;
  std::optional<Duration> retry_after;
  Headers headers;  // With names in lower case.

  // Empty if it is absent.
  std::string header(std::string_view name) const {
    for (const auto& [key, value] : headers) {
      if (key == name) return value;
    }
    return {};
  }
};

// Receives one reply, on the transport's thread.
class Receiver {
 public:
  virtual ~Receiver() = default;
  virtual void on_head(const ResponseHead& head) = 0;
  // An error abandons the transfer, and comes back through on_end().
  virtual Result<> on_data(std::string_view bytes) = 0;
  // After the body. The name is in lower case.
  virtual void on_trailer(std::string_view /*name*/, std::string_view /*value*/) {}
  // Unreachable if the request never left, Unknown if it may have.
  virtual void on_end(Result<> outcome) = 0;
};

class Transport {
 public:
  // Dropping it abandons the transfer.
  using Transfer = std::shared_ptr<void>;

  virtual ~Transport() = default;
  // Never follows a redirect.
  [[nodiscard]] virtual Transfer start(Request request, std::shared_ptr<Receiver> receiver) = 0;
};

}  // namespace plimsoll::net
