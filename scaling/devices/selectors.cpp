#include "scaling/devices/selectors.h"

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMostSelectorAnswers = 500'000;  // About 16 MiB.

// A device as an expression sees it.
class ViewedDevice {
 public:
  explicit ViewedDevice(const DeviceContents& device) : device_(device) {
    attributes_.reserve(device.attributes.size());
    for (const DeviceAttribute& each : device.attributes) {
      auto [domain, id] = parts_of(each.name);
      attributes_.push_back({std::move(domain), std::move(id), type_of(each), each.number, each.text});
    }
    capacities_.reserve(device.capacities.size());
    for (const DeviceCapacity& each : device.capacities) {
      auto [domain, id] = parts_of(each.name);
      capacities_.push_back({std::move(domain), std::move(id), each.value});
    }
  }

  cel::DeviceView view() const { return {device_.driver.view(), attributes_, capacities_, device_.is_shareable}; }

 private:
  std::pair<Symbol, Symbol> parts_of(const Symbol& name) const {
    const Cut parts = cut(name.view(), '/');
    if (!parts.found) return {device_.driver, name};
    return {parts.before, parts.after};
  }

  static cel::Attribute::Type type_of(const DeviceAttribute& attribute) {
    switch (attribute.type) {
      case DeviceAttribute::Type::Int:
        return cel::Attribute::Type::Int;
      case DeviceAttribute::Type::Bool:
        return cel::Attribute::Type::Bool;
      case DeviceAttribute::Type::String:
        return cel::Attribute::Type::String;
      case DeviceAttribute::Type::Version:
        return cel::Attribute::Type::Version;
    }
    return cel::Attribute::Type::Unknown;
  }

  const DeviceContents& device_;
  std::vector<cel::Attribute> attributes_;
  std::vector<cel::Capacity> capacities_;
};

}  // namespace

DeviceSelector::DeviceSelector(const Symbol& text, Memory& memory)
    : expression_(cel::Expression::parse(text.view())), memory_(memory) {
  if (!expression_) fault_ = fmt::format("{}: {}", quote(text.view()), expression_.error().message);
}

Result<bool> DeviceSelector::run(const DeviceContents& device) const {
  if (!expression_) return failure_of(expression_);
  return expression_->matches(ViewedDevice(device).view());
}

Selection DeviceSelector::test(const Boxed<DeviceContents>& device) {
  if (const auto known = answers_.find(device.get()); known != answers_.end()) return known->second;
  Selection answer = Selection::Error;
  if (const Result<bool> matches = run(*device)) answer = *matches ? Selection::Yes : Selection::No;
  if (memory_.answers < kMostSelectorAnswers) {
    ++memory_.answers;
    memory_.devices.try_emplace(device.get(), device);
    answers_.emplace(device.get(), answer);
  }
  return answer;
}

cel::Mismatch DeviceSelector::explain(const DeviceContents& device) const {
  return expression_ ? expression_->explain(ViewedDevice(device).view()) : cel::Mismatch();
}

std::string DeviceSelector::error_on(const DeviceContents& device) const {
  const Result<bool> matches = run(device);
  return matches ? "" : matches.error().message;
}

Selection test_all(std::span<DeviceSelector* const> selectors, const Boxed<DeviceContents>& device) {
  for (DeviceSelector* selector : selectors) {
    if (const Selection answer = selector->test(device); answer != Selection::Yes) return answer;
  }
  return Selection::Yes;
}

void SelectorCache::add_to(std::vector<DeviceSelector*>& selectors, std::span<const Symbol> expressions) {
  for (const Symbol& text : expressions)
    selectors.push_back(&selectors_.try_emplace(text, text, memory_).first->second);
}

}  // namespace plimsoll
