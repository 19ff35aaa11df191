// Reading small files and the environment.
#pragma once

#include <functional>
#include <string>

#include "support/result.h"

namespace plimsoll {

// Refuses a file larger than `limit` bytes without reading the rest of it.
Result<std::string> read_file(const std::string& path, size_t limit);

// Looks up an environment variable; empty when it is not set. Passed in, so that tests need not change the real one.
using Environment = std::function<std::string(const char* name)>;
std::string process_environment(const char* name);

}  // namespace plimsoll
