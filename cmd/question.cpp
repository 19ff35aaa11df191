#include "cmd/question.h"

#include <fmt/ranges.h>
#include <set>

#include "cmd/answers.h"
#include "cmd/commands.h"
#include "inspect/explain_kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Topic = QuestionOptions::Topic;

constexpr std::pair<std::string_view, OutputFormat> kOutputFormats[] = {
    {"table", OutputFormat::Table}, {"json", OutputFormat::Json}, {"markdown", OutputFormat::Markdown}};

std::vector<std::string> output_format_names() {
  std::vector<std::string> names;
  for (const auto& [name, format] : kOutputFormats) names.emplace_back(name);
  return names;
}

Result<OutputFormat> parse_output_format(std::string_view text) {
  for (const auto& [name, format] : kOutputFormats) {
    if (name == text) return format;
  }
  return invalid("{} is not a format; the formats are {}", quote(text), join(output_format_names(), ", "));
}

Result<std::string> parse_default_namespace(std::string_view text) {
  if (text.empty() || is_valid_object_name(text)) return std::string(text);
  return invalid("{} is not a namespace; use lower-case letters, digits and dashes", quote(text));
}

void choose_topic(std::string_view kind, QuestionOptions& options) {
  for (const auto& [name, topic] :
       {std::pair("Pod", Topic::Pod), std::pair("Node", Topic::Node), std::pair("Group", Topic::Group)}) {
    if (!names_kind(kind, name, "v1")) continue;
    options.topic = topic;
    return;
  }
  options.topic = Topic::Owner;
  options.kind = kind;
  // Cluster API and OpenShift have these in API groups of their own.
  for (const char* name : {"MachineDeployment", "MachineSet", "MachinePool"}) {
    if (!names_kind(cut(kind, '.').before, name, "")) continue;
    options.topic = Topic::Group;
    options.kind = name;
  }
}

// The flags that only some commands have. One that was quietly ignored would mislead.
Result<> check_own_flags(std::string_view command, const std::vector<Flags::Item>& items) {
  constexpr std::pair<std::string_view, std::string_view> kOwners[] = {
      {"fail-on-unserved", "plan"}, {"max-cost-increase", "plan"}, {"since", "history"},
      {"group", "history"},         {"node", "history"},           {"pod", "history"},
      {"from", "compare"},          {"at", "plan explain status"}, {"filename", "plan explain status ui"}};
  for (const Flags::Item& item : items) {
    for (const auto& [flag, commands] : kOwners) {
      if (item.flag != nullptr && item.flag->name == flag && std::ranges::count(split(commands, ' '), command) == 0)
        return invalid("only {} has --{}; leave it out", fmt::join(split(commands, ' '), " or "), flag);
    }
  }
  return {};
}

Result<> read_since(std::string_view text, HistoryQuery& query) {
  const std::optional<int> days = text.ends_with('d') ? parse_size(text.substr(0, text.size() - 1)) : std::nullopt;
  query.since = parse_time(text);
  query.last = days ? Duration(std::min(*days, 10'000) * 24h) : parse_duration(text).value_or(Duration());
  if (query.since || query.last > Duration()) return {};
  return invalid("{} is not a duration such as 90m or 7d, or a time such as 2030-01-31T03:00:00Z", quote(text));
}

Result<> read_topic(const std::vector<std::string>& words, QuestionOptions& options) {
  if (words.empty()) return invalid("give a command: {}", list_commands(true));
  if (words.front() != "plan" && options.format == OutputFormat::Markdown)
    return invalid("only plan has -o markdown; use table or json");
  for (const auto& [name, topic] :
       {std::pair("plan", Topic::Plan), std::pair("status", Topic::Status), std::pair("history", Topic::History),
        std::pair("compare", Topic::Compare), std::pair("snapshot", Topic::Snapshot), std::pair("ui", Topic::Ui)}) {
    if (words.front() != name) continue;
    options.topic = topic;
    if (words.size() == 1) return {};
    return invalid("{} takes no argument such as {}; {}", name, quote(words[1]),
                   topic == Topic::Plan ? "give files with -f" : "a flag is written --name=value");
  }
  const Cut first = cut(words.size() > 1 ? std::string_view(words[1]) : "", '/');
  const size_t expected = first.found ? 2 : 3;
  if (words.size() > expected)
    return invalid("unexpected word {}; explain takes one KIND/NAME or KIND NAME", quote(words[expected]));
  if (words.size() == expected) options.subject = first.found ? first.after : words[2];
  if (first.before.empty() || options.subject.empty())
    return invalid("explain needs a kind and a name, as in explain pod NAME, deployment/NAME, node NAME or group ID");

  choose_topic(first.before, options);
  return {};
}

}  // namespace

Flags question_flags(QuestionOptions& options) {
  Flags flags;
  flags.section("Questions");
  flags.add("filename", options.files, "Or -f: a YAML or JSON file, a folder of them, or - for standard input");
  flags.add_parsed("output", options.format, parse_output_format, "FORMAT", "table",
                   "Or -o: one of " + join(output_format_names(), ", "));
  flags.offer(output_format_names());
  flags.add_parsed("default-namespace", options.default_namespace, parse_default_namespace, "NAME", "",
                   "Or -n: the namespace of named workloads, and of manifests that state none; the context's if unset");
  flags.add("context", options.contexts.workload, "The kubeconfig's context to use; its current one if unset");
  flags.add("management-context", options.contexts.management,
            "The context of the management cluster, if that is another cluster");
  flags.add("timeout", options.timeout, "How long reading the cluster may take", 1ms);
  flags.add("at", "TIME", "", "Answer for this time, as 2030-01-31T08:00:00+01:00, with its schedules and pauses",
            [&](std::string_view text) -> Result<> {
              options.at = parse_time(trim(text));
              if (options.at > Time()) return {};
              return invalid("{} is not a time with its zone; write 2030-01-31T08:00:00Z or 2030-01-31T08:00:00+01:00",
                             quote(text));
            });
  flags.add("fail-on-unserved", options.gates.fails_on_unserved,
            fmt::format("Exit with {} if a pod would stay pending or be refused, unless it would without the files",
                        kExitUnserved));
  flags.add(
      "max-cost-increase", "AMOUNT", "",
      fmt::format("Exit with {} if the files raise the hourly cost by more than this, as 1.50 or 10%", kExitTooDear),
      [&](std::string_view text) {
        return CostLimit::parse(text).map([&](CostLimit limit) { options.gates.most_cost_increase = limit; });
      });
  flags.add("daemon-settings", options.uses_daemon_settings,
            "Start from the settings that the daemon has published, or that a snapshot holds");
  flags.add("since", "WHEN", "", "For history: how far back, as 90m, 7d or a time; a day, or all for one node or pod",
            [&](std::string_view text) { return read_since(trim(text), options.history); });
  flags.add("group", options.history.group, "For history: only this group, by its id or the last part of that");
  flags.add("node", options.history.node, "For history: only this node");
  flags.add("pod", options.history.pod, "For history: only this pod, as NAMESPACE/NAME");
  flags.add("from", options.dry_run_url, "For compare: the URL of a dry run's --address");
  flags.abbreviate('f', "filename");
  flags.abbreviate('n', "default-namespace");
  flags.abbreviate('o', "output");
  return flags;
}

Result<QuestionOptions> parse_question_options(std::span<const std::string> arguments) {
  QuestionOptions options;
  options.log.threshold = log::Severity::Warning;
  options.log.for_terminal = true;
  options.arguments.assign(arguments.begin(), arguments.end());
  options.address = "127.0.0.1:0";  // For the page.
  const Flags flags = daemon_flags(options, question_flags(options));
  options.autoscaler.about = {.release = PLIMSOLL_VERSION,
                              .settings = published_part(flags, arguments, options.environment)};
  return flags.parse(arguments)
      .and_then([&](const std::vector<std::string>& words) {
        if (options.show_help || options.show_version) return Result<>();
        return read_topic(words, options).and_then([&] {
          return check_own_flags(words.front(), flags.itemise(arguments));
        });
      })
      .and_then([&] { return complete(options); })
      .map([&] { return options; });
}

Result<QuestionOptions> with_settings(const QuestionOptions& options, const PublishedSettings& settings) {
  QuestionOptions scratch;
  const Flags flags = daemon_flags(scratch, question_flags(scratch));
  std::set<std::string> replaced;
  for (const Flags::Item& item : flags.itemise(options.arguments)) {
    // These two add to a table, one entry at a time.
    if (item.flag != nullptr && item.flag->name != "price" && item.flag->name != "gpu-total")
      replaced.insert(item.flag->name);
  }
  const bool is_other_provider =
      replaced.contains("cloud-provider") &&
      std::ranges::count(settings.flags, fmt::format("--cloud-provider={}", options.provider->name)) == 0 &&
      (options.provider != scratch.provider || std::ranges::any_of(settings.flags, [](const std::string& flag) {
         return flag.starts_with("--cloud-provider=");
       }));
  for (const auto& [one, other] : {std::pair("nodes", "node-group-auto-discovery"),
                                   std::pair("drain-priority-config", "max-graceful-termination-sec")}) {
    if (replaced.contains(one) || replaced.contains(other)) replaced.insert({one, other});
  }
  if (is_other_provider) replaced.insert({"nodes", "node-group-auto-discovery"});

  std::vector<std::string> arguments;
  for (const std::string& argument : settings.flags) {
    const std::vector<Flags::Item> items = flags.itemise(std::span(&argument, 1));
    // Whoever can write the settings must not be able to choose this command's files or servers.
    const Flags::Flag* flag = items.empty() || !items.front().value ? nullptr : items.front().flag;
    if (flag == nullptr || !flag->is_published) {
      log::warning("leaving out the daemon's {}, which this release does not take from it",
                   quote(cut(argument, '=').before));
    } else if (!replaced.contains(flag->name)) {
      arguments.push_back(argument);
    }
  }
  arguments.insert(arguments.end(), options.arguments.begin(), options.arguments.end());
  return parse_question_options(arguments).map([&](QuestionOptions merged) {
    merged.arguments = options.arguments;
    merged.environment = [own = options.environment, variables = settings.variables](const char* name) {
      const auto published = variables.find(name);
      const bool is_taken =
          published != variables.end() && std::ranges::count(kPublishedVariables, std::string_view(name)) > 0;
      return own(name).empty() && is_taken ? published->second : own(name);
    };
    merged.autoscaler.about.settings = published_part(flags, arguments, merged.environment);
    return merged;
  });
}

std::string question_help(std::string_view program) {
  QuestionOptions defaults;
  return fmt::format(
      "Asks the daemon's planners, and writes nothing.\n\n"
      "Usage: {0} plan [flags]\n"
      "       {0} explain pod [NAMESPACE/]NAME [flags]\n"
      "       {0} explain deployment/NAME [flags]     or any other owner of pods\n"
      "       {0} explain node NAME [flags]\n"
      "       {0} explain group ID [flags]\n"
      "       {0} status [flags]\n"
      "       {0} history [--since=1h] [--group=ID] [--node=NAME] [--pod=NAMESPACE/NAME] [flags]\n"
      "       {0} compare --from=URL [flags]\n"
      "       {0} snapshot [flags]\n"
      "       {0} ui [--address=127.0.0.1:PORT] [flags]\n"
      "       {0} pause|resume [flags]                see their own --help\n"
      "       {0} completion bash|zsh|fish\n\n"
      "With -f alone no cluster is read. With --kubeconfig or --context too, the files are a what-if on top of it.\n"
      "A cluster is asked with its daemon's settings, and any flag of plimsoll --help replaces the daemon's.\n"
      "--namespace is the daemon's own, and not the same as -n.\n{1}",
      program, question_flags(defaults).help());
}

}  // namespace plimsoll
