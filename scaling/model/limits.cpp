#include "scaling/model/limits.h"

#include <algorithm>
#include <array>

namespace plimsoll {
namespace {

constexpr double kGibibyte = 1U << 30U;

double cores(int64_t millicores) { return static_cast<double>(millicores) / 1000; }
double gibibytes(int64_t bytes) { return static_cast<double>(bytes) / kGibibyte; }

// Any node may by mistake report a capacity that no machine has.
bool has_real_capacity(const Node& node) {
  constexpr double kMostCores = 100'000;
  return cores(node.capacity.cpu()) < kMostCores && node.capacity.memory() < Quantity::kLargest;
}

}  // namespace

bool is_virtual(const Node& node) {
  static const Symbol kType = "type";
  const auto is_its_taint = [](const Taint& taint) { return taint.key.view().starts_with("virtual-kubelet.io/"); };
  return node.labels.get(kType).view() == "virtual-kubelet" || std::ranges::any_of(node.taints, is_its_taint);
}

int64_t count_gpus(const Resources& resources) {
  int64_t gpus = 0;
  for (const auto& [name, amount] : resources.others()) gpus += is_gpu(name) ? amount : 0;
  return gpus;
}

const char* flag_of(Limit limit) {
  return std::array{"--max-nodes-total", "--cores-total", "--memory-total", "--gpu-total"}.at(
      static_cast<size_t>(limit));
}

void ClusterTotals::add(const Node& node, int64_t times) {
  if (is_virtual(node)) return;
  nodes_ += times;
  if (!has_real_capacity(node)) return;
  millicores_ += times * node.capacity.cpu();
  memory_ += times * node.capacity.memory();
  const Symbol* type = node.labels.find(limits_->gpu_label);
  if (type != nullptr && limits_->gpus.contains(*type)) gpus_[*type] += times * count_gpus(node.capacity);
}

std::optional<Limit> ClusterTotals::exceeded_by(const Node& node) const {
  ClusterTotals after = *this;
  after.add(node);
  if (limits_->max_nodes > 0 && after.nodes_ > limits_->max_nodes) return Limit::Nodes;
  if (cores(after.millicores_) > static_cast<double>(limits_->cores.max)) return Limit::Cores;
  if (gibibytes(after.memory_) > static_cast<double>(limits_->memory_gib.max)) return Limit::Memory;
  const auto gpus = after.gpus_.find(node.labels.get(limits_->gpu_label));
  if (gpus != after.gpus_.end() && gpus->second > limits_->gpus.at(gpus->first).max) return Limit::Gpus;
  return std::nullopt;
}

std::optional<Limit> ClusterTotals::undercut_without(const Node& node) const {
  ClusterTotals after = *this;
  after.add(node, -1);
  if (cores(after.millicores_) < static_cast<double>(limits_->cores.min)) return Limit::Cores;
  if (gibibytes(after.memory_) < static_cast<double>(limits_->memory_gib.min)) return Limit::Memory;
  const auto gpus = after.gpus_.find(node.labels.get(limits_->gpu_label));
  if (gpus != after.gpus_.end() && gpus->second < limits_->gpus.at(gpus->first).min) return Limit::Gpus;
  return std::nullopt;
}

}  // namespace plimsoll
