#include "scaling/devices/shortage.h"

#include <algorithm>
#include <array>

#include "scaling/devices/capacity.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Tells of the device that passes the most selectors, since the others are most likely of another kind.
std::string describe_unselected(const DeviceWish& wish, const DeviceCandidates& candidates, Selection answer) {
  const DeviceCandidate* nearest = nullptr;
  size_t most_passed = 0;
  for (const DeviceCandidate& each : candidates) {
    if (test_all(wish.selectors, each.device->contents) != answer) continue;
    size_t passed = 0;
    while (wish.selectors[passed]->test(each.device->contents) == Selection::Yes) ++passed;
    if (nearest != nullptr && passed <= most_passed) continue;
    nearest = &each;
    most_passed = passed;
  }
  const Symbol& device_class = wish.option->device_class;
  if (nearest == nullptr)
    return fmt::format("needs a device of class {}; the group's nodes are not known to have any", device_class);
  const DeviceSelector& selector = *wish.selectors[most_passed];
  auto [needed, found] = selector.explain(nearest->contents());
  if (most_passed < wish.class_selectors) needed = fmt::format("{}, for class {}", needed, device_class);
  if (!found.empty()) return fmt::format("needs a device with {}; the group's have {}", needed, found);
  if (answer == Selection::No) return fmt::format("needs a device with {}; the group has none", needed);
  return fmt::format("needs a device with {}; on the group's that fails: {}", needed,
                     selector.error_on(nearest->contents()));
}

std::string describe_too_small(const DeviceOption& option, const DeviceContents& device) {
  const Symbol& name = *first_short_capacity(device, option.capacity);
  const Quantity asked = *find_quantity(option.capacity, name);
  const auto capacity = std::ranges::find(device.capacities, name, &DeviceCapacity::name);
  std::string found = "have no such capacity";
  if (capacity != device.capacities.end()) {
    found = asked > capacity->value ? "have " + format_quantity(capacity->value)
                                    : "do not give out so much at once, by their requestPolicy";
  }
  return fmt::format("needs a device with {} of {}; the group's {}", format_quantity(asked), name, found);
}

std::string describe_constraint(const DeviceConstraint& constraint, const DeviceCandidates& candidates) {
  const Cut name = cut(constraint.attribute.view(), '/');
  const bool is_known = std::ranges::any_of(candidates, [&](const DeviceCandidate& each) {
    return each.contents().attribute(name.before, name.after) != nullptr;
  });
  return fmt::format("needs devices with {} {}; the group's {}", constraint.wants_distinct ? "different" : "the same",
                     constraint.attribute, is_known ? "nodes have too few such" : "have no such attribute");
}

}  // namespace

const char* wording_of(Shortage shortage) {
  constexpr std::array kWordings{
      "no device of class {} suits its request",
      "too few devices of class {} suit its request",
      "the devices of class {} that suit its request are in use",
      "no device of class {} has the capacity that it asks for",
      "it does not tolerate a taint on the devices of class {}",
      "the devices of class {} have a field that is not understood",
      "a selector of its request fails on a device of class {}",
      "the devices of class {} are in a pool that is incomplete or invalid",
      "its request for class {} would give one claim more than 32 devices",
      "no devices of class {} meet its claim's constraints",
      "its request for class {} could be met alone, but not with all else that its claims ask for",
      "the search for its devices of class {} was given up as too long; simplify its claims' requests or constraints"};
  return kWordings.at(static_cast<size_t>(shortage));
}

std::string describe_for_group(const DeviceFailure& failure, const DeviceSupply& supply) {
  const DeviceWish& wish = *failure.wish;
  const DeviceOption& option = *wish.option;
  const DeviceCandidates candidates = candidates_in(supply);
  const auto is = [&](Standing standing) {
    return [&, standing](const DeviceCandidate& each) { return standing_of(each, wish, supply, true) == standing; };
  };
  const auto first = [&](Standing standing) -> const DeviceCandidate& {
    return *std::ranges::find_if(candidates, is(standing));
  };
  switch (failure.shortage) {
    case Shortage::NoneSelected:
      return describe_unselected(wish, candidates, Selection::No);
    case Shortage::SelectorFails:
      return describe_unselected(wish, candidates, Selection::Error);
    case Shortage::TooFew:
      return fmt::format("needs {} devices of class {}; the group's nodes have {} to suit it", option.count,
                         option.device_class, std::ranges::count_if(candidates, is(Standing::Available)));
    case Shortage::TooSmall:
      return describe_too_small(option, first(Standing::TooSmall).contents());
    case Shortage::Tainted:
      return fmt::format("does not tolerate the taint {} on the devices of class {}",
                         untolerated_taint(first(Standing::Tainted), option, supply)->str(), option.device_class);
    case Shortage::NotUnderstood:
      return fmt::format("the devices of class {} have {}, which is not understood", option.device_class,
                         first(Standing::NotUnderstood).contents().unknown_field);
    case Shortage::Constraint:
      return describe_constraint(*failure.constraint, candidates);
    default:
      return {};
  }
}

}  // namespace plimsoll
