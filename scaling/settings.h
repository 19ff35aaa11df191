// What the flags decide about scaling. None of it changes from one pass to the next.
#pragma once

#include "scaling/model/controls.h"
#include "scaling/model/limits.h"
#include "scaling/model/price.h"

namespace plimsoll {

struct GroupStateSettings {
  TaintSettings taints;
  int ok_unready_count = 3;
  double max_unready_percent = 45;
  PriceSettings prices;
};

struct BackOffSettings {
  Duration initial = 5min;
  Duration longest = 30min;
  Duration forget_after = 3h;
};

struct BalanceSettings {
  bool enabled = false;
  std::vector<Symbol> ignored_labels;
  std::vector<Symbol> deciding_labels;  // If any are named, only these are compared.
  double memory_ratio = 0.015;
  double allocatable_ratio = 0.05;
  double free_ratio = 0.05;
};

enum class Expander { LeastWaste, MostPods, LeastNodes, Priority, Price, Random };

struct ScaleUpSettings {
  std::vector<Expander> expanders;  // With none, price if some group states one, and otherwise least-waste.
  int max_nodes_per_pass = 1000;
  Duration new_pod_delay{};
  Duration max_wave_wait = 5min;  // Zero orders every mix at once.
  bool steers_pods = false;
  bool enforce_min_size = false;
  bool needs_ready_node = false;
};

struct EvictionSettings {
  bool skip_system_pods = true;
  bool skip_local_storage = true;
  bool skip_custom_controllers = true;
  Duration system_pod_timeout = 1h;
  int min_replicas = 0;
  bool surges = false;  // For the pods that do not say.
};

struct ScaleDownSettings {
  bool enabled = true;
  bool remove_unready = true;
  bool ignore_mirror_utilization = false;
  EvictionSettings eviction;
  Duration delay_after_add = 10min;
  Duration delay_after_delete{};
  Duration delay_after_failure = 3min;
  Duration recheck_after_failure = 5min;  // For the node itself.
  bool delays_are_local = false;
  int max_removals = 10;
  int max_drains = 1;
  int max_evictions_per_hour = 0;  // Zero means no limit.
  Symbol owner;                    // Tells this autoscaler's removals from another's in the same cluster.
};

struct ConsolidationSettings {
  bool enabled = false;
  double least_saving = 0.1;      // As a share of the old nodes' price.
  double saving_per_pod = 0.002;  // An hour, on top of that.
  int max_evictions_per_hour = 100;
};

struct BatchSettings {
  bool serves_requests = false;
  Symbol processor_instance;
  Duration request_back_off = 1min;  // Between two orders for one request. It doubles.
  Duration longest_request_back_off = 10min;
  bool resolves_buffers = false;  // Into their status.
  bool holds_buffers = false;
  bool obeys_quotas = false;
};

struct ScalingSettings {
  BatchSettings batch;
  GroupStateSettings groups;
  ScaleUpSettings scale_up;
  ScaleDownSettings scale_down;
  ConsolidationSettings consolidation;
  BalanceSettings balance;
  ClusterLimits limits;
  BackOffSettings back_off;
  Schedules schedules;  // For all groups, beside their own.
};

}  // namespace plimsoll
