// Keeps the values of the series. Any thread may render while the loop writes.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>
#include "controller/report/series.h"

namespace plimsoll {

class Metrics {
 public:
  using Tags = std::map<std::string, std::string>;
  // Beside a real Cluster Autoscaler, series under its names would satisfy its alerts and add to its sums.
  enum class Served { All, WithoutUpstreams };

  static constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void add(const Counter& counter, const Tags& tags = {}, double amount = 1);
  void set(const Gauge& gauge, double value, const Tags& tags = {});
  // One value for each value of a tag. Those that it had before and lacks now become zero, so that none goes stale.
  void set_each(const Gauge& gauge, const std::string& tag, const std::map<std::string, int>& values);
  // Any sample that is not among these is dropped.
  void replace(const Gauge& gauge, const std::map<Tags, double>& samples);
  void forget(const Gauge& gauge, const Tags& tags);
  void observe(const Histogram& histogram, double value, const Tags& tags = {});
  void observe(const Summary& summary, double value, const Tags& tags);

  // In Prometheus' text format.
  std::string render(Served served = Served::All) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace plimsoll
