// One process's transport to the simulated API server and cloud, with the faults of a real network.
#pragma once

#include "test/sim/stage.h"

namespace plimsoll::sim {

class Network final : public net::Transport {
 public:
  struct Observer {
    std::function<void(const Call&)> on_send;
    std::function<void(const Call&)> on_applied;
    std::function<void(const Call&, const std::string& frame)> on_frame;  // Of a watch, once it is delivered.
  };

  Network(Stage& stage, Observer observer)
      : stage_(stage), observer_(std::make_shared<Observer>(std::move(observer))) {}

  Transfer start(net::Request request, std::shared_ptr<net::Receiver> receiver) override;

 private:
  struct Exchange;
  using Shared = std::shared_ptr<Exchange>;

  void start_watch(const Shared& exchange);
  void start_request(const Shared& exchange, bool repeatable);

  Stage& stage_;
  Timeline& timeline_ = stage_.timeline;
  const Weather& weather_ = stage_.weather;
  // A request on its way outlives the process that sent it.
  std::shared_ptr<Observer> observer_;
};

}  // namespace plimsoll::sim
