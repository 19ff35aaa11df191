// Device selectors, each parsed once and run once on each distinct device.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <span>

#include "scaling/cel/expression.h"
#include "scaling/model/devices.h"

namespace plimsoll {

enum class Selection : uint8_t { No, Yes, Error };

class DeviceSelector {
 public:
  // The devices that answers are kept for, which are held so that no other takes their address.
  struct Memory {
    absl::flat_hash_map<const DeviceContents*, Boxed<DeviceContents>> devices;
    size_t answers = 0;
  };

  DeviceSelector(const Symbol& text, Memory& memory);

  // Why the expression is not understood. Empty if it is.
  const Symbol& fault() const { return fault_; }
  Selection test(const Boxed<DeviceContents>& device);
  // For a device that it does not select.
  cel::Mismatch explain(const DeviceContents& device) const;
  // For one on which it fails.
  std::string error_on(const DeviceContents& device) const;

 private:
  Result<bool> run(const DeviceContents& device) const;

  Result<cel::Expression> expression_;
  Symbol fault_;
  Memory& memory_;
  absl::flat_hash_map<const DeviceContents*, Selection> answers_;
};

// The first answer that is not Yes.
Selection test_all(std::span<DeviceSelector* const> selectors, const Boxed<DeviceContents>& device);

class SelectorCache {
 public:
  SelectorCache() = default;
  SelectorCache(const SelectorCache&) = delete;
  SelectorCache& operator=(const SelectorCache&) = delete;

  // The selectors last as long as the cache.
  void add_to(std::vector<DeviceSelector*>& selectors, std::span<const Symbol> expressions);

 private:
  DeviceSelector::Memory memory_;
  absl::node_hash_map<Symbol, DeviceSelector> selectors_;
};

}  // namespace plimsoll
