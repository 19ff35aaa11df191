// Devices as amounts of a resource, one for each driver, for the estimates that compare groups.
//
// The unit is a millionth of a piece of hardware: of a device, or of a set of counters that partitions draw on. A
// partition or a share counts for the largest fraction that it takes. No pod is ever placed by these numbers.
#pragma once

#include <span>

#include "scaling/model/devices.h"

namespace plimsoll {

constexpr int64_t kWholeDevice = 1'000'000;

// From 0 to 1.
double fraction_of(Quantity part, Quantity whole);
// Null when absent.
const Quantity* find_counter(std::span<const CounterSet> sets, const Symbol& set, const Symbol& counter);
int64_t pieces_of_hardware(const DevicePool& pool);

Resources device_capacity(const NodeDevices& pools);
Resources device_load(const NodeDevices& pools, std::span<const DeviceUse> uses);
inline Resources device_load(const DeviceStock& stock) { return device_load(stock.pools, stock.uses); }

}  // namespace plimsoll
