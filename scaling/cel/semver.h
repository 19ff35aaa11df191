// Versions, as semver.org 2.0.0 defines and orders them.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace plimsoll::cel {

// Borrows from its text. Build metadata is checked and dropped, since it has no bearing on the order.
struct Semver {
  std::array<uint64_t, 3> numbers{};  // Major, minor and patch.
  std::string_view prerelease;

  static std::optional<Semver> parse(std::string_view text);
  std::strong_ordering operator<=>(const Semver& other) const;
};

// Turns such as "v1.02" into "1.2.0". What is no version stays none.
std::string normalize_version(std::string_view text);

}  // namespace plimsoll::cel
