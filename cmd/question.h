// The commands that only read: their command line, and the settings that they take over from a daemon.
#pragma once

#include "cmd/connection.h"
#include "cmd/daemon_options.h"
#include "inspect/gates.h"
#include "inspect/history_answer.h"

namespace plimsoll {

enum class OutputFormat { Table, Json, Markdown };

struct QuestionOptions : DaemonOptions {
  enum class Topic { Plan, Pod, Owner, Node, Group, Status, History, Compare, Snapshot, Ui };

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
  bool uses_daemon_settings = true;
  HistoryQuery history;
  std::string dry_run_url;
  std::vector<std::string> arguments;  // As they were typed.

  bool reads_cluster() const {
    return files.empty() || !kubeconfig.empty() || !contexts.workload.empty() || !contexts.management.empty();
  }
};

// Those that the daemon does not have.
Flags question_flags(QuestionOptions& options);
// The first word among the arguments is the command. `autoscaler.about.settings` then holds the settings in effect.
Result<QuestionOptions> parse_question_options(std::span<const std::string> arguments);
// The same command line on top of those settings. A flag that was typed replaces theirs.
Result<QuestionOptions> with_settings(const QuestionOptions& options, const PublishedSettings& settings);
// The program is what a user types to start it.
std::string question_help(std::string_view program);

}  // namespace plimsoll
