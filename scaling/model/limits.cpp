#include "scaling/model/limits.h"

namespace plimsoll {
namespace {

constexpr double kGibibyte = 1U << 30U;

double cores(int64_t millicores) { return static_cast<double>(millicores) / 1000; }
double gibibytes(int64_t bytes) { return static_cast<double>(bytes) / kGibibyte; }

// A virtual kubelet reports a capacity that no machine has, and so may any node by mistake.
bool has_real_capacity(const Node& node) {
  static const Symbol kType = "type";
  constexpr double kMostCores = 100'000;
  return node.labels.get(kType).view() != "virtual-kubelet" && cores(node.capacity.cpu()) < kMostCores &&
         node.capacity.memory() < Quantity::kLargest;
}

}  // namespace

int64_t count_gpus(const Resources& resources) {
  int64_t gpus = 0;
  for (const auto& [name, amount] : resources.others()) gpus += is_gpu(name) ? amount : 0;
  return gpus;
}

void ClusterTotals::add(const Node& node, int64_t times) {
  nodes_ += times;
  if (!has_real_capacity(node)) return;
  millicores_ += times * node.capacity.cpu();
  memory_ += times * node.capacity.memory();
  const Symbol* type = node.labels.find(limits_->gpu_label);
  if (type != nullptr && limits_->gpus.contains(*type)) gpus_[*type] += times * count_gpus(node.capacity);
}

const char* ClusterTotals::exceeded_by(const Node& node) const {
  ClusterTotals after = *this;
  after.add(node);
  if (limits_->max_nodes > 0 && after.nodes_ > limits_->max_nodes) return "--max-nodes-total";
  if (cores(after.millicores_) > static_cast<double>(limits_->cores.max)) return "--cores-total";
  if (gibibytes(after.memory_) > static_cast<double>(limits_->memory_gib.max)) return "--memory-total";
  const auto gpus = after.gpus_.find(node.labels.get(limits_->gpu_label));
  if (gpus != after.gpus_.end() && gpus->second > limits_->gpus.at(gpus->first).max) return "--gpu-total";
  return nullptr;
}

const char* ClusterTotals::undercut_without(const Node& node) const {
  ClusterTotals after = *this;
  after.add(node, -1);
  if (cores(after.millicores_) < static_cast<double>(limits_->cores.min)) return "--cores-total";
  if (gibibytes(after.memory_) < static_cast<double>(limits_->memory_gib.min)) return "--memory-total";
  const auto gpus = after.gpus_.find(node.labels.get(limits_->gpu_label));
  if (gpus != after.gpus_.end() && gpus->second < limits_->gpus.at(gpus->first).min) return "--gpu-total";
  return nullptr;
}

}  // namespace plimsoll
