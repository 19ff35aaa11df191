// Turns the API server's refusals into errors.
#pragma once

#include "kube/message.h"

namespace plimsoll::kube {

// From a Status object, as a watch carries in an ERROR event.
Error error_from_status(const Value& status);

// From a reply that is not 2xx. A proxy may send any body, so the HTTP status is the fallback.
Error error_from_reply(int http_status, std::string_view body);

}  // namespace plimsoll::kube
