// A dry run's findings: how its decisions compare with those of the autoscaler in charge. They are kept only in memory.
#pragma once

#include <array>
#include <deque>

#include "controller/compare/growth_pairing.h"
#include "controller/compare/removal_pairing.h"
#include "controller/report/metrics.h"
#include "support/json.h"
#include "support/shared_text.h"

namespace plimsoll {

constexpr std::string_view kComparisonPath = "/compare";
constexpr int kComparisonVersion = 1;

class Comparison {
 public:
  // The findings are published as JSON, whenever they change.
  Comparison(Metrics& metrics, SharedText& findings) : metrics_(metrics), findings_(findings) {}

  // Returns when it wants another pass.
  Time follow(const Cluster& cluster, std::span<const Group> groups, const Plan& plan);

 private:
  struct Totals {
    std::array<int64_t, 4> outcomes{};
    int64_t plimsoll_sooner = 0;
    int64_t incumbent_sooner = 0;
    std::deque<Duration> leads;  // The latest, of Plimsoll over the incumbent.
    double cost_difference = 0;

    Json to_json() const;
  };

  void count(const Pairing& pairing);
  void publish(const Json& open);

  Metrics& metrics_;
  SharedText& findings_;
  GrowthPairing growth_;
  RemovalPairing removals_;
  Time since_;
  bool has_estimates_ = false;
  std::array<Totals, 2> totals_;  // By direction.
  std::deque<Json> agreements_;
  std::deque<Json> disagreements_;
  std::string published_open_;
};

}  // namespace plimsoll
