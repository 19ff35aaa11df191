// One process's transport to the simulated API server, with the faults of a real network.
#pragma once

#include "test/sim/api_server.h"

namespace plimsoll::sim {

// Shared by all processes.
struct Weather {
  // The longest that a cache can be stale without its informer knowing.
  static constexpr Duration kLongestLag = 20s;

  double fault_rate = 0;  // For each request. Writes of the target get several times as many.
};

class Network final : public net::Transport {
 public:
  struct Observer {
    std::function<void(const Call&)> on_send;
    std::function<void(const Call&)> on_applied;
  };

  Network(Timeline& timeline, ApiServer& server, const Weather& weather, Observer observer)
      : timeline_(timeline),
        server_(server),
        weather_(weather),
        observer_(std::make_shared<Observer>(std::move(observer))) {}

  Transfer start(net::Request request, std::shared_ptr<net::Receiver> receiver) override;

 private:
  struct Exchange;
  using Shared = std::shared_ptr<Exchange>;

  void start_watch(const Shared& exchange);
  void start_request(const Shared& exchange, bool repeatable);

  Timeline& timeline_;
  ApiServer& server_;
  const Weather& weather_;
  // A request on its way outlives the process that sent it.
  std::shared_ptr<Observer> observer_;
};

}  // namespace plimsoll::sim
