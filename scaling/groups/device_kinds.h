// A node's published devices by their make: "eight of these and two of those", whatever their slots and serial numbers.
#pragma once

#include "scaling/model/devices.h"
#include "support/sentence.h"

namespace plimsoll {

struct DeviceKind {
  Symbol driver;
  std::vector<DeviceAttribute> attributes;
  NamedQuantities capacities;
  int count = 0;

  // As the annotation for devices has it: "gpu.nvidia.com=8,type=gpu,capacity:memory=40Gi".
  std::string str() const;
  bool operator==(const DeviceKind&) const = default;
};

// Those of the usable pools, in the order of first appearance.
std::vector<DeviceKind> kinds_of(const NodeDevices& devices);

// An attribute that no device of another node has the same value of, such as a UUID.
bool identifies_device(const DeviceAttribute& attribute);

// By its driver's name or its devices' `type`, since nothing in the API says so. A network card is none.
bool holds_gpus(const DevicePool& pool);
// Partitions are not counted, but show that there is at least one.
int64_t count_published_gpus(const NodeDevices& devices);

// Versions, which change with an upgrade of the driver, may differ.
bool have_same_devices(const NodeDevices& a, const NodeDevices& b);

struct DeviceDifference {
  enum class Kind { Missing, Extra, Unlike };

  Symbol driver;
  Kind kind;
  Sentence why;
};

// At most one for each driver. A real device may have more attributes and capacities than were predicted.
std::vector<DeviceDifference> compare_devices(const std::vector<DeviceKind>& real,
                                              const std::vector<DeviceKind>& predicted);

}  // namespace plimsoll
