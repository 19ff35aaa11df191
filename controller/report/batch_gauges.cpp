#include "controller/report/batch_gauges.h"

namespace plimsoll {

// Each pass sizes every buffer that is not awaited, and a turn with nothing to plan stands for a pass.
void BatchGauges::turned(Time now) {
  if (!settings_.resolves_buffers) return;
  for (const bool is_new : {false, true}) {
    Time oldest = now;
    for (const auto& [key, sizing] : sizing_) {
      if (sizing.is_new == is_new) oldest = std::min(oldest, sizing.awaited_since);
    }
    metrics_.set(series::kOldestBuffer, static_cast<double>(unix_seconds(oldest)),
                 {{"new_buffer", is_new ? "true" : "false"}});
  }
}

void BatchGauges::follow_sizing(const BufferSizes& sizes, Time now) {
  std::erase_if(sizing_, [&](const auto& entry) { return !sizes.contains(entry.first); });
  for (const auto& [key, size] : sizes) {
    Sizing& sizing = sizing_[key];
    if (size.state == BufferSize::State::Awaited) {
      sizing.awaited_since = std::min(sizing.awaited_since, now);
    } else {
      sizing = {.is_new = false};
    }
  }
}

void BatchGauges::publish(const Cluster& cluster, const BufferSizes& sizes, const Plan& plan, Time now) {
  if (settings_.serves_requests) set_requests(plan.scale_up.requests);
  if (settings_.resolves_buffers) follow_sizing(sizes, now);
  if (settings_.holds_buffers) set_buffers(plan.scale_up.buffers);
  if (settings_.obeys_quotas) set_quotas(cluster.batch.quotas, plan.quotas);
  if (!cluster.has_seen(GangSystem::Volcano) && !cluster.has_seen(GangSystem::Coscheduling)) return;
  const auto is_member = [&](const Pod* pod) { return cluster.batch.is_gang_member(*pod->shape); };
  metrics_.set(series::kGangPods, static_cast<double>(std::ranges::count_if(cluster.waiting_pods(), is_member)));
}

void BatchGauges::set_requests(std::span<const RequestVerdict> verdicts) {
  using enum RequestVerdict::State;
  const auto count = [&](RequestVerdict::State state) {
    return static_cast<int>(std::ranges::count(verdicts, state, &RequestVerdict::state));
  };
  metrics_.set_each(series::kProvisioningRequests, "state",
                    {{"provisioned", count(Found) + count(Booked)},
                     {"awaiting_nodes", count(AwaitingNodes)},
                     {"no_capacity", count(NoCapacity)},
                     {"template_missing", count(TemplateMissing)}});
}

void BatchGauges::set_buffers(std::span<const BufferVerdict> verdicts) {
  BufferVerdict total;
  for (const BufferVerdict& verdict : verdicts) {
    total.ready += verdict.ready;
    total.awaited += verdict.awaited;
    total.unserved += verdict.unserved;
  }
  metrics_.set_each(series::kBufferPods, "state",
                    {{"ready", total.ready}, {"awaiting_nodes", total.awaited}, {"unserved", total.unserved}});
}

void BatchGauges::set_quotas(const Table<CapacityQuota>& quotas, std::span<const QuotaUse> uses) {
  std::map<Metrics::Tags, double> used;
  std::map<Metrics::Tags, double> limits;
  const auto add = [](auto& samples, const Symbol& quota, const std::map<Symbol, int64_t>& amounts) {
    for (const auto& [name, amount] : amounts) {
      samples[{{"quota", quota.str()}, {"resource", name.str()}}] =
          static_cast<double>(amount) / (name == kCpu ? 1000 : 1);
    }
  };
  for (const QuotaUse& use : uses) add(used, use.name, use.used);
  for (const auto& [key, quota] : quotas) {
    if (quota.nodes) add(limits, key.name, quota.limits);
  }
  metrics_.replace(series::kQuotaUsed, used);
  metrics_.replace(series::kQuotaLimit, limits);
}

}  // namespace plimsoll
