#include "cloud/oci/hints.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr double kGibibyte = 1U << 30U;

// Zero if it is absent or absurd.
double amount(const Json& value) {
  const double number = parse_number(value.text()).value_or(0);
  return number > 0 && number < 1e6 ? number : 0;
}

// "A1" in VM.Standard.A1.Flex. VM.GPU.A10.1 names its GPU, and has an x86 host.
std::string_view arm_family(std::string_view shape) {
  const std::vector<std::string_view> parts = split(shape, '.');
  const auto family = std::ranges::find_if(
      parts, [](std::string_view part) { return remove_prefix(part, "A") && parse_integer(part); });
  return family == parts.end() || std::ranges::count(parts, "GPU") > 0 ? "" : *family;
}

Result<Resources> capacity_of(const Launch& launch, const Json& listed) {
  const Json& config = launch.shape_config;
  const bool configured = amount(config["ocpus"]) > 0 || amount(config["vcpus"]) > 0;
  const double cpus_per_ocpu = arm_family(launch.shape) == "A1" ? 1 : 2;
  double cpus = amount((configured ? config : listed)["ocpus"]) * cpus_per_ocpu;
  if (cpus == 0) cpus = amount(config["vcpus"]);
  double memory = amount(config["memoryInGBs"]);
  if (memory == 0) memory = configured ? cpus / cpus_per_ocpu : amount(listed["memoryInGBs"]);
  if (cpus < 1 || memory == 0)
    return invalid("shape {} is not in the compartment's shape list, and the pool gives no OCPUs", quote(launch.shape));

  const double pods =
      amount(launch.node_pool["nodeConfigDetails"]["nodePoolPodNetworkOptionDetails"]["maxPodsPerNode"]);
  const double boot = amount(launch.boot_source["bootVolumeSizeInGBs"]);
  return Resources{{kCpu, static_cast<int64_t>(cpus) * 1000},
                   {kMemory, static_cast<int64_t>(memory * kGibibyte)},
                   {kPodSlots, pods > 0 ? static_cast<int64_t>(pods) : 110},
                   {"nvidia.com/gpu", static_cast<int64_t>(amount(listed["gpus"]))},
                   {kEphemeralStorage, static_cast<int64_t>((boot > 0 ? boot : 50) * kGibibyte)}};
}

void apply_storage_tag(Hints& hints, const Json& node_pool, std::vector<std::string>& warnings) {
  constexpr std::string_view kTag = "cluster-autoscaler/node-ephemeral-storage";
  std::string text = node_pool["freeformTags"][kTag].str();
  std::erase(text, ' ');
  if (const Result<Quantity> size = Quantity::parse(text)) {
    hints.capacity.set(kEphemeralStorage, *size);
    hints.origins.resources[kEphemeralStorage] = fmt::format("the tag {}", kTag);
  } else if (!text.empty()) {
    warnings.push_back(fmt::format("ignoring tag {}: {}", kTag, size.error().message));
  }
}

void add_kubelet_taints(Hints& hints, std::string_view arguments, std::vector<std::string>& warnings) {
  constexpr std::string_view kFlag = "-register-with-taints";
  const size_t at = arguments.find(kFlag);
  if (at == std::string_view::npos) return;
  std::string_view list = arguments.substr(at + kFlag.size());
  list.remove_prefix(std::min(list.find_first_not_of("= \"'"), list.size()));
  for (const std::string_view entry : split(list.substr(0, list.find_first_of(" \t\r\n\"'")), ',')) {
    const std::optional<Taint> taint = parse_taint(entry);
    if (taint && taint->effect != Effect::Any) {
      put_taint(hints.taints, *taint);
      hints.origins.taints[taint->key] = "the pool's kubelet-extra-args";
    } else if (!entry.ends_with('-')) {
      warnings.push_back(fmt::format("skipping {} in kubelet-extra-args; write key=value:NoSchedule", quote(entry)));
    }
  }
}

std::string_view zone_of(const Json& placement) {
  const std::string_view domain = placement["availabilityDomain"].text();
  return domain.substr(domain.find(':') + 1);
}

void add_labels(Hints& hints, const Launch& launch) {
  for (const Json& label : launch.node_pool["initialNodeLabels"].items()) {
    hints.labels.set(label["key"].text(), label["value"].text());
    hints.origins.labels[label["key"].text()] = "the pool's initialNodeLabels";
  }
  const Json::Array& placements = launch.placements.items();
  for (size_t i = 0; placements.size() > 1 && i < placements.size(); ++i)
    hints.zones.emplace_back(zone_of(placements[i]));
  const Json first = placements.empty() ? Json() : placements.front();
  const std::vector<std::string_view> ocid = split(launch.pool_id, '.');
  const Json::Array& fault_domains = first["faultDomains"].items();
  const Symbol arch = arm_family(launch.shape).empty() ? "amd64" : "arm64";
  const Labels own{{kOsLabel, "linux"},
                   {"beta.kubernetes.io/os", "linux"},
                   {kArchLabel, arch},
                   {"beta.kubernetes.io/arch", arch},
                   {kInstanceTypeLabel, launch.shape},
                   {kRegionLabel, ocid.size() > 3 ? ocid[3] : ""},
                   {kZoneLabel, zone_of(first)},
                   {"oci.oraclecloud.com/fault-domain",
                    fault_domains.empty() || launch.node_pool.is_null() ? "" : fault_domains.front().text()}};
  for (const auto& [key, value] : own) {
    if (!value.empty()) hints.labels.set(key, value);
  }
}

}  // namespace

Result<Hints> hints_for(const Launch& launch, const Json& listed, std::vector<std::string>& warnings) {
  const Result<Resources> capacity = capacity_of(launch, listed);
  if (!capacity) return failure_of(capacity);
  Hints hints{.capacity = *capacity, .origins = {.others = "the pool's shape and placement"}};
  apply_storage_tag(hints, launch.node_pool, warnings);
  add_labels(hints, launch);
  if (capacity->get("nvidia.com/gpu") > 0) hints.default_taints.push_back({"nvidia.com/gpu", "", Effect::NoSchedule});
  add_kubelet_taints(hints, launch.node_pool["nodeMetadata"]["kubelet-extra-args"].text(), warnings);
  return hints;
}

}  // namespace plimsoll::oci
