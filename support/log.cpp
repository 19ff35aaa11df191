#include "support/log.h"

#include <absl/time/clock.h>
#include <unistd.h>
#include <array>
#include <cstdio>
#include "support/background_writer.h"
#include "support/json.h"
#include "support/text.h"

namespace plimsoll::log {

namespace {

constexpr std::array<const char*, 3> kLevels{"info", "warning", "error"};

Settings current_settings;
Sink current_sink;
std::optional<BackgroundWriter> background;

size_t rank_of(Severity severity) { return std::string_view("IWE").find(static_cast<char>(severity)); }

std::string json_line(Severity severity, const std::string& caller, std::string_view message) {
  const Json::Number milliseconds{fmt::format("{:.3f}", absl::ToDoubleMilliseconds(absl::Now() - absl::UnixEpoch()))};
  return Json::object(
             {{"ts", milliseconds}, {"caller", caller}, {"level", kLevels.at(rank_of(severity))}, {"msg", message}})
      .dump();
}

std::string text_line(Severity severity, const std::string& caller, std::string_view message) {
  if (current_settings.for_terminal) {
    return fmt::format("plimsoll: {}: {}", kLevels.at(rank_of(severity)), escape_controls(message));
  }
  return fmt::format("{}{} {:7} {}] {}", static_cast<char>(severity),
                     absl::FormatTime("%m%d %H:%M:%E6S", absl::Now(), absl::UTCTimeZone()), gettid(), caller,
                     escape_controls(message));
}

std::string line_for(Severity severity, std::source_location where, std::string_view message) {
  const std::string_view path = where.file_name();
  const std::string caller = fmt::format("{}:{}", path.substr(path.rfind('/') + 1), where.line());
  return (current_settings.as_json ? json_line : text_line)(severity, caller, message) + "\n";
}

}  // namespace

void configure(const Settings& settings) {
  current_settings = settings;
  if (settings.for_terminal) return;
  background.emplace(STDERR_FILENO, [](size_t lines) {
    return line_for(Severity::Warning, std::source_location::current(),
                    fmt::format("dropped {} lines of the log, because standard error was not being read", lines));
  });
}
int verbosity() { return current_settings.verbosity; }
void set_sink(Sink sink) { current_sink = std::move(sink); }

void write(Severity severity, std::source_location where, std::string_view message) {
  if (current_sink) {
    current_sink(severity, message);
    return;
  }
  if (rank_of(severity) < rank_of(current_settings.threshold)) return;
  const std::string line = line_for(severity, where, message);
  if (background) {
    background->write(line);
  } else {
    std::fwrite(line.data(), 1, line.size(), stderr);
  }
}

}  // namespace plimsoll::log
