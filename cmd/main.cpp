#include <csignal>
#include <cstdio>
#include <exception>

#include "cmd/answers.h"
#include "cmd/completion.h"
#include "cmd/control.h"
#include "cmd/daemon.h"
#include "cmd/invocation.h"
#include "cmd/proportional.h"
#include "cmd/question.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

int usage_error(std::string_view message) {
  fmt::print(stderr, "plimsoll: {}\nAdd --help for the flags.\n", escape_controls(message));
  return kExitUsage;
}

int exit_code_of(const Result<>& /*success*/) { return 0; }
int exit_code_of(const Result<int>& success) { return *success; }

// A mode that succeeds may choose its exit code, by returning one.
template <typename Options, typename Outcome>
int run_mode(const Invocation& invocation, const Result<Options>& options, const std::function<std::string()>& help,
             Outcome (*run)(const Options&)) {
  if (!options) return usage_error(options.error().message);
  if (options->show_help || options->show_version) {
    fmt::print("{}", options->show_help ? help() : "plimsoll " PLIMSOLL_VERSION "\n");
    return 0;
  }
  log::configure(options->log);
  for (const auto* warnings : {&invocation.warnings, &options->warnings}) {
    for (const std::string& warning : *warnings) log::warning("{}", warning);
  }
  const Outcome outcome = run(*options);
  if (!outcome) log::error("{}", outcome.error().message);
  return outcome ? exit_code_of(outcome) : kExitFailure;
}

int print_or_refuse(const Result<std::string>& text) {
  if (!text) return usage_error(text.error().message);
  fmt::print("{}", *text);
  return 0;
}

int run(std::string_view program, std::span<const std::string> all_arguments) {
  const Result<Invocation> invocation = read_invocation(program, all_arguments);
  if (!invocation) return usage_error(invocation.error().message);
  const std::vector<std::string>& arguments = invocation->arguments;
  const char* typed = invocation->is_plugin ? "kubectl plimsoll" : "plimsoll";
  switch (invocation->mode) {
    case Invocation::Mode::Question:
      return run_mode(
          *invocation, parse_question_options(arguments), [&] { return question_help(typed); }, run_question);
    case Invocation::Mode::Control:
      return run_mode(*invocation, parse_control_options(arguments), [&] { return control_help(typed); }, run_control);
    case Invocation::Mode::Proportional:
      return run_mode(*invocation, parse_proportional_options(arguments), proportional_help, run_proportional);
    case Invocation::Mode::CompletionScript:
      return print_or_refuse(completion_script(arguments));
    case Invocation::Mode::Complete:
      return print_or_refuse(complete_arguments(arguments, invocation->is_plugin));
    case Invocation::Mode::Daemon:
      break;
  }
  return run_mode(*invocation, parse_daemon_options(arguments), daemon_help, run_daemon);
}

}  // namespace
}  // namespace plimsoll

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const std::vector<std::string> words(argv, argv + argc);
    return plimsoll::run(words.at(0), std::span(words).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plimsoll: %s\n", error.what());
    return plimsoll::kExitFailure;
  }
}
