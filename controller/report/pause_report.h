// Tells when a pause begins and ends, and keeps the gauges of pauses and schedules.
#pragma once

#include "controller/report/events.h"
#include "controller/report/metrics.h"

namespace plimsoll {

class PauseReport {
 public:
  PauseReport(Events& events, Metrics& metrics) : events_(events), metrics_(metrics) {}

  void follow(const Plan& plan);

 private:
  void tell(Events::Type type, const char* reason, const std::string& message);
  void publish(const Plan& plan);

  Events& events_;
  Metrics& metrics_;
  std::vector<Pause> in_force_;
  std::set<std::string> warnings_;  // Those that the last plan called for.
};

}  // namespace plimsoll
