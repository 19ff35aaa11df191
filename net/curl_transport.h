#pragma once

#include <memory>

#include "net/transport.h"

namespace plimsoll::net {

// A transport with its own thread and connections. A receiver that blocks holds up only this transport.
std::unique_ptr<Transport> make_curl_transport();

}  // namespace plimsoll::net
