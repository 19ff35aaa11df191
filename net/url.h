// HTTP addresses, and the proxy that the environment chooses for one.
#pragma once

#include <string>
#include <string_view>

#include "support/file.h"
#include "support/result.h"

namespace plimsoll::net {

struct Url {
  std::string scheme;
  std::string host;  // An IPv6 address has no brackets here.
  std::string port;
  std::string path;  // With the query, if any.

  // Accepts http and https. An error does not repeat a password in the text.
  static Result<Url> parse(std::string_view text);

  std::string authority() const;
  std::string str() const;
};

// "::1" for "[::1]".
std::string without_brackets(std::string_view host);

// Applies HTTPS_PROXY, HTTP_PROXY and NO_PROXY as Go programs do. Empty means a direct connection.
std::string proxy_for(const Url& url, const Environment& environment);

}  // namespace plimsoll::net
