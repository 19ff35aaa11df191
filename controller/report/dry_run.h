// Tells what a plan would do, in place of doing it. Each intention is logged once, for as long as it lasts.
#pragma once

#include <set>

#include "controller/batch/paced_writer.h"
#include "controller/report/metrics.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

class DryRun {
 public:
  explicit DryRun(Metrics& metrics) : metrics_(metrics) {}

  void report(const Plan& plan, std::span<const WantedWrite> writes);

 private:
  // What one half of a plan would do. The second half lasts through the passes that do not judge nodes.
  struct Intentions {
    std::set<std::string> lines;
    std::map<GroupId, int> added;
    std::map<GroupId, int> removed;

    explicit Intentions(std::span<const Resize> resizes = {});
    void remove(const GroupId& group, int machines, std::string line);
    void replace_by(Intentions now);
  };

  Metrics& metrics_;
  Intentions growing_;
  Intentions shrinking_;
};

}  // namespace plimsoll
