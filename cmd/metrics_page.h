// The handler of /metrics, for both modes that serve it.
#pragma once

#include <memory>
#include "controller/report/metrics.h"
#include "controller/report/scrape.h"
#include "net/listener.h"
#include "support/executor.h"

namespace plimsoll {

inline net::Handler metrics_page(const Metrics& metrics, std::shared_ptr<const kube::Traffic> traffic,
                                 const Executor& clock, Metrics::Served served = Metrics::Served::All) {
  return [&, served, traffic = std::move(traffic), started = clock.now()](const net::Query& /*query*/) {
    return net::Page{.body = metrics.render(served) + render_live_series(*traffic, started, clock.now()),
                     .content_type = Metrics::kContentType};
  };
}

}  // namespace plimsoll
