// The series that are read at the moment of a scrape. A standby has them too.
#pragma once

#include <string>
#include "kube/traffic.h"

namespace plimsoll {

// The process's own, the API requests and the watches' ages, in Prometheus' text format.
std::string render_live_series(const kube::Traffic& traffic, Time started, Time now);

}  // namespace plimsoll
