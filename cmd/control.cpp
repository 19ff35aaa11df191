#include "cmd/control.h"

#include "cmd/connection.h"
#include "cmd/question.h"
#include "controller/pause_codec.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Result<> read_selectors(const std::vector<std::string>& words, PauseRequest& request) {
  request.lifts = words.front() == "resume";
  request.scope = request.lifts ? Pause::Scope::All : Pause::Scope::ScaleDown;
  if (request.lifts && (request.length || !request.reason.empty()))
    return invalid("only pause has --for and --reason; leave them out");
  if (words.size() > 2) return invalid("unexpected word {}; put a reason in quotes, after --reason=", quote(words[2]));
  if (words.size() == 1) return {};
  const std::optional<Pause::Scope> scope = Pause::parse_scope(words[1]);
  if (!scope) return invalid("{} is not scale-down, scale-up or all; a group goes after --group=", quote(words[1]));
  request.scope = *scope;
  return {};
}

Task<Result<>> edit_and_print(kube::Client& client, const ControlOptions& options) {
  const Result<std::vector<std::string>> lines =
      co_await edit_pauses(client, options.autoscaler.ns, options.autoscaler.status_name, options.request);
  if (!lines) co_return failure_of(lines);
  for (const std::string& line : *lines) fmt::print("{}\n", escape_controls(line));
  co_return Result<>();
}

}  // namespace

Flags control_flags(ControlOptions& options) {
  PauseRequest& request = options.request;
  Flags flags;
  flags.section("Pauses");
  flags.add("group", "ID", "", "Only this group, by its id or the last part of that",
            [&](std::string_view text) -> Result<> {
              // An unset shell variable must not widen it to the whole cluster, and a second flag must not drop the
              // first.
              if (trim(text).empty())
                return invalid("it is empty; name a group, or leave the flag out for all of them");
              if (!request.group.empty()) return invalid("it is given twice; run the command once for each group");
              request.group = trim(text);
              return {};
            });
  flags.add("for", "DURATION", "", "How long the pause lasts; until it is resumed if unset",
            [&](std::string_view text) {
              return parse_duration(text).and_then([&](Duration length) -> Result<> {
                if (length < 1s) return invalid("{} is too short; it must be at least 1s", quote(text));
                request.length = length;
                return {};
              });
            });
  flags.add("reason", "TEXT", "", "Why, for whoever comes across it", [&](std::string_view text) -> Result<> {
    if (text.size() > kLongestPauseReason)
      return invalid("it has {} bytes, above the limit of {}; shorten it", text.size(), kLongestPauseReason);
    request.reason = trim(text);
    return {};
  });
  flags.add("context", options.context, "The kubeconfig's context to use; its current one if unset");
  flags.add("timeout", options.timeout, "How long the cluster may take to answer", 1ms);
  flags.abbreviate('n', "namespace");
  return flags;
}

Result<ControlOptions> parse_control_options(std::span<const std::string> arguments) {
  ControlOptions options;
  options.log.threshold = log::Severity::Warning;
  options.log.for_terminal = true;
  return daemon_flags(options, control_flags(options))
      .parse(arguments)
      .and_then([&](const std::vector<std::string>& words) {
        return options.show_help || options.show_version ? Result<>() : read_selectors(words, options.request);
      })
      .and_then([&] { return complete(options); })
      .map([&] {
        options.request.is_trial = options.autoscaler.dry_run;
        use_usual_kubeconfig(options);
        return options;
      });
}

std::string control_help(std::string_view program) {
  ControlOptions defaults;
  return fmt::format(
      "Stops and restarts scaling. The pause is stored in the cluster, so no daemon need be running.\n\n"
      "Usage: {0} pause [scale-down|scale-up|all] [flags]     scale-down unless you say; it covers consolidation\n"
      "       {0} resume [scale-down|scale-up|all] [flags]    all unless you say; --group also clears back-offs\n\n"
      "--kubeconfig names the workload cluster, and --namespace or -n the daemon's namespace (default kube-system).\n"
      "--dry-run stores nothing.\n{1}",
      program, control_flags(defaults).help());
}

Result<> run_control(const ControlOptions& options) {
  const auto opened = Connection::open_workload(options, options.context);
  if (!opened) return failure_of(opened);
  return (*opened)->run_to_end(edit_and_print((*opened)->workload, options), options.timeout);
}

}  // namespace plimsoll
