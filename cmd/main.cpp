#include <csignal>
#include <cstdio>
#include <exception>

#include "cmd/daemon.h"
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

template <typename Options>
int run_mode(const Result<Options>& options, std::string (*help)(), Result<> (*run)(const Options&)) {
  if (!options) return usage_error(options.error().message);
  if (options->show_help || options->show_version) {
    fmt::print("{}", options->show_help ? help() : "plimsoll " PLIMSOLL_VERSION "\n");
    return 0;
  }
  log::configure(options->log);
  for (const std::string& warning : options->warnings) log::warning("{}", warning);
  const Result<> outcome = run(*options);
  if (!outcome) log::error("{}", outcome.error().message);
  return outcome ? 0 : kExitFailure;
}

int run(std::string_view program, std::span<const std::string> arguments) {
  program = program.substr(program.rfind('/') + 1);
  const std::string_view command =
      arguments.empty() || arguments.front().starts_with('-') ? std::string_view() : arguments.front();
  if (program == "cluster-proportional-autoscaler" || command == "proportional") {
    return run_mode(parse_proportional_options(arguments), proportional_help, run_proportional);
  }
  if (command == "plan" || command == "explain")
    return run_mode(parse_question_options(arguments), question_help, run_question);
  // Upstream ignores a stray word, but a mistyped command must not start something that deletes machines.
  if (program != "cluster-autoscaler" && !command.empty()) {
    return usage_error(
        fmt::format("unknown command {}; the commands are plan, explain and proportional", quote(command)));
  }
  return run_mode(parse_daemon_options(arguments), daemon_help, run_daemon);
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
