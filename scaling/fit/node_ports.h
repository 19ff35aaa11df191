// Two pods on a node may not listen on the same host port.
#pragma once

#include "scaling/fit/rejection.h"

namespace plimsoll {

const HostPort* first_taken_port(const PodShape& shape, const Host& host);
Verdict check_ports(const PodShape& shape, const Host& host);

}  // namespace plimsoll
