#include <csignal>
#include <cstdio>
#include <exception>

#include "cmd/daemon.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

int run(std::span<const std::string> arguments) {
  const Result<DaemonOptions> options = parse_daemon_options(arguments);
  if (!options) {
    fmt::print(stderr, "plimsoll: {}\nRun plimsoll --help for the flags.\n", escape_controls(options.error().message));
    return kExitUsage;
  }
  if (options->show_help || options->show_version) {
    fmt::print("{}", options->show_help ? daemon_help() : "plimsoll " PLIMSOLL_VERSION "\n");
    return 0;
  }
  log::set_verbosity(options->verbosity);
  const Result<> outcome = run_daemon(*options);
  if (!outcome) log::error("{}", outcome.error().message);
  return outcome ? 0 : kExitFailure;
}

}  // namespace
}  // namespace plimsoll

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return plimsoll::run(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plimsoll: %s\n", error.what());
    return plimsoll::kExitFailure;
  }
}
