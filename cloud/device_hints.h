// Reads the devices that a group's annotation or tag states, in the same form whatever the provider:
//
//     gpu.nvidia.com=8,type=gpu,productName=NVIDIA A100,capacity:memory=40Gi; dra.net=2,rdma=true
#pragma once

#include "scaling/model/group.h"

namespace plimsoll {

// More than any node has. A larger number is a slip, which would cost memory for each planned node.
constexpr int kMostHintedDevices = 1024;

// Gives the hints a pool for each driver that the text names, in place of any that they have for it. `source` names the
// annotation or tag. A text with any mistake is ignored whole, and adds to the warnings.
void add_device_hints(Hints& hints, std::string_view text, std::string_view source, std::vector<std::string>& warnings);

// The same for so many devices of which only `type` = `gpu` is known.
void add_gpu_hints(Hints& hints, std::string_view driver, int count, std::string_view source,
                   std::vector<std::string>& warnings);

}  // namespace plimsoll
