#include "controller/report/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>
#include <cmath>

namespace plimsoll {

namespace {

// The library's own look-up builds a new sample each time, only to throw it away.
template <typename T>
class Samples {
 public:
  struct Family {
    prometheus::Family<T>* family = nullptr;
    std::map<Metrics::Tags, T*> by_tags;
  };

  explicit Samples(prometheus::Registry& registry) : registry_(registry) {}

  Family& of(const Series& series) {
    Family& entry = families_[series.name];
    if (entry.family == nullptr)
      entry.family = &prometheus::detail::Builder<T>().Name(series.name).Help(series.help).Register(registry_);
    return entry;
  }

  template <typename Add>
  T& get(const Series& series, const Metrics::Tags& tags, const Add& add) {
    Family& entry = of(series);
    T*& sample = entry.by_tags[tags];
    if (sample == nullptr) sample = &add(*entry.family);
    return *sample;
  }

  T& get(const Series& series, const Metrics::Tags& tags) {
    return get(series, tags, [&](prometheus::Family<T>& family) -> T& { return family.Add(tags); });
  }

 private:
  prometheus::Registry& registry_;
  std::map<std::string_view, Family> families_;
};

std::vector<double> bounds_of(const Histogram& histogram) {
  const double factor = std::pow(histogram.highest / histogram.lowest, 1.0 / (histogram.buckets - 1));
  std::vector<double> bounds;
  bounds.reserve(static_cast<size_t>(histogram.buckets));
  for (int i = 0; i < histogram.buckets; ++i)
    bounds.push_back(std::round(histogram.lowest * std::pow(factor, i) * 1e6) / 1e6);
  return bounds;
}

}  // namespace

struct Metrics::State {
  prometheus::Registry registry;
  Samples<prometheus::Counter> counters{registry};
  Samples<prometheus::Gauge> gauges{registry};
  Samples<prometheus::Histogram> histograms{registry};
  Samples<prometheus::Summary> summaries{registry};
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}
Metrics::~Metrics() = default;

void Metrics::add(const Counter& counter, const Tags& tags, double amount) {
  state_->counters.get(counter, tags).Increment(amount);
}

void Metrics::set(const Gauge& gauge, double value, const Tags& tags) { state_->gauges.get(gauge, tags).Set(value); }

void Metrics::set_each(const Gauge& gauge, const std::string& tag, const std::map<std::string, int>& values) {
  for (const auto& [tags, sample] : state_->gauges.of(gauge).by_tags) {
    if (!values.contains(tags.at(tag))) sample->Set(0);
  }
  for (const auto& [name, value] : values) set(gauge, value, {{tag, name}});
}

void Metrics::replace(const Gauge& gauge, const std::map<Tags, double>& samples) {
  auto& entry = state_->gauges.of(gauge);
  std::erase_if(entry.by_tags, [&](const auto& old) {
    const bool stale = !samples.contains(old.first);
    if (stale) entry.family->Remove(old.second);
    return stale;
  });
  for (const auto& [tags, value] : samples) set(gauge, value, tags);
}

void Metrics::forget(const Gauge& gauge, const Tags& tags) {
  auto& entry = state_->gauges.of(gauge);
  if (const auto old = entry.by_tags.extract(tags)) entry.family->Remove(old.mapped());
}

void Metrics::observe(const Histogram& histogram, double value, const Tags& tags) {
  const auto add = [&](auto& family) -> auto& { return family.Add(tags, bounds_of(histogram)); };
  state_->histograms.get(histogram, tags, add).Observe(value);
}

void Metrics::observe(const Summary& summary, double value, const Tags& tags) {
  const auto add = [&](auto& family) -> auto& {
    return family.Add(tags, prometheus::Summary::Quantiles{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}},
                      std::chrono::hours(1));
  };
  state_->summaries.get(summary, tags, add).Observe(value);
}

std::string Metrics::render(Served served) const {
  std::vector<prometheus::MetricFamily> families = state_->registry.Collect();
  if (served == Served::WithoutUpstreams)
    std::erase_if(families, [](const auto& family) { return family.name.starts_with("cluster_autoscaler_"); });
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace plimsoll
