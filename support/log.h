// The process's log, in klog's text or JSON format. Each message is one line, whatever text it carries.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <source_location>
#include <string_view>
#include <type_traits>

namespace plimsoll {
class Json;
}  // namespace plimsoll

namespace plimsoll::log {

enum class Severity : char { Info = 'I', Warning = 'W', Error = 'E' };

struct Settings {
  int verbosity = 0;
  bool as_json = false;
  bool for_terminal = false;            // Text without the time and the place.
  Severity threshold = Severity::Info;  // Lesser messages are dropped.
};

// Call it before any thread starts. Unless it is for a terminal, the log is written in the background from then on, and
// loses lines rather than wait for its reader.
void configure(const Settings& settings);
int verbosity();

// Replaces standard error as the destination. Call it before any thread starts; null restores the default.
using Sink = std::function<void(Severity, std::string_view message)>;
void set_sink(Sink sink);

void write(Severity severity, std::source_location where, std::string_view message);

// One line with a JSON object in it: after the name in the text format, and as a member of that name in JSON.
void structured(std::string_view name, const Json& object,
                std::source_location where = std::source_location::current());

// A format string that remembers where it was written.
template <typename... Args>
struct Located {
  consteval Located(const char* format, std::source_location where = std::source_location::current())
      : format(format), where(where) {}
  fmt::format_string<Args...> format;
  std::source_location where;
};
template <typename... Args>
using Format = Located<std::type_identity_t<Args>...>;

template <typename... Args>
void info(Format<Args...> text, Args&&... args) {
  write(Severity::Info, text.where, fmt::format(text.format, std::forward<Args>(args)...));
}
template <typename... Args>
void warning(Format<Args...> text, Args&&... args) {
  write(Severity::Warning, text.where, fmt::format(text.format, std::forward<Args>(args)...));
}
template <typename... Args>
void error(Format<Args...> text, Args&&... args) {
  write(Severity::Error, text.where, fmt::format(text.format, std::forward<Args>(args)...));
}
// Shown from --v=4.
template <typename... Args>
void detail(Format<Args...> text, Args&&... args) {
  if (verbosity() >= 4) write(Severity::Info, text.where, fmt::format(text.format, std::forward<Args>(args)...));
}

}  // namespace plimsoll::log
