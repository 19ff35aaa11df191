#include "cmd/invocation.h"

#include <algorithm>

#include "cmd/control.h"
#include "cmd/proportional.h"
#include "cmd/question.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// What follows an unknown flag may be its value, so the search ends there.
std::string first_word(const Flags& flags, std::span<const std::string> arguments) {
  const std::vector<Flags::Item> items = flags.itemise(arguments);
  const auto first = std::ranges::find(items, nullptr, &Flags::Item::flag);
  return first != items.end() && first->kind == Flags::Item::Kind::Word ? first->text : "";
}

// One sentence for each word but the command.
std::vector<std::string> stray_words(const Flags& flags, std::span<const std::string> arguments,
                                     std::string_view command) {
  std::vector<std::string> complaints;
  const Flags::Flag* before = nullptr;
  for (const Flags::Item& item : flags.itemise(arguments)) {
    const Flags::Flag* previous = std::exchange(before, item.flag);
    if (item.kind != Flags::Item::Kind::Word) continue;
    if (!command.empty() && item.text == command) {
      command = {};
    } else if (previous != nullptr && previous->form.empty() && parse_flag_boolean(item.text)) {
      complaints.push_back(fmt::format("unexpected word {0}, which is not the value of --{1}; write --{1}={2}",
                                       quote(item.text), previous->name, item.text));
    } else {
      complaints.push_back(fmt::format("unexpected word {}; a flag is written --name=value", quote(item.text)));
    }
  }
  return complaints;
}

Result<Invocation> judge_stray_words(Invocation invocation, const Flags& flags, std::string_view command,
                                     bool is_tolerated) {
  const std::vector<std::string> complaints = stray_words(flags, invocation.arguments, command);
  if (complaints.empty()) return invocation;
  // The word may be the value of a misspelt flag, and then that is the mistake to name.
  if (const auto parsed = flags.parse(invocation.arguments); !parsed) return failure_of(parsed);
  if (!is_tolerated) return invalid("{}", complaints.front());
  for (const std::string& complaint : complaints) invocation.warnings.push_back("ignoring the " + complaint);
  return invocation;
}

// With no command, kubectl's plugin only prints its help or its version.
Result<Invocation> without_command_as_plugin(Invocation invocation, const std::string& word) {
  if (!word.empty() && word != "help")
    return invalid("unknown command {}; under kubectl the commands are {}", quote(word), list_commands(true));
  invocation.mode = Mode::Question;
  if (std::ranges::count(invocation.arguments, "--version") == 0)
    invocation.arguments.insert(invocation.arguments.begin(), "--help");
  return invocation;
}

Result<Invocation> as_daemon(Invocation invocation, const std::string& word, bool is_upstream_name) {
  QuestionOptions scratch;
  const Flags own = question_flags(scratch);
  const Flags all = daemon_flags(scratch, own);
  if (!is_upstream_name && !word.empty() && !parse_flag_boolean(word))
    return invalid("unknown command {}; the commands are {}", quote(word), list_commands(false));
  return judge_stray_words(std::move(invocation), all, "", is_upstream_name)
      .and_then([&](Invocation judged) -> Result<Invocation> {
        for (const Flags::Item& item : all.itemise(judged.arguments)) {
          if (item.flag != nullptr && own.find(item.flag->name) != nullptr) {
            return invalid("--{} is a flag of plan and explain, or of another command; give that command",
                           item.flag->name);
          }
        }
        return judged;
      });
}

}  // namespace

std::string command_among(std::span<const std::string> arguments) {
  QuestionOptions question;
  ProportionalOptions proportional;
  std::string word = first_word(daemon_flags(question, question_flags(question)), arguments);
  if (!word.empty()) return word;
  ControlOptions control;
  for (const auto& [flags, mode] : {std::pair(proportional_flags(proportional), Mode::Proportional),
                                    std::pair(daemon_flags(control, control_flags(control)), Mode::Control)}) {
    const Command* command = find_command(first_word(flags, arguments));
    if (command != nullptr && command->mode == mode) return std::string(command->name);
  }
  return word;
}

Result<Invocation> read_invocation(std::string_view program, std::span<const std::string> arguments) {
  program = program.substr(program.rfind('/') + 1);
  Invocation invocation{.arguments = {arguments.begin(), arguments.end()}, .is_plugin = program.starts_with("kubectl")};
  const bool asks_for_candidates = !arguments.empty() && arguments.front() == "__complete";
  if (asks_for_candidates || program.starts_with("kubectl_complete")) {
    if (asks_for_candidates) invocation.arguments.erase(invocation.arguments.begin());
    invocation.mode = Mode::Complete;
    return invocation;
  }

  const std::string command = command_among(arguments);
  const bool is_upstream_proportional = program == "cluster-proportional-autoscaler";
  if (is_upstream_proportional || (command == "proportional" && !invocation.is_plugin)) {
    invocation.mode = Mode::Proportional;
    ProportionalOptions scratch;
    return judge_stray_words(std::move(invocation), proportional_flags(scratch), "proportional",
                             is_upstream_proportional);
  }
  if (const Command* known = find_command(command); known != nullptr && known->mode != Mode::Proportional) {
    invocation.mode = known->mode;
    return invocation;
  }
  if (invocation.is_plugin) return without_command_as_plugin(std::move(invocation), command);
  return as_daemon(std::move(invocation), command, program == "cluster-autoscaler");
}

}  // namespace plimsoll
