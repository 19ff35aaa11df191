// The answer of `plimsoll history`, and of `explain node` for a node that is gone.
#pragma once

#include "controller/history/history.h"
#include "inspect/explain.h"

namespace plimsoll {

struct HistoryQuery {
  std::optional<Duration> last;  // With neither of these: a day, or all of it for one node or pod.
  std::optional<Time> since;
  std::string group;
  std::string node;
  std::string pod;  // NAMESPACE/NAME.

  Time start(Time now) const;
};

// The entries that match, and their totals.
Json history_answer(const History& history, const HistoryQuery& query, Time now);
std::string history_in_words(const Json& answer);

// Fails if the history does not know the node either.
Result<std::string> explain_gone_node(const History& history, std::string_view name, ExplainAs form);

}  // namespace plimsoll
