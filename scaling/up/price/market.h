// Buying nodes, reduced to numbers: kinds of pod, and kinds of node on offer.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <vector>

namespace plimsoll {

// CPU, memory, pod slots, and up to three other resources.
using Amounts = std::array<double, 6>;

struct Market {
  // Pods that count as alike.
  struct Kind {
    Amounts needs{};
    int count = 0;
    int most_per_node = INT_MAX;
    std::vector<bool> suits;  // By offer.
  };

  struct Offer {
    Amounts room{};
    double price = 0;
    int available = 0;
  };

  std::vector<Kind> kinds;
  std::vector<Offer> offers;
  bool is_paid_for = false;  // Then any mix that holds all the pods will do.
};

inline bool fits(const Amounts& needs, const Amounts& room) {
  for (size_t i = 0; i < needs.size(); ++i) {
    if (needs[i] > room[i]) return false;
  }
  return true;
}

inline void take(Amounts& room, const Amounts& needs, int times = 1) {
  for (size_t i = 0; i < needs.size(); ++i) room[i] -= needs[i] * times;
}

}  // namespace plimsoll
