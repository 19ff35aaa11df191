#include "cloud/oci/pool_api.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll::oci {

int PoolState::live() const {
  return static_cast<int>(std::ssize(members) -
                          std::ranges::count(members, PoolMember::State::Leaving, &PoolMember::state));
}

const PoolMember* PoolState::member(std::string_view id) const {
  const auto found = std::ranges::find(members, id, &PoolMember::id);
  return found != members.end() ? &*found : nullptr;
}

std::string describe_error(const Json& error) {
  return shorten(fmt::format("{}: {}", error["code"].text(), error["message"].text()), 300);
}

bool is_out_of_resources(const Json& error) {
  const std::string text = to_lower(error["code"].str() + " " + error["message"].str());
  return std::ranges::any_of(std::array{"quotaexceeded", "limitexceeded", "outofcapacity", "out of host capacity"},
                             [&](const char* words) { return text.find(words) != std::string::npos; });
}

}  // namespace plimsoll::oci
