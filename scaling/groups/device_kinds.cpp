#include "scaling/groups/device_kinds.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll {
namespace {

std::string lower_id_of(const Symbol& name) { return to_lower(name.view().substr(name.view().find('/') + 1)); }

bool tells_make(const DeviceAttribute& attribute) {
  const std::string id = lower_id_of(attribute.name);
  const auto in_id = [&](const char* word) { return id.find(word) != std::string::npos; };
  return !identifies_device(attribute) &&
         std::ranges::none_of(std::array{"index", "minor", "numa", "busid", "pcieroot", "address"}, in_id);
}

// Empty if it has none.
std::string_view type_of_device(const DeviceContents& contents) {
  const DeviceAttribute* type = contents.attribute(contents.driver.view(), "type");
  return type != nullptr ? type->text.view() : std::string_view();
}

// A name may be written with its driver's domain or without.
std::string_view without_own_domain(const Symbol& name, const Symbol& driver) {
  const Cut parts = cut(name.view(), '/');
  return parts.found && parts.before == driver.view() ? parts.after : name.view();
}

// Quoted if it would otherwise be read as another type, or as the end of the value.
std::string as_written(const DeviceAttribute& attribute) {
  if (attribute.type != DeviceAttribute::Type::String) return attribute.value_str();
  const std::string_view text = attribute.text.view();
  const bool is_plain = text.find_first_of(",;=") == std::string_view::npos && text != "true" && text != "false" &&
                        !text.empty() && text.find_first_of("+-0123456789") != 0;
  return is_plain ? std::string(text) : fmt::format("'{}'", text);
}

// Cards of one make report a little less memory than their name says.
bool nearly_equal(Quantity a, Quantity b) { return std::abs(a.whole() - b.whole()) * 100 <= b.whole(); }

// The first property of `predicted` that `real` does not bear out, in words that follow "have". Empty if there is none.
std::string first_unlike(const DeviceKind& real, const DeviceKind& predicted) {
  for (const auto& [name, amount] : predicted.capacities) {
    const Quantity* own = find_quantity(real.capacities, name);
    if (own == nullptr) return fmt::format("no capacity {}", name);
    if (!nearly_equal(*own, amount))
      return fmt::format("{} of {}, not {}", format_quantity(*own), name, format_quantity(amount));
  }
  for (const DeviceAttribute& attribute : predicted.attributes) {
    const auto own = std::ranges::find(real.attributes, attribute.name, &DeviceAttribute::name);
    if (own == real.attributes.end()) return fmt::format("no attribute {}", attribute.name);
    if (!own->has_value_of(attribute))
      return fmt::format("{}={}, not {}", attribute.name, as_written(*own), as_written(attribute));
  }
  return "";
}

// Pairs each predicted device of the driver with a real one, and tells of the first that is left over.
std::string first_unpaired(std::vector<DeviceKind> real, const std::vector<DeviceKind>& predicted,
                           const Symbol& driver) {
  std::erase_if(real, [&](const DeviceKind& kind) { return kind.driver != driver; });
  for (const DeviceKind& wanted : predicted) {
    int left = wanted.driver == driver ? wanted.count : 0;
    std::string unlike;
    for (DeviceKind& offered : real) {
      if (left == 0 || offered.count == 0) continue;
      if (std::string why = first_unlike(offered, wanted); !why.empty()) {
        unlike = std::move(why);
        continue;
      }
      const int paired = std::min(left, offered.count);
      left -= paired;
      offered.count -= paired;
    }
    if (left > 0) return unlike;
  }
  return "";
}

std::vector<DeviceKind> kinds_without_versions(const NodeDevices& devices) {
  std::vector<DeviceKind> kinds = kinds_of(devices);
  for (DeviceKind& kind : kinds) {
    std::erase_if(kind.attributes,
                  [](const DeviceAttribute& each) { return each.type == DeviceAttribute::Type::Version; });
  }
  return kinds;
}

}  // namespace

std::string DeviceKind::str() const {
  std::vector<std::string> parts{fmt::format("{}={}", driver, count)};
  parts.reserve(1 + attributes.size() + capacities.size());
  for (const DeviceAttribute& each : attributes) parts.push_back(fmt::format("{}={}", each.name, as_written(each)));
  for (const auto& [name, amount] : capacities)
    parts.push_back(fmt::format("capacity:{}={}", name, format_quantity(amount)));
  return join(parts, ",");
}

std::vector<DeviceKind> kinds_of(const NodeDevices& devices) {
  std::vector<DeviceKind> kinds;
  for (const Boxed<DevicePool>& pool : devices) {
    if (!pool->is_usable()) continue;
    for (const Device& device : pool->devices) {
      DeviceKind kind{pool->driver};
      for (const DeviceAttribute& attribute : device.contents->attributes) {
        if (tells_make(attribute))
          kind.attributes.emplace_back(attribute).name = without_own_domain(attribute.name, kind.driver);
      }
      for (const DeviceCapacity& capacity : device.contents->capacities)
        kind.capacities.emplace_back(without_own_domain(capacity.name, kind.driver), capacity.value);
      std::ranges::sort(kind.capacities);
      const auto known = std::ranges::find_if(kinds, [&](const DeviceKind& other) {
        return other.driver == kind.driver && other.attributes == kind.attributes &&
               other.capacities == kind.capacities;
      });
      ++(known != kinds.end() ? *known : kinds.emplace_back(std::move(kind))).count;
    }
  }
  return kinds;
}

bool identifies_device(const DeviceAttribute& attribute) {
  if (attribute.type != DeviceAttribute::Type::String) return false;
  const std::string id = lower_id_of(attribute.name);
  return id.ends_with("uid") || id.starts_with("serial") || id == "mac" || id == "macaddress" || id == "ipv4" ||
         id == "ipv6";
}

bool holds_gpus(const DevicePool& pool) {
  const auto in_name = [&](const char* word) { return pool.driver.view().find(word) != std::string_view::npos; };
  return !pool.devices.empty() && (std::ranges::any_of(std::array{"gpu", "gaudi"}, in_name) ||
                                   type_of_device(*pool.devices.front().contents) == "gpu");
}

int64_t count_published_gpus(const NodeDevices& devices) {
  int64_t gpus = 0;
  for (const Boxed<DevicePool>& pool : devices) {
    if (!pool->is_usable() || !holds_gpus(*pool)) continue;
    gpus += std::max<int64_t>(1, std::ranges::count_if(pool->devices, [](const Device& device) {
                                const std::string_view type = type_of_device(*device.contents);
                                return type != "mig" && type != "vfio" && type != "vf";
                              }));
  }
  return gpus;
}

bool have_same_devices(const NodeDevices& a, const NodeDevices& b) {
  const std::vector<DeviceKind> first = kinds_without_versions(a);
  const std::vector<DeviceKind> second = kinds_without_versions(b);
  return compare_devices(first, second).empty() && compare_devices(second, first).empty();
}

std::vector<DeviceDifference> compare_devices(const std::vector<DeviceKind>& real,
                                              const std::vector<DeviceKind>& predicted) {
  using enum DeviceDifference::Kind;
  std::map<Symbol, std::pair<int, int>> counts;
  for (const DeviceKind& kind : real) counts[kind.driver].first += kind.count;
  for (const DeviceKind& kind : predicted) counts[kind.driver].second += kind.count;
  std::vector<DeviceDifference> differences;
  for (const auto& [driver, count] : counts) {
    const auto [has, expected] = count;
    if (has != expected) {
      const auto other = expected == 0 ? Extra : Unlike;
      differences.push_back({driver,
                             has == 0 ? Missing : other,
                             {"it has {} device{} of {}, not {}", has, has == 1 ? "" : "s", driver, expected}});
    } else if (const std::string unlike = first_unpaired(real, predicted, driver); !unlike.empty()) {
      differences.push_back({driver, Unlike, {"its devices of {} have {}", driver, unlike}});
    }
  }
  return differences;
}

}  // namespace plimsoll
