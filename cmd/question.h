// `plimsoll plan` and `plimsoll explain`: their command line, and their wiring to a cluster and to files.
#pragma once

#include "cmd/daemon_options.h"

namespace plimsoll {

struct QuestionOptions : DaemonOptions {
  enum class Topic { Plan, Pod, Node, Group };

  Topic topic = Topic::Plan;
  std::string subject;
  std::vector<std::string> files;
  bool as_json = false;
  Duration timeout = 2min;
};

// Those that the daemon does not have.
Flags question_flags(QuestionOptions& options);
// The arguments begin with the command.
Result<QuestionOptions> parse_question_options(std::span<const std::string> arguments);
std::string question_help();

// Prints the answer on standard output.
Result<> run_question(const QuestionOptions& options);

}  // namespace plimsoll
