// A small plain-HTTP server on its own thread, so that probes are answered while the loop is busy.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/result.h"

namespace plimsoll::net {

struct Page {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

using Query = std::map<std::string, std::string, std::less<>>;
using Handler = std::function<Page(const Query&)>;
// By path. Handlers run on the listener's thread.
using Routes = std::map<std::string, Handler, std::less<>>;

enum class Audience {
  Programs,
  // Any web page can make its visitor's browser ask. So only GET and HEAD are answered, only under the listener's own
  // host, and a reply may load nothing from elsewhere.
  Browsers,
};

class Listener {
 public:
  // The address is "host:port", "[host]:port" or ":port". Serves until destroyed.
  static Result<std::unique_ptr<Listener>> open(std::string_view address, Routes routes,
                                                Audience audience = Audience::Programs);

  virtual ~Listener() = default;
  virtual uint16_t port() const = 0;
  virtual bool is_on_loopback() const = 0;
};

}  // namespace plimsoll::net
