#pragma once

#include "scaling/model/labels.h"
#include "support/result.h"

namespace plimsoll {

// The syntax of kubectl's --selector: "a=b,c!=d,e in (f,g),h,!i,j>1". The empty text matches everything.
Result<Selector> parse_selector(std::string_view text);

}  // namespace plimsoll
