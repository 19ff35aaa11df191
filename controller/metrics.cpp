#include "controller/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <set>

namespace plimsoll {

struct Metrics::State {
  // The registry hands back the family that already has the name.
  template <typename Builder>
  auto& family(Builder builder, const Series& series) {
    return builder.Name(series.name).Help(series.help).Register(registry);
  }

  prometheus::Registry registry;
  std::map<std::string, std::set<std::string>> tag_values;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}
Metrics::~Metrics() = default;

void Metrics::add(const Counter& counter, const Tags& tags, double amount) {
  state_->family(prometheus::BuildCounter(), counter).Add(tags).Increment(amount);
}

void Metrics::set(const Gauge& gauge, double value, const Tags& tags) {
  state_->family(prometheus::BuildGauge(), gauge).Add(tags).Set(value);
}

void Metrics::set_each(const Gauge& gauge, const std::string& tag, const std::map<std::string, int>& values) {
  std::set<std::string>& known = state_->tag_values[gauge.name];
  for (const auto& [name, value] : values) known.insert(name);
  for (const std::string& name : known) set(gauge, values.contains(name) ? values.at(name) : 0, {{tag, name}});
}

void Metrics::forget(const Gauge& gauge, const Tags& tags) {
  auto& family = state_->family(prometheus::BuildGauge(), gauge);
  family.Remove(&family.Add(tags));
}

void Metrics::observe(const Histogram& histogram, double value) {
  const prometheus::Histogram::BucketBoundaries bounds{0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10};
  state_->family(prometheus::BuildHistogram(), histogram).Add({}, bounds).Observe(value);
}

std::string Metrics::render() const { return prometheus::TextSerializer().Serialize(state_->registry.Collect()); }

}  // namespace plimsoll
