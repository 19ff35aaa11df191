// Text for a terminal.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "scaling/plan/plan.h"

namespace plimsoll {

using Rows = std::vector<std::vector<std::string>>;

// Aligns the columns. Control characters are escaped, so that nothing from a cluster can move the cursor.
std::string table_of(const Rows& rows, std::string_view indent = "");
std::string line_of(std::string_view text);

// Nothing in the text is taken for markup. The first row is the heading.
std::string markdown_text(std::string_view text);
std::string markdown_table(const Rows& rows);

// "1 pod", "2 pods".
std::string counted(size_t count, std::string_view noun);

// By owner: "12 pods of default/web, pod default/lonely".
std::string summarise_pods(std::span<const PodRef> pods);

// Without a size there is not even an estimate.
inline bool has_price(const GroupSummary& group) { return group.node_template || !group.price.is_estimate(); }
// An estimate is marked with "~".
std::string price_text(const Price& price);

}  // namespace plimsoll
