// Publishes what each pass made of requests, buffers, quotas and gangs. A feature that is off has no series.
#pragma once

#include "controller/report/metrics.h"
#include "scaling/batch/buffer_sizes.h"
#include "scaling/plan/plan.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class BatchGauges {
 public:
  BatchGauges(Metrics& metrics, const BatchSettings& settings) : metrics_(metrics), settings_(settings) {}

  void turned(Time now);
  void publish(const Cluster& cluster, const BufferSizes& sizes, const Plan& plan, Time now);

 private:
  struct Sizing {
    Time awaited_since = kNever;
    bool is_new = true;  // It has never had an answer.
  };

  void set_requests(std::span<const RequestVerdict> verdicts);
  void set_buffers(std::span<const BufferVerdict> verdicts);
  void set_quotas(const Table<CapacityQuota>& quotas, std::span<const QuotaUse> uses);
  void follow_sizing(const BufferSizes& sizes, Time now);

  Metrics& metrics_;
  const BatchSettings& settings_;
  std::map<ObjectKey, Sizing> sizing_;
};

}  // namespace plimsoll
