// Shell completion. A shell's script only asks this program, which answers from its flag tables and reads no cluster.
#pragma once

#include <span>
#include <string>

#include "support/result.h"

namespace plimsoll {

// For `plimsoll completion SHELL`. The arguments include the command.
Result<std::string> completion_script(std::span<const std::string> arguments);

// The candidates for the last argument, in the form that kubectl expects of a plugin: one on each line, perhaps with a
// tab and a description; then ":0" if file names will do, or else ":4". For --flag=x they are the values alone.
std::string complete_arguments(std::span<const std::string> arguments, bool is_plugin);

}  // namespace plimsoll
