// Turns what was planned and done into entries of the history.
#pragma once

#include "controller/history/history.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

// It then has a `group`.
Json group_entry(HistoryKind kind, Time time, const GroupId& group, std::string_view summary);

// `price` is that of one of the group's nodes.
Json order_entry(const Resize& resize, const Price& price, Time now);
Json removal_entry(const Removal& removal, const Price& price, Time now);
// For the entry with that id, group and node.
Json result_entry(const Json& of, std::string_view outcome, Time now, std::string_view summary);

}  // namespace plimsoll
