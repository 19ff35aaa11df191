#include "cloud/device_hints.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace plimsoll {
namespace {

using HintedPools = std::map<Symbol, DevicePool>;  // By driver.

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || punctuation.find(letter) != std::string_view::npos;
  });
}

bool is_driver_name(std::string_view text) { return text.size() <= 63 && is_made_of(text, ".-"); }

bool is_property_name(std::string_view text) {
  const Cut parts = cut(text, '/');
  return parts.found ? is_driver_name(parts.before) && is_made_of(parts.after, "_") : is_made_of(text, "_");
}

bool looks_like_version(std::string_view text) {
  const std::vector<std::string_view> numbers = split(text.substr(0, text.find_first_of("-+")), '.');
  const auto is_number = [](std::string_view part) { return parse_size(part) && (part == "0" || part[0] != '0'); };
  return is_made_of(text, ".-+") && numbers.size() == 3 && std::ranges::all_of(numbers, is_number);
}

// The parts are trimmed, and none is empty.
std::vector<std::string_view> split_outside_quotes(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  bool is_quoted = false;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size()) {
      is_quoted = is_quoted != (text[at] == '\'');
      if (is_quoted || separators.find(text[at]) == std::string_view::npos) continue;
    }
    if (const std::string_view part = trim(text.substr(start, at - start)); !part.empty()) parts.push_back(part);
    start = at + 1;
  }
  return parts;
}

Result<DeviceAttribute> parse_hinted_attribute(std::string_view name, std::string_view value) {
  using enum DeviceAttribute::Type;
  if (value.size() >= 2 && value.front() == '\'' && value.back() == '\'')
    return DeviceAttribute{.name = name, .text = value.substr(1, value.size() - 2)};
  if (value.empty() || value.find_first_of("'\"=") != std::string_view::npos)
    return invalid("the value of {} is {}; put it in single quotes, or end it with a comma", name, quote(value));
  if (const std::optional<int64_t> number = parse_integer(value)) return DeviceAttribute{name, Int, *number};
  if (value == "true" || value == "false") return DeviceAttribute{name, Bool, value == "true" ? 1 : 0};
  return DeviceAttribute{name, looks_like_version(value) ? Version : String, 0, value};
}

Result<> add_hinted_property(DeviceContents& contents, std::string_view property) {
  const Cut parts = cut(property, '=');
  std::string_view name = trim(parts.before);
  const std::string_view value = trim(parts.after);
  const bool is_capacity = remove_prefix(name, "capacity:");
  if (!parts.found || !is_property_name(name)) {
    return invalid("{} is neither NAME=VALUE nor capacity:NAME=QUANTITY; a semicolon starts another driver",
                   quote(property));
  }
  const auto is_named = [&](const auto& each) { return each.name.view() == name; };
  if (is_capacity ? std::ranges::any_of(contents.capacities, is_named)
                  : std::ranges::any_of(contents.attributes, is_named))
    return invalid("{} is given twice; a semicolon starts another kind of device", name);
  if (is_capacity) {
    const Result<Quantity> amount = Quantity::parse(value);
    if (!amount) return failure_of(amount, fmt::format("capacity:{}", name));
    if (*amount < Quantity()) return invalid("capacity:{} is {}; it must not be negative", name, quote(value));
    contents.capacities.push_back({name, *amount});
    return {};
  }
  const Result<DeviceAttribute> attribute = parse_hinted_attribute(name, value);
  if (!attribute) return failure_of(attribute);
  contents.attributes.push_back(*attribute);
  return {};
}

Result<> add_hinted_devices(HintedPools& pools, DeviceContents contents, int count) {
  if (!is_driver_name(contents.driver.view()))
    return invalid("{} is not the name of a driver, such as gpu.nvidia.com", quote(contents.driver.view()));
  int64_t total = count;
  for (const auto& [driver, pool] : pools) total += std::ssize(pool.devices);
  if (total > kMostHintedDevices) return invalid("it has {} devices; the most is {}", total, kMostHintedDevices);
  if (count == 0) return {};
  std::ranges::sort(contents.attributes, {}, &DeviceAttribute::name);
  std::ranges::sort(contents.capacities, {}, &DeviceCapacity::name);
  DevicePool& pool = pools[contents.driver];
  pool.driver = contents.driver;
  const Boxed<DeviceContents> shared(std::move(contents));
  for (int i = 0; i < count; ++i) pool.devices.push_back({fmt::format("gpu-{}", pool.devices.size()), shared});
  return {};
}

Result<> add_hinted_entry(HintedPools& pools, std::string_view entry) {
  constexpr size_t kMostProperties = 32;  // As in a ResourceSlice.
  const std::vector<std::string_view> parts = split_outside_quotes(entry, ",");
  const Cut head = cut(parts.empty() ? entry : parts.front(), '=');
  if (!head.found) return invalid("{} does not start with DRIVER=COUNT, such as gpu.nvidia.com=8", quote(entry));
  const std::optional<int> count = parse_size(trim(head.after));
  if (!count) return invalid("the count of {} is {}; write a whole number", quote(head.before), quote(head.after));
  if (parts.size() > kMostProperties + 1)
    return invalid("a device has {} attributes and capacities; the most is {}", parts.size() - 1, kMostProperties);
  DeviceContents contents{.driver = trim(head.before)};
  for (size_t i = 1; i < parts.size(); ++i) {
    if (Result<> added = add_hinted_property(contents, parts[i]); !added) return added;
  }
  return add_hinted_devices(pools, std::move(contents), *count);
}

void put_hinted_pools(Hints& hints, const HintedPools& pools, std::string_view source) {
  std::erase_if(hints.devices, [&](const Boxed<DevicePool>& pool) { return pools.contains(pool->driver); });
  for (const auto& [driver, pool] : pools) {
    hints.devices.emplace_back(pool);
    hints.origins.devices[driver] = fmt::format("the {}", source);
  }
}

}  // namespace

void add_device_hints(Hints& hints, std::string_view text, std::string_view source,
                      std::vector<std::string>& warnings) {
  HintedPools pools;
  for (const std::string_view entry : split_outside_quotes(text, ";")) {
    if (const Result<> added = add_hinted_entry(pools, entry); !added) {
      warnings.push_back(fmt::format("ignoring {}: {}", source, added.error().message));
      return;
    }
  }
  put_hinted_pools(hints, pools, source);
}

void add_gpu_hints(Hints& hints, std::string_view driver, int count, std::string_view source,
                   std::vector<std::string>& warnings) {
  HintedPools pools;
  const DeviceAttribute type{.name = "type", .text = "gpu"};
  const Result<> added = add_hinted_devices(pools, {.driver = trim(driver), .attributes = {type}}, count);
  if (!added) warnings.push_back(fmt::format("ignoring {}: {}", source, added.error().message));
  put_hinted_pools(hints, pools, source);
}

}  // namespace plimsoll
