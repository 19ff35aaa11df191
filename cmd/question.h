// `plimsoll plan` and `plimsoll explain`: their command line, and their wiring to a cluster and to files.
#pragma once

#include "cmd/connection.h"
#include "cmd/daemon_options.h"
#include "inspect/gates.h"

namespace plimsoll {

enum class OutputFormat { Table, Json, Markdown };

struct QuestionOptions : DaemonOptions {
  enum class Topic { Plan, Pod, Owner, Node, Group };

  Topic topic = Topic::Plan;
  std::string kind;  // Of an owner, as it was written. For a group, the kind that its id begins with, if one was given.
  std::string subject;
  std::vector<std::string> files;
  Contexts contexts;
  std::string default_namespace;  // Empty leaves it to the context.
  OutputFormat format = OutputFormat::Table;
  Gates gates;
  Duration timeout = 2min;
  std::optional<Time> at;

  bool reads_cluster() const {
    return files.empty() || !kubeconfig.empty() || !contexts.workload.empty() || !contexts.management.empty();
  }
};

// Those that the daemon does not have.
Flags question_flags(QuestionOptions& options);
// The first word among the arguments is the command.
Result<QuestionOptions> parse_question_options(std::span<const std::string> arguments);
// The program is what a user types to start it.
std::string question_help(std::string_view program);

// Unless one was given, finds the kubeconfig as kubectl does. With none, the pod's account is used.
void use_usual_kubeconfig(DaemonOptions& options);

// Prints the answer on standard output, and returns the exit code.
Result<int> run_question(const QuestionOptions& options);

}  // namespace plimsoll
