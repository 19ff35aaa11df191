#include "scaling/cel/value.h"

#include <array>

#include "scaling/cel/semver.h"
#include "support/text.h"

namespace plimsoll::cel {
namespace {

// With the largest suffix that keeps it whole.
std::string spell_quantity(Quantity quantity) {
  if (quantity.milli() % 1000 != 0 && std::abs(quantity.milli()) < Quantity::kLargest) {
    return fmt::format("{}m", quantity.milli());
  }
  constexpr std::pair<int64_t, std::string_view> kUnits[] = {
      {int64_t{1} << 40U, "Ti"}, {1'000'000'000'000, "T"}, {1U << 30U, "Gi"}, {1'000'000'000, "G"},
      {1U << 20U, "Mi"},         {1'000'000, "M"},         {1U << 10U, "Ki"}};
  const int64_t whole = quantity.whole();
  for (const auto& [unit, suffix] : kUnits) {
    if (whole != 0 && whole % unit == 0) return fmt::format("{}{}", whole / unit, suffix);
  }
  return std::to_string(whole);
}

double as_double(const Value& number) {
  return number.kind == Value::Kind::Int ? static_cast<double>(number.number) : number.real;
}

}  // namespace

std::string_view type_of(const Value& value) {
  constexpr std::array<std::string_view, 13> kNames = {"an error", "null",      "a bool",     "an int", "a double",
                                                       "a string", "a version", "a quantity", "a list", "an optional",
                                                       "a device", "a map",     "a map"};
  return kNames.at(static_cast<size_t>(value.kind));
}

std::string spell(const Value& value) {
  using enum Value::Kind;
  switch (value.kind) {
    case Bool:
      return value.is(true) ? "true" : "false";
    case Int:
      return std::to_string(value.number);
    case Double:
      return fmt::format("{}", value.real);
    case String:
      return quote(value.text);
    case Version:
      return shorten(value.text, 100);
    case Amount:
      return spell_quantity(value.quantity);
    default:
      return std::string(type_of(value));
  }
}

std::optional<std::partial_ordering> order_of(const Value& a, const Value& b) {
  using enum Value::Kind;
  if (a.kind == b.kind && (a.kind == Int || a.kind == Bool)) return a.number <=> b.number;
  if (a.is_number() && b.is_number()) return as_double(a) <=> as_double(b);
  if (a.kind != b.kind) return std::nullopt;
  if (a.kind == String) return a.text <=> b.text;
  if (a.kind == Amount) return a.quantity <=> b.quantity;
  if (a.kind == Version) return Semver::parse(a.text).value_or(Semver()) <=> Semver::parse(b.text).value_or(Semver());
  return std::nullopt;
}

}  // namespace plimsoll::cel
