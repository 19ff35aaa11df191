// What one node of a group costs an hour. Prices have no currency; they need only share one.
#pragma once

#include <map>
#include <optional>

#include "scaling/model/resources.h"
#include "support/result.h"

namespace plimsoll {

// What an hour of each resource costs, for a group that states no price.
struct Rates {
  double cpu = 0.032;
  double memory_gib = 0.0043;
  double gpu = 0.7;

  double estimate(const Resources& resources) const;
  // How much of the whole's price the part accounts for, from 0 to 1.
  double share(const Resources& part, const Resources& whole) const {
    const double all = estimate(whole);
    return all > 0 ? std::min(estimate(part) / all, 1.0) : 1;
  }
};

struct Price {
  enum class Source { Estimate, Provider, Flag };

  double hourly = 0;
  Source source = Source::Estimate;

  bool is_estimate() const { return source == Source::Estimate; }
};

struct PriceSettings {
  std::map<Symbol, double> given;  // By a group's id, or the last part of it.
  Rates rates;

  // A flag beats what the provider states, which beats an estimate.
  Price of(const Symbol& group, std::optional<double> stated, const Resources& capacity) const;
};

Result<double> parse_price(std::string_view text);

// For people: at least two decimals, and at most four.
std::string format_price(double amount);

}  // namespace plimsoll
