// Tells when a pause begins and ends, and keeps the gauges of pauses and schedules.
#pragma once

#include "controller/history/journal.h"
#include "controller/report/events.h"
#include "controller/report/metrics.h"

namespace plimsoll {

class PauseReport {
 public:
  PauseReport(Events& events, Metrics& metrics, Journal& journal)
      : events_(events), metrics_(metrics), journal_(journal) {}

  void follow(const Plan& plan);

 private:
  void tell(HistoryKind kind, const char* reason, const GroupId& group, const std::string& message);
  void publish(const Plan& plan);

  Events& events_;
  Metrics& metrics_;
  Journal& journal_;
  std::vector<Pause> in_force_;
  std::set<std::string> warnings_;  // Those that the last plan called for.
};

}  // namespace plimsoll
