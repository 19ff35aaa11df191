#include "scaling/groups/devices.h"

#include <algorithm>
#include <array>

#include "scaling/groups/device_kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kWitnesses = 2;

// Such as nvidia.com/mig-1g.5gb or volcano.sh/vgpu-number for nvidia.com/gpu. A network card is no stand-in for a GPU.
bool could_stand_for(const Symbol& offered, const Symbol& device) {
  const auto in_its_name = [&](const char* word) { return offered.view().find(word) != std::string_view::npos; };
  return is_extended(offered) && std::ranges::none_of(std::array{"hostdev", "rdma", "sriov", "mlnx"}, in_its_name) &&
         (cut(offered.view(), '/').before == cut(device.view(), '/').before ||
          (is_gpu(device) && std::ranges::any_of(std::array{"gpu", "cuda", "slice"}, in_its_name)));
}

bool offers_gpus_both_ways(const GroupState& group) {
  const std::optional<NodeSample>& sample = group.record->sample;
  return sample && !sample->provisional && count_gpus(sample->allocatable) > 0 &&
         count_published_gpus(sample->devices) > 0;
}

// Calls visit(name, amount) for each device in `wanted` that is not offered in any form.
void for_missing_devices(const Resources& offered, const NodeDevices& published, const Resources& wanted,
                         const GroupState& group, const auto& visit) {
  const Hints& hints = group.reported->hints;
  for (const Resources::Amount& device : wanted.others()) {
    if (!is_extended(device.first) || offered.get(device.first) > 0) continue;
    if (is_gpu(device.first) && count_published_gpus(published) > 0 && !offers_gpus_both_ways(group)) continue;
    // A node may offer the whole device for a moment, before it is split.
    const auto stands_in = [&](const Resources::Amount& other) {
      return wanted.get(other.first) == 0 && hints.capacity.get(other.first) == 0 &&
             could_stand_for(other.first, device.first);
    };
    if (std::ranges::none_of(offered.others(), stands_in)) visit(device.first, device.second);
  }
}

// What the remembered node offered, and what else the hints promise.
Resources promised_devices(const GroupState& group) {
  const Hints& hints = group.reported->hints;
  const std::optional<NodeSample>& sample = group.record->sample;
  const Resources seen = sample ? sample->allocatable : Resources();
  Resources promised = seen;
  for_missing_devices(seen, sample ? sample->devices : NodeDevices(), hints.capacity, group,
                      [&](const Symbol& name, int64_t count) { promised.set(name, count); });
  return promised;
}

bool is_short_of(const NodeInfo& info, const Resources& promised, const GroupState& group) {
  bool is_short = false;
  for_missing_devices(info.node.allocatable, info.devices.pools, promised, group,
                      [&](const Symbol& /*name*/, int64_t /*count*/) { is_short = true; });
  return is_short;
}

// The hints' devices are worth another try once the nodes that lacked them have gone.
bool has_given_up_devices(const GroupState& group) {
  return group.record->history.without_devices.size() >= kWitnesses;
}

}  // namespace

bool lacks_devices(const NodeInfo& info, const GroupState& group) {
  const std::optional<NodeSample>& sample = group.record->sample;
  return is_short_of(info, sample && has_given_up_devices(group) ? sample->allocatable : promised_devices(group),
                     group);
}

void follow_devices(GroupState& group, std::span<const InstanceState* const> ready) {
  std::set<Symbol>& without = group.record->history.without_devices;
  if (ready.empty() && has_given_up_devices(group)) without.clear();
  const Resources promised = promised_devices(group);
  for (const InstanceState* machine : ready) {
    if (!is_short_of(*machine->node_info, promised, group)) {
      without.clear();
      return;
    }
    if (without.size() < kWitnesses) without.insert(machine->node_info->node.name);
  }
}

void take_usual_devices(NodeSample& sample, const GroupState& group, std::span<const InstanceState* const> ready) {
  const Node& first = ready.front()->node_info->node;
  const std::optional<Birth>& birth = group.record->history.birth;
  std::map<Symbol, std::vector<int64_t>> counts;
  for (const InstanceState* machine : ready) {
    for (const auto& [name, count] : machine->node_info->node.allocatable.others()) {
      if (is_extended(name)) counts[name].push_back(count);
    }
  }
  for (auto& [name, each] : counts) {
    each.resize(ready.size());
    std::ranges::sort(each);
    const int64_t usual = each[each.size() / 2];
    const int64_t own = first.allocatable.get(name);
    const auto stands_in = [&, &name = name](const Resources::Amount& other) {
      return could_stand_for(other.first, name);
    };
    const bool is_short = usual > own && (own > 0 || std::ranges::none_of(first.allocatable.others(), stands_in));
    // A GPU that only one node offers is more likely the others' broken driver.
    const bool is_extra = usual == 0 && !is_gpu(name) && (!birth || birth->node != first.name);
    if (!is_short && !is_extra) continue;
    sample.capacity.set(name, usual);
    sample.allocatable.set(name, usual);
  }
}

void keep_devices(NodeSample& sample, const GroupState& group) {
  if (has_given_up_devices(group)) return;
  const Resources offered = sample.allocatable;
  for_missing_devices(offered, sample.devices, promised_devices(group), group, [&](const Symbol& name, int64_t count) {
    sample.capacity.set(name, count);
    sample.allocatable.set(name, count);
  });
}

}  // namespace plimsoll
