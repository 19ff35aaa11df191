#include "cmd/commands.h"

#include <fmt/core.h>
#include <algorithm>

#include "support/text.h"

namespace plimsoll {

std::span<const Command> all_commands() {
  using enum Mode;
  static constexpr Command kCommands[] = {
      {"plan", Question, "[flags]", "Print what the daemon would do now"},
      {"explain", Question, "KIND/NAME [flags]", "Print why, for a pod, workload, node or group"},
      {"status", Question, "[flags]", "Print the daemon, its groups and what is wrong"},
      {"history", Question, "[flags]", "Print what was decided, why, and what came of it"},
      {"compare", Question, "--from=URL [flags]", "Print how a dry run compares with the autoscaler in charge"},
      {"snapshot", Question, "[flags]", "Print all that decisions read, for plan -f or a bug report"},
      {"ui", Question, "[flags]", "Serve a read-only page"},
      {"pause", Control, "[scale-down|scale-up|all] [flags]", "Stop scaling for a while"},
      {"resume", Control, "[scale-down|scale-up|all] [flags]", "Lift a pause, or clear a group's back-offs"},
      {"proportional", Proportional, "[flags]", "Scale workloads with the cluster"},
      {"completion", CompletionScript, "bash|zsh|fish", "Print a script for the shell"},
  };
  return kCommands;
}

const Command* find_command(std::string_view name) {
  const auto found = std::ranges::find(all_commands(), name, &Command::name);
  return found != all_commands().end() ? &*found : nullptr;
}

std::string list_commands(bool is_plugin) {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    if (!is_plugin || command.mode != Mode::Proportional) names.emplace_back(command.name);
  }
  return fmt::format("{} and {}", join({names.begin(), names.end() - 1}, ", "), names.back());
}

}  // namespace plimsoll
