#include "scaling/devices/capacity.h"

#include <algorithm>

namespace plimsoll {
namespace {

// Steps are counted in whole units, as the scheduler counts them.
Quantity rounded_to_step(Quantity amount, Quantity min, int64_t step) {
  const int64_t steps = (amount.whole() - min.whole() + step - 1) / step;
  return Quantity::parse(std::to_string(min.whole() + (steps * step))).value_or(amount);
}

std::optional<Quantity> rounded_by_policy(const CapacityPolicy& policy, Quantity amount) {
  if (policy.min) {
    if (amount <= *policy.min) return policy.min;
    if (policy.step && policy.step->whole() > 0) amount = rounded_to_step(amount, *policy.min, policy.step->whole());
    return policy.max && amount > *policy.max ? std::nullopt : std::optional(amount);
  }
  if (policy.valid_values.empty()) return amount;
  const auto next = std::ranges::lower_bound(policy.valid_values, amount);
  return next != policy.valid_values.end() ? std::optional(*next) : std::nullopt;
}

}  // namespace

std::optional<Quantity> amount_consumed(const DeviceCapacity& capacity, const NamedQuantities& asked) {
  const CapacityPolicy* policy = capacity.policy.get();
  std::optional<Quantity> amount = capacity.value;
  if (const Quantity* wanted = find_quantity(asked, capacity.name)) {
    amount = policy != nullptr ? rounded_by_policy(*policy, *wanted) : *wanted;
  } else if (policy != nullptr && policy->default_amount) {
    amount = policy->default_amount;
  }
  return amount > capacity.value ? std::nullopt : amount;
}

const Symbol* first_short_capacity(const DeviceContents& device, const NamedQuantities& asked) {
  for (const auto& [name, amount] : asked) {
    const auto capacity = std::ranges::find(device.capacities, name, &DeviceCapacity::name);
    if (capacity == device.capacities.end() || !amount_consumed(*capacity, asked)) return &name;
  }
  return nullptr;
}

}  // namespace plimsoll
