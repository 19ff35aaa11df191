// The gzip format, so that what is stored can be read with ordinary tools too.
#pragma once

#include <string_view>

#include "support/result.h"

namespace plimsoll {

std::string gzip(std::string_view text);
// Fails if it is damaged, or holds more than `limit` bytes.
Result<std::string> gunzip(std::string_view bytes, size_t limit);

}  // namespace plimsoll
