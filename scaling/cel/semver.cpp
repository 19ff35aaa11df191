#include "scaling/cel/semver.h"

#include <algorithm>
#include <charconv>

#include "support/text.h"

namespace plimsoll::cel {
namespace {

bool is_numeric(std::string_view part) { return part.find_first_not_of("0123456789") == std::string_view::npos; }

std::optional<uint64_t> version_number(std::string_view part) {
  if (!is_numeric(part) || (part.size() > 1 && part[0] == '0')) return std::nullopt;
  uint64_t number = 0;
  if (std::from_chars(part.data(), part.data() + part.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

bool are_identifiers(std::string_view text, bool numbers_are_strict) {
  constexpr std::string_view kAllowed = "0123456789-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !text.empty() && std::ranges::all_of(split(text, '.'), [&](std::string_view part) {
    if (part.empty() || part.find_first_not_of(kAllowed) != std::string_view::npos) return false;
    return !numbers_are_strict || !is_numeric(part) || version_number(part).has_value();
  });
}

std::strong_ordering order_identifiers(std::string_view a, std::string_view b) {
  // Numbers come before words.
  if (is_numeric(a) != is_numeric(b)) return is_numeric(a) ? std::strong_ordering::less : std::strong_ordering::greater;
  return is_numeric(a) && a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

}  // namespace

std::optional<Semver> Semver::parse(std::string_view text) {
  const Cut build = cut(text, '+');
  const Cut prerelease = cut(build.before, '-');
  if (build.found && !are_identifiers(build.after, false)) return std::nullopt;
  if (prerelease.found && !are_identifiers(prerelease.after, true)) return std::nullopt;
  Semver version{.prerelease = prerelease.after};
  Cut part{.after = prerelease.before};
  for (uint64_t& number : version.numbers) {
    part = cut(part.after, '.');
    const auto parsed = version_number(part.before);
    if (!parsed) return std::nullopt;
    number = *parsed;
  }
  if (part.found) return std::nullopt;
  return version;
}

std::strong_ordering Semver::operator<=>(const Semver& other) const {
  if (numbers != other.numbers) return numbers <=> other.numbers;
  // A release comes after its prereleases.
  if (prerelease.empty() || other.prerelease.empty()) return other.prerelease.size() <=> prerelease.size();
  const auto ours = split(prerelease, '.');
  const auto theirs = split(other.prerelease, '.');
  return std::lexicographical_compare_three_way(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                                                order_identifiers);
}

std::string normalize_version(std::string_view text) {
  remove_prefix(text, "v");
  const size_t suffix = std::min(text.find_first_of("+-"), text.size());
  std::vector<std::string> numbers;
  for (std::string_view number : split(text.substr(0, suffix), '.')) {
    while (number.size() > 1 && number[0] == '0') number.remove_prefix(1);
    numbers.emplace_back(number);
  }
  // A short version may have no suffix.
  if (suffix == text.size() && !numbers.empty() && numbers.size() < 3) numbers.resize(3, "0");
  return join(numbers, ".").append(text.substr(suffix));
}

}  // namespace plimsoll::cel
