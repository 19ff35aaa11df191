// The production executor: a thread's event loop on the real clock.
#pragma once

#include <memory>

#include "support/executor.h"

namespace plimsoll::net {

class EventLoop : public Executor {
 public:
  static std::unique_ptr<EventLoop> make();

  // Runs jobs on the calling thread until stop().
  virtual void run() = 0;
  // Any thread may stop the loop. That also releases threads that wait in hand_over().
  virtual void stop() = 0;
  // Lets run() work again after a stop.
  virtual void restart() = 0;
  // Runs the job on the first SIGTERM, SIGINT or SIGQUIT.
  virtual void on_termination(Job job) = 0;
};

}  // namespace plimsoll::net
