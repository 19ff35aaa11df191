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

Json json_fields(Severity severity, const std::string& caller, std::string_view message) {
  const Json::Number milliseconds{fmt::format("{:.3f}", absl::ToDoubleMilliseconds(absl::Now() - absl::UnixEpoch()))};
  return Json::object(
      {{"ts", milliseconds}, {"caller", caller}, {"level", kLevels.at(rank_of(severity))}, {"msg", message}});
}

std::string text_line(Severity severity, const std::string& caller, std::string_view message) {
  if (current_settings.for_terminal) {
    return fmt::format("plimsoll: {}: {}", kLevels.at(rank_of(severity)), escape_controls(message));
  }
  return fmt::format("{}{} {:7} {}] {}", static_cast<char>(severity),
                     absl::FormatTime("%m%d %H:%M:%E6S", absl::Now(), absl::UTCTimeZone()), gettid(), caller,
                     escape_controls(message));
}

std::string caller_of(std::source_location where) {
  const std::string_view path = where.file_name();
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), where.line());
}

std::string line_for(Severity severity, std::source_location where, std::string_view message) {
  const std::string caller = caller_of(where);
  return (current_settings.as_json ? json_fields(severity, caller, message).dump()
                                   : text_line(severity, caller, message)) +
         "\n";
}

void emit(Severity severity, const std::string& line) {
  if (rank_of(severity) < rank_of(current_settings.threshold)) return;
  if (background) {
    background->write(line);
  } else {
    std::fwrite(line.data(), 1, line.size(), stderr);
  }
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
  } else {
    emit(severity, line_for(severity, where, message));
  }
}

void structured(std::string_view name, const Json& object, std::source_location where) {
  if (current_sink || !current_settings.as_json) {
    write(Severity::Info, where, fmt::format("{}: {}", name, object.dump()));
    return;
  }
  Json line = json_fields(Severity::Info, caller_of(where), name);
  line.edit(name) = object;
  emit(Severity::Info, line.dump() + "\n");
}

}  // namespace plimsoll::log
