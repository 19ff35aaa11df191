// What a command line asks for, by the program's name and the first word that is no flag's value.
//
// The daemon deletes machines, so it starts only when nothing suggests that something else was meant: never as
// kubectl's plugin, and never beside a word that is not understood. Under upstream's names such a word gets only a
// warning, because upstream ignores it and a Deployment that has one must still start.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cmd/commands.h"
#include "support/result.h"

namespace plimsoll {

struct Invocation {
  using Mode = plimsoll::Mode;

  Mode mode = Mode::Daemon;
  std::vector<std::string> arguments;  // For the mode's own parser.
  bool is_plugin = false;
  std::vector<std::string> warnings;
};

Result<Invocation> read_invocation(std::string_view program, std::span<const std::string> arguments);

// Empty if there is none, or if a flag that no mode has comes first. A word that is no command is returned too.
std::string command_among(std::span<const std::string> arguments);

}  // namespace plimsoll
