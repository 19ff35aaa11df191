// A small plain-HTTP server on its own thread, so that probes are answered while the loop is busy.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "support/result.h"

namespace plimsoll::net {

struct Page {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// By path. Handlers run on the listener's thread.
using Routes = std::map<std::string, std::function<Page()>, std::less<>>;

class Listener {
 public:
  // The address is "host:port", "[host]:port" or ":port". Serves until destroyed.
  static Result<std::unique_ptr<Listener>> open(std::string_view address, Routes routes);

  virtual ~Listener() = default;
  virtual uint16_t port() const = 0;
};

}  // namespace plimsoll::net
