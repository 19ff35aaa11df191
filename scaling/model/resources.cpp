#include "scaling/model/resources.h"

#include <algorithm>
#include <array>

namespace plimsoll {

Resources::Resources(std::initializer_list<Amount> amounts) {
  for (const auto& [name, amount] : amounts) set(name, amount);
}

std::vector<Resources::Amount> Resources::all() const {
  std::vector<Amount> amounts{{kCpu, cpu_}, {kMemory, memory_}, {kPodSlots, pods_}};
  std::erase_if(amounts, [](const Amount& amount) { return amount.second == 0; });
  amounts.insert(amounts.end(), others_.begin(), others_.end());
  return amounts;
}

int64_t Resources::get(const Symbol& name) const {
  if (name == kCpu) return cpu_;
  if (name == kMemory) return memory_;
  if (name == kPodSlots) return pods_;
  const auto found = std::ranges::find(others_, name, &Amount::first);
  return found != others_.end() ? found->second : 0;
}

void Resources::set(const Symbol& name, int64_t amount) {
  if (name == kCpu) {
    cpu_ = amount;
  } else if (name == kMemory) {
    memory_ = amount;
  } else if (name == kPodSlots) {
    pods_ = amount;
  } else if (const auto found = std::ranges::find(others_, name, &Amount::first); found == others_.end()) {
    if (amount != 0) others_.emplace(std::ranges::lower_bound(others_, name, {}, &Amount::first), name, amount);
  } else if (amount != 0) {
    found->second = amount;
  } else {
    others_.erase(found);
  }
}

void Resources::set(const Symbol& name, Quantity quantity) {
  const bool checked = name == kCpu || name == kMemory || name == kPodSlots || name == kEphemeralStorage ||
                       is_extended(name) || name.view().starts_with("hugepages-") ||
                       name.view().starts_with("attachable-volumes-");
  if (checked) set(name, std::max<int64_t>(0, name == kCpu ? quantity.milli() : quantity.whole()));
}

Resources& Resources::add(const Resources& other, int64_t times) {
  cpu_ += other.cpu_ * times;
  memory_ += other.memory_ * times;
  pods_ += other.pods_ * times;
  for (const auto& [name, amount] : other.others_) set(name, get(name) + (amount * times));
  return *this;
}

void Resources::raise_to(const Resources& other) {
  for (const auto& [name, amount] : other.all()) set(name, std::max(get(name), amount));
}

bool is_extended(const Symbol& resource) { return resource.view().find('/') != std::string_view::npos; }

bool is_gpu(const Symbol& resource) {
  constexpr std::array<std::string_view, 5> kGpus{"nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi",
                                                  "gpu.intel.com/xe", "microsoft.com/directx"};
  return std::ranges::count(kGpus, resource.view()) > 0;
}

std::string format_amount(const Symbol& resource, int64_t amount) {
  if (resource == kCpu) return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  constexpr int64_t kMebi = int64_t{1} << 20U;
  const bool in_bytes =
      resource == kMemory || resource == kEphemeralStorage || resource.view().starts_with("hugepages-");
  if (!in_bytes || amount < kMebi) return std::to_string(amount);
  const double mebibytes = static_cast<double>(amount) / kMebi;
  return mebibytes < 1024 ? fmt::format("{:.5g}Mi", mebibytes) : fmt::format("{:.5g}Gi", mebibytes / 1024);
}

}  // namespace plimsoll
