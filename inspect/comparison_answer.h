// The answer of `plimsoll compare`.
#pragma once

#include "support/json.h"

namespace plimsoll {

// The findings as a dry run serves them, with what they cannot tell. Fails for anything else.
Result<Json> comparison_answer(std::string_view findings);
std::string comparison_in_words(const Json& answer);

}  // namespace plimsoll
