// What the page asks for, as JSON. It is not a public interface: the page and the program are always of one release.
#pragma once

#include "controller/history/history.h"
#include "inspect/history_answer.h"

namespace plimsoll {

// The status, each node with how full it is, and the pending pods by workload.
Json cluster_data(const Snapshot& snapshot, const Plan& plan);
// What `explain node` says, and the node's pods. The node must exist.
Result<Json> node_data(Snapshot& snapshot, const NodeInfo& info);
// The newest entries that match, and samples enough for a chart.
Json history_data(const History& history, const HistoryQuery& query, Time now);
// The pods whose names have the text in them.
Json pod_search_data(const Cluster& cluster, std::string_view text);

}  // namespace plimsoll
