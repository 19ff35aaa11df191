// How much a simulated autoscaler knows and does about cost.
#pragma once

#include <map>

#include "support/symbol.h"

namespace plimsoll::sim {

enum class Spending { Unpriced, Priced, Consolidating };

// By group. The smaller a machine, the less each of its CPUs costs.
inline std::map<Symbol, double> hourly_prices() { return {{"tiny", 0.05}, {"narrow", 0.14}, {"wide", 0.3}}; }

}  // namespace plimsoll::sim
