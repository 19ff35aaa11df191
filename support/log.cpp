#include "support/log.h"

#include <absl/time/clock.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "support/text.h"

namespace plimsoll::log {
namespace {

std::atomic<int> current_verbosity = 0;
Sink current_sink;

}  // namespace

void set_verbosity(int level) { current_verbosity = level; }
int verbosity() { return current_verbosity; }
void set_sink(Sink sink) { current_sink = std::move(sink); }

void write(Severity severity, std::source_location where, std::string_view message) {
  if (current_sink) {
    current_sink(severity, message);
    return;
  }
  const std::string_view path = where.file_name();
  const std::string line = fmt::format("{}{} {:7} {}:{}] {}\n", static_cast<char>(severity),
                                       absl::FormatTime("%m%d %H:%M:%E6S", absl::Now(), absl::UTCTimeZone()), gettid(),
                                       path.substr(path.rfind('/') + 1), where.line(), escape_controls(message));
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace plimsoll::log
