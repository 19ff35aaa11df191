// Kubernetes' resource quantities, in exact decimal arithmetic.
#pragma once

#include <cstdint>
#include <string_view>

#include "support/result.h"

namespace plimsoll {

class Quantity {
 public:
  // Results saturate here, at about 10^15, so that totals over a whole cluster cannot overflow.
  static constexpr int64_t kLargest = int64_t{1} << 50U;

  Quantity() = default;
  static Result<Quantity> parse(std::string_view text);

  // Both round away from zero.
  int64_t whole() const { return in_units_of(1'000'000'000); }
  int64_t milli() const { return in_units_of(1'000'000); }

  Quantity operator+(Quantity other) const { return Quantity(nanos_ + other.nanos_); }
  auto operator<=>(const Quantity&) const = default;

 private:
  explicit Quantity(__int128 nanos) : nanos_(nanos) {}
  int64_t in_units_of(int64_t nanos) const;

  __int128 nanos_ = 0;
};

}  // namespace plimsoll
