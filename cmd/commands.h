// The words that choose what the program does. Help, completion and the choice itself all read this one table.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace plimsoll {

enum class Mode { Daemon, Proportional, Question, Control, CompletionScript, Complete };

struct Command {
  std::string_view name;
  Mode mode;
  std::string_view arguments;
  std::string_view summary;
};

std::span<const Command> all_commands();
// Null if there is none of that name.
const Command* find_command(std::string_view name);
// "plan, explain and completion". kubectl's plugin runs no daemon.
std::string list_commands(bool is_plugin);

}  // namespace plimsoll
