#include "cmd/completion.h"

#include <algorithm>

#include "cmd/connection.h"
#include "cmd/control.h"
#include "cmd/invocation.h"
#include "cmd/proportional.h"
#include "cmd/question.h"
#include "inspect/explain_kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::string_view kBashScript = R"sh(# Load it with: source <(plimsoll completion bash)
_plimsoll() {
  # bash cuts words at = and :, so they are joined again, and only the last piece is replaced.
  local words=() piece= before= i
  for ((i = 1; i <= COMP_CWORD; i++)); do
    piece=${COMP_WORDS[i]}
    if ((i > 1)) && [[ $piece == [=:] || $before == [=:] ]]; then
      words[${#words[@]} - 1]+=$piece
    else
      words+=("$piece")
    fi
    before=$piece
  done
  [[ $piece != [=:] ]] || piece=
  local typed=${words[${#words[@]} - 1]} program=${COMP_WORDS[0]} line
  [[ $typed != -*=* ]] || typed=${typed#*=}
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :4) ;;
      *)
        line=${line%%$'\t'*}
        printf -v line %q "${line#"${typed%"$piece"}"}"
        COMPREPLY+=("$line")
        ;;
    esac
  done < <("${program/#\~/$HOME}" __complete "${words[@]}" 2>/dev/null)
  return 0
}
complete -F _plimsoll plimsoll kubectl-plimsoll
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef plimsoll kubectl-plimsoll
# Load it with: source <(plimsoll completion zsh)
_plimsoll() {
  local -a lines
  lines=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  local directive=${lines[-1]} tab=$'\t'
  lines[-1]=()
  compset -P 1 '-*='
  if [[ $directive == :0 ]]; then
    _files
  else
    lines=("${(@)lines//:/\\:}")
    lines=("${(@)lines/$tab/:}")
    _describe plimsoll lines
  fi
}
if [[ ${funcstack[1]} == _plimsoll ]]; then
  _plimsoll "$@"
else
  compdef _plimsoll plimsoll kubectl-plimsoll
fi
)sh";

constexpr std::string_view kFishScript = R"sh(# Load it with: plimsoll completion fish | source
function __plimsoll_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l flag (string match -r -- '^-[^=]*=' "$typed")
    set -l lines ($words[1] __complete $words[2..] "$typed" 2>/dev/null)
    if test "$lines[-1]" = :0
        set lines (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$typed")) :0
    end
    set -e lines[-1]
    for line in $lines
        printf '%s%s\n' "$flag" $line
    end
end
complete -c plimsoll -f -a '(__plimsoll_complete)'
complete -c kubectl-plimsoll -f -a '(__plimsoll_complete)'
)sh";

constexpr std::pair<std::string_view, std::string_view> kShellScripts[] = {
    {"bash", kBashScript}, {"zsh", kZshScript}, {"fish", kFishScript}};

struct Candidates {
  std::vector<std::string> lines;
  bool takes_files = false;
};

Candidates flag_candidates(const Flags& flags) {
  Candidates candidates;
  for (const Flags::Flag& flag : flags.all()) {
    if (flag.listed == Flags::Listed::Everywhere)
      candidates.lines.push_back(fmt::format("--{}\t{}", flag.name, flag.help));
  }
  return candidates;
}

Candidates value_candidates(const Flags::Flag& flag, const std::vector<Flags::Item>& earlier) {
  if (flag.form.empty()) return {{"true", "false"}};
  if (flag.name == "context" || flag.name == "management-context") {
    DaemonOptions options;
    for (const Flags::Item& item : earlier) {
      if (item.text == "--kubeconfig") options.kubeconfig = item.value.value_or("");
    }
    use_usual_kubeconfig(options);
    std::vector<std::string> names = kube::list_contexts(options.kubeconfig);
    std::erase_if(names, [](const std::string& name) { return escape_controls(name) != name; });
    return {names};
  }
  Candidates candidates{flag.choices,
                        flag.name == "filename" || flag.name == "kubeconfig" || flag.name == "cloud-config"};
  if (flag.name == "cloud-provider") {
    for (const ProviderDescriptor* provider : all_providers()) candidates.lines.emplace_back(provider->name);
  }
  return candidates;
}

Candidates word_candidates(std::string_view command, ptrdiff_t earlier_words, bool is_plugin) {
  Candidates candidates;
  std::vector<std::string>& lines = candidates.lines;
  if (earlier_words == 0) {
    for (const Command& each : all_commands()) {
      if (!is_plugin || each.mode != Mode::Proportional)
        lines.push_back(fmt::format("{}\t{}", each.name, each.summary));
    }
  } else if (earlier_words == 1 && (command == "pause" || command == "resume")) {
    lines = {"scale-down", "scale-up", "all"};
  } else if (earlier_words == 1 && command == "explain") {
    for (const KnownKind& known : explainable_kinds()) lines.push_back(to_lower(known.kind));
  } else if (earlier_words == 1 && command == "completion") {
    for (const auto& [shell, script] : kShellScripts) lines.emplace_back(shell);
  }
  return candidates;
}

}  // namespace

Result<std::string> completion_script(std::span<const std::string> arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0)
    return "Prints the script that completes commands and flags.\n\nUsage: plimsoll completion bash|zsh|fish\n";
  if (arguments.size() != 2) return invalid("completion takes one word and no flags: bash, zsh or fish");
  for (const auto& [shell, script] : kShellScripts) {
    if (shell == arguments[1]) return std::string(script);
  }
  return invalid("there is no completion for {}; use bash, zsh or fish", quote(arguments[1]));
}

std::string complete_arguments(std::span<const std::string> arguments, bool is_plugin) {
  std::string_view typed = arguments.empty() ? std::string_view() : arguments.back();
  const std::span<const std::string> earlier = arguments.first(arguments.empty() ? 0 : arguments.size() - 1);
  const std::string command = command_among(earlier);
  QuestionOptions question;
  ProportionalOptions proportional;
  ControlOptions control;
  const Mode mode = find_command(command) != nullptr ? find_command(command)->mode : Mode::Daemon;
  Flags flags = daemon_flags(question, question_flags(question));
  if (mode == Mode::Proportional) flags = proportional_flags(proportional);
  if (mode == Mode::Control) flags = daemon_flags(control, control_flags(control));
  const std::vector<Flags::Item> items = flags.itemise(earlier);

  Candidates candidates;
  if (!items.empty() && items.back().flag != nullptr && !items.back().value) {
    candidates = value_candidates(*items.back().flag, items);
  } else if (!typed.starts_with('-')) {
    candidates =
        word_candidates(command, std::ranges::count(items, Flags::Item::Kind::Word, &Flags::Item::kind), is_plugin);
  } else if (!cut(typed, '=').found) {
    candidates = flag_candidates(flags);
  } else if (const Flags::Flag* flag = flags.itemise(arguments.last(1)).front().flag) {
    candidates = value_candidates(*flag, items);
    typed = cut(typed, '=').after;
  }
  std::string text;
  for (const std::string& line : candidates.lines) {
    if (line.starts_with(typed)) text += line + '\n';
  }
  return text + (candidates.takes_files ? ":0\n" : ":4\n");
}

}  // namespace plimsoll
