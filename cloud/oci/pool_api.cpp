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

std::string_view PoolState::why_listing_may_be_short() const {
  if (!lists_members) return "OCI does not list its nodes";
  return is_launching || is_changing() || lifecycle == "PROVISIONING" || lifecycle == "CREATING"
             ? "a launch may still be in progress"
             : "";
}

bool may_have_open_work(const Result<Json::Array>& requests) {
  if (!requests) return requests.error().is_passing();
  return std::ranges::any_of(*requests, [](const Json& request) {
    const std::string_view status = request["status"].text();
    return status == "ACCEPTED" || status == "IN_PROGRESS" || status == "CANCELING";
  });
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
