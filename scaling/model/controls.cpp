#include "scaling/model/controls.h"

#include <array>

#include "scaling/model/group_name.h"
#include "scaling/model/price.h"

namespace plimsoll {
namespace {

constexpr std::array<std::string_view, 3> kPauseScopeNames{"scale-down", "scale-up", "all"};

}  // namespace

std::string_view name_of(Pause::Scope scope) { return kPauseScopeNames.at(static_cast<size_t>(scope)); }

std::optional<Pause::Scope> Pause::parse_scope(std::string_view name) {
  const auto* const found = std::ranges::find(kPauseScopeNames, name);
  if (found == kPauseScopeNames.end()) return std::nullopt;
  return static_cast<Scope>(found - kPauseScopeNames.begin());
}

bool Pause::covers(const Symbol& group_id) const { return group.empty() || names_group(group, group_id); }

std::string Pause::subject() const {
  return fmt::format("{}{}{}", scope == Scope::All ? "all scaling" : name_of(scope), group.empty() ? "" : " of ",
                     group);
}

std::string Pause::str() const {
  return fmt::format("{} is paused until {}{}{}", subject(), until == kNever ? "it is resumed" : format_time(until),
                     reason.empty() ? "" : ": ", reason);
}

}  // namespace plimsoll
