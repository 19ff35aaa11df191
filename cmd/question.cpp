#include "cmd/question.h"

#include <filesystem>

#include "cmd/connection.h"
#include "controller/report/reporter.h"
#include "inspect/explain.h"
#include "inspect/live_reader.h"
#include "inspect/plan_output.h"
#include "inspect/what_if.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Topic = QuestionOptions::Topic;

Result<> read_topic(const std::vector<std::string>& words, QuestionOptions& options) {
  if (words.front() == "plan") {
    return words.size() == 1 ? Result<>()
                             : invalid("plan takes no argument such as {}; give files with -f", quote(words[1]));
  }
  const std::map<std::string, Topic> topics{{"pod", Topic::Pod}, {"node", Topic::Node}, {"group", Topic::Group}};
  if (words.size() != 3 || !topics.contains(words[1]))
    return invalid("write explain pod NAMESPACE/NAME, explain node NAME or explain group ID");
  if (options.as_json) return invalid("explain has no JSON form; plan -o json has the reasons for pending pods");
  options.topic = topics.at(words[1]);
  options.subject = words[2];
  return {};
}

// As kubectl finds it. With none, the pod's account is used.
void use_usual_kubeconfig(DaemonOptions& options) {
  options.kubeconfig = process_environment("KUBECONFIG");
  options.kubeconfig_is_list = !options.kubeconfig.empty();
  const std::string own = process_environment("HOME") + "/.kube/config";
  if (std::error_code ignored; options.kubeconfig.empty() && std::filesystem::exists(own, ignored))
    options.kubeconfig = own;
}

Result<> read_cluster(QuestionOptions options, Snapshot& snapshot) {
  if (options.kubeconfig.empty()) use_usual_kubeconfig(options);
  const auto opened = Connection::open(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  connection.forbid_writes();
  Result<> outcome;
  const LiveReader reader(connection.workload, *connection.provider, snapshot, options.timeout, [&](Result<> end) {
    outcome = std::move(end);
    connection.loop->stop();
  });
  connection.loop->run();
  return outcome;
}

// With a provider whose groups cannot be written in a file, the files may still hold the default provider's.
const ProviderDescriptor& provider_in_files(const QuestionOptions& options) {
  return options.provider->offline_groups != nullptr ? *options.provider : *all_providers().front();
}

Result<> read_files(const QuestionOptions& options, Snapshot& snapshot) {
  const ProviderDescriptor& provider = provider_in_files(options);
  const ProviderOptions unnamed{.group_defaults = options.cloud.group_defaults};
  const auto groups =
      provider.offline_groups(&provider == options.provider ? options.cloud : unnamed, process_environment);
  if (!groups) return failure_of(groups);
  return apply_files(options.files, **groups, snapshot);
}

Result<std::string> answer(const QuestionOptions& options, Snapshot& snapshot) {
  if (options.topic == Topic::Pod) return explain_pod(snapshot, options.subject);
  if (options.topic == Topic::Node) return explain_node(snapshot, options.subject);
  if (options.topic == Topic::Group) return explain_group(snapshot, options.subject);
  return (options.as_json ? plan_as_json : plan_as_table)(snapshot);
}

}  // namespace

Flags question_flags(QuestionOptions& options) {
  Flags flags;
  flags.section("Questions");
  flags.add("filename", options.files, "Or -f: a YAML or JSON file, a folder of them, or - for standard input");
  flags.add("output", "FORMAT", "table", "Or -o: table, or for plan also json",
            [&](std::string_view format) -> Result<> {
              if (format != "table" && format != "json")
                return invalid("{} is not a format; use table or json", quote(format));
              options.as_json = format == "json";
              return {};
            });
  flags.add("timeout", options.timeout, "How long reading the cluster may take", 1ms);
  flags.abbreviate('f', "filename");
  flags.abbreviate('o', "output");
  return flags;
}

Result<QuestionOptions> parse_question_options(std::span<const std::string> arguments) {
  QuestionOptions options;
  options.log.threshold = log::Severity::Warning;
  options.log.for_terminal = true;
  return daemon_flags(options, question_flags(options))
      .parse(arguments)
      .and_then([&](const std::vector<std::string>& words) {
        return options.show_help || options.show_version ? Result<>() : read_topic(words, options);
      })
      .and_then([&] { return complete(options); })
      .map([&] { return options; });
}

std::string question_help() {
  QuestionOptions defaults;
  return "Asks the daemon's planners, and writes nothing.\n\n"
         "Usage: plimsoll plan [flags]\n"
         "       plimsoll explain pod NAMESPACE/NAME [flags]\n"
         "       plimsoll explain node NAME [flags]\n"
         "       plimsoll explain group ID [flags]\n\n"
         "With -f alone no cluster is read. With -f and --kubeconfig the files are a what-if on top of the cluster.\n"
         "All the flags of plimsoll --help apply too.\n" +
         question_flags(defaults).help();
}

Result<> run_question(const QuestionOptions& options) {
  Snapshot snapshot(options.autoscaler, std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()));
  snapshot.settings.limits.gpu_label = provider_in_files(options).gpu_label;
  const bool is_live = options.files.empty() || !options.kubeconfig.empty();
  return (is_live ? read_cluster(options, snapshot) : Result<>())
      .and_then([&] { return read_files(options, snapshot); })
      .and_then([&] {
        warn_of_stray_prices(snapshot.settings.groups.prices, snapshot.groups);
        return answer(options, snapshot);
      })
      .map([](const std::string& text) { fmt::print("{}", text); });
}

}  // namespace plimsoll
