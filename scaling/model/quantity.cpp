#include "scaling/model/quantity.h"

#include <algorithm>
#include <ranges>

#include "support/text.h"

namespace plimsoll {
namespace {

struct Scale {
  int64_t power_of_ten = 0;
  int power_of_1024 = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  constexpr std::string_view kDecimal = "num kMGTPE";
  constexpr std::string_view kBinary = " KMGTPE";
  if (suffix.empty()) return Scale{};
  if (suffix.starts_with(' ')) return std::nullopt;
  if (const size_t at = kDecimal.find(suffix[0]); suffix.size() == 1 && at != std::string_view::npos) {
    return Scale{.power_of_ten = 3 * (static_cast<int64_t>(at) - 3)};
  }
  if (const size_t at = kBinary.find(suffix[0]); suffix.substr(1) == "i" && at != std::string_view::npos) {
    return Scale{.power_of_1024 = static_cast<int>(at)};
  }
  const auto exponent = parse_integer(suffix.substr(1));
  if ((suffix[0] != 'e' && suffix[0] != 'E') || !exponent) return std::nullopt;
  return Scale{.power_of_ten = std::clamp<int64_t>(*exponent, -1000, 1000)};
}

// Works on the decimal digits themselves, which keeps any number of them exact.
void multiply_by_1024(std::string& digits) {
  int carry = 0;
  for (char& digit : std::views::reverse(digits)) {
    carry += (digit - '0') * 1024;
    digit = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, std::to_string(carry));
}

// digits * 10^exponent, rounded up and saturated.
__int128 to_integer(std::string_view digits, int64_t exponent) {
  constexpr __int128 kCeiling = __int128{Quantity::kLargest} * 1'000'000'000;
  const int64_t whole_digits = std::ssize(digits) + exponent;
  __int128 value = 0;
  for (int64_t i = 0; i < whole_digits && value < kCeiling; ++i) {
    value = (value * 10) + (i < std::ssize(digits) ? digits[static_cast<size_t>(i)] - '0' : 0);
  }
  const auto first_fractional = static_cast<size_t>(std::max<int64_t>(whole_digits, 0));
  if (digits.find_first_not_of('0', first_fractional) != std::string_view::npos) ++value;
  return std::min(value, kCeiling);
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  constexpr size_t kMaxLength = 128;
  std::string_view rest = text;
  const bool negative = remove_prefix(rest, "-");
  if (!negative) remove_prefix(rest, "+");
  const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
  const Cut parts = cut(number, '.');
  const auto scale = parse_suffix(rest.substr(number.size()));
  if (text.size() > kMaxLength || !scale || number.empty() || number == "." || cut(parts.after, '.').found) {
    return invalid("{} is not a quantity; write it like 4, 500m or 16Gi", quote(text));
  }
  // Nearly every quantity is a small whole number of some unit, which needs no decimal arithmetic.
  if (!parts.found && number.size() <= 6 && scale->power_of_1024 <= 3 && scale->power_of_ten >= -9 &&
      scale->power_of_ten <= 0) {
    __int128 nanos = 0;
    for (const char digit : number) nanos = (10 * nanos) + (digit - '0');
    for (int i = 0; i < scale->power_of_1024; ++i) nanos *= 1024;
    for (int64_t i = -9; i < scale->power_of_ten; ++i) nanos *= 10;
    return Quantity(negative ? -nanos : nanos);
  }
  std::string digits = std::string(parts.before).append(parts.after);
  for (int i = 0; i < scale->power_of_1024; ++i) multiply_by_1024(digits);
  const __int128 nanos = to_integer(digits, 9 + scale->power_of_ten - std::ssize(parts.after));
  return Quantity(negative ? -nanos : nanos);
}

int64_t Quantity::in_units_of(int64_t nanos) const {
  const __int128 rounded = (nanos_ + (nanos_ < 0 ? 1 - nanos : nanos - 1)) / nanos;
  return static_cast<int64_t>(std::clamp<__int128>(rounded, -kLargest, kLargest));
}

}  // namespace plimsoll
