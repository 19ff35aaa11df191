#include "cmd/question.h"

#include <filesystem>

#include "controller/report/reporter.h"
#include "inspect/explain.h"
#include "inspect/explain_kinds.h"
#include "inspect/live_objects.h"
#include "inspect/live_reader.h"
#include "inspect/plan_output.h"
#include "inspect/what_if.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Topic = QuestionOptions::Topic;

constexpr int kExitUnserved = 3;
constexpr int kExitTooDear = 4;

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

Result<> read_topic(const std::vector<std::string>& words, QuestionOptions& options) {
  if (words.empty()) return invalid("give a command: plan or explain");
  if (words.front() == "plan") {
    return words.size() == 1 ? Result<>()
                             : invalid("plan takes no argument such as {}; give files with -f", quote(words[1]));
  }
  const Cut first = cut(words.size() > 1 ? std::string_view(words[1]) : "", '/');
  const size_t expected = first.found ? 2 : 3;
  if (words.size() > expected)
    return invalid("unexpected word {}; explain takes one KIND/NAME or KIND NAME", quote(words[expected]));
  if (words.size() == expected) options.subject = first.found ? first.after : words[2];
  if (first.before.empty() || options.subject.empty())
    return invalid("explain needs a kind and a name, as in explain pod NAME, deployment/NAME, node NAME or group ID");
  if (options.format == OutputFormat::Markdown) return invalid("only plan has -o markdown; use table or json");
  if (options.gates.fails_on_unserved || options.gates.most_cost_increase)
    return invalid("only plan has --fail-on-unserved and --max-cost-increase; leave them out");
  choose_topic(first.before, options);
  return {};
}

// A cluster that cannot be read at all would otherwise be complained of by each of its watches.
Task<Result<>> probe_clusters(Connection& connection) {
  for (const kube::Resource* resource : {&kube::kNodes, &kube::kPods}) {
    const std::string path = resource->collection() + "?limit=1";
    const Result<> read = co_await connection.workload.probe(kube::Request::get(path));
    if (!read) co_return read;
  }
  if (connection.management.description() == connection.workload.description()) co_return Result<>();
  const Result<> read = co_await connection.management.probe(kube::Request::get("/apis"));
  if (!read) co_return failure_of(read, "management cluster");
  co_return Result<>();
}

// Reads the cluster once the probes have passed. One deadline holds for both.
class ClusterReading {
 public:
  ClusterReading(Connection& connection, Snapshot& snapshot, Duration timeout)
      : connection_(connection), snapshot_(snapshot), timeout_(timeout) {}

  Result<> run() {
    scope_.spawn(start());
    connection_.loop->run();
    return outcome_;
  }

 private:
  Task<> start() {
    net::EventLoop& loop = *connection_.loop;
    const Time limit = loop.now() + timeout_;
    const Executor::TimerId timer = loop.run_at(limit, [this] {
      end(invalid("no answer within --timeout={} ({}); check the network, or allow longer", format_duration(timeout_),
                  connection_.servers));
    });
    const Result<> probed = co_await probe_clusters(connection_);
    loop.cancel(timer);
    if (!probed) {
      end(probed);
      co_return;
    }
    reader_.emplace(connection_.workload, *connection_.provider, snapshot_, limit - loop.now(),
                    [this](Result<> outcome) { end(std::move(outcome)); });
  }

  void end(Result<> outcome) {
    outcome_ = std::move(outcome);
    connection_.loop->stop();
  }

  Connection& connection_;
  Snapshot& snapshot_;
  Duration timeout_;
  Result<> outcome_;
  std::optional<LiveReader> reader_;
  Scope scope_;
};

Result<std::unique_ptr<Connection>> open_for_reading(QuestionOptions options) {
  use_usual_kubeconfig(options);
  auto opened = Connection::open(options, options.contexts);
  if (opened) (*opened)->forbid_writes();
  return opened;
}

Result<> read_cluster(const QuestionOptions& options, Snapshot& snapshot) {
  const auto opened = open_for_reading(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  snapshot.source = connection.workload.description();
  if (options.default_namespace.empty() && !connection.context_namespace.empty())
    snapshot.default_namespace = connection.context_namespace;
  return ClusterReading(connection, snapshot, options.timeout).run();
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
  if (options.files.empty() || !options.reads_cluster()) return apply_files(options.files, **groups, snapshot);
  // A connection of its own, on which no watch would go on changing the snapshot.
  const auto opened = open_for_reading(options);
  if (!opened) return failure_of(opened);
  Connection& connection = **opened;
  LiveSources live{list_and_wait(connection.workload, *connection.loop, options.timeout)};
  if (&provider == options.provider)
    live.management = list_and_wait(connection.management, *connection.loop, options.timeout);
  return apply_files(options.files, **groups, snapshot, live);
}

// MachineDeployment/NAMESPACE/NAME for md/NAME.
std::string group_in_question(const QuestionOptions& options, const Snapshot& snapshot) {
  if (options.kind.empty()) return options.subject;
  return cut(options.subject, '/').found
             ? fmt::format("{}/{}", options.kind, options.subject)
             : fmt::format("{}/{}/{}", options.kind, snapshot.default_namespace, options.subject);
}

Result<std::string> explanation(const QuestionOptions& options, Snapshot& snapshot) {
  for (const std::string& caveat : caveats_of(snapshot)) log::warning("{}", caveat);
  const ExplainAs form = options.format == OutputFormat::Json ? ExplainAs::Json : ExplainAs::Text;
  if (options.topic == Topic::Pod) return explain_pod(snapshot, options.subject, form);
  if (options.topic == Topic::Owner) return explain_owner(snapshot, options.kind, options.subject, form);
  if (options.topic == Topic::Node) return explain_node(snapshot, options.subject, form);
  return explain_group(snapshot, group_in_question(options, snapshot), form);
}

int print_plan(const QuestionOptions& options, Snapshot& snapshot) {
  const Prediction prediction = predict(snapshot);
  const std::vector<Gates::Breach> breaches = options.gates.check(prediction);
  if (options.format == OutputFormat::Markdown) {
    fmt::print("{}", plan_as_markdown(prediction, breaches));
  } else {
    fmt::print("{}", (options.format == OutputFormat::Json ? plan_as_json : plan_as_table)(prediction));
  }
  std::fflush(stdout);
  for (const Gates::Breach& breach : breaches) log::error("{}", breach.message);
  if (breaches.empty()) return 0;
  return breaches.front().kind == Gates::Kind::Unserved ? kExitUnserved : kExitTooDear;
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
  flags.abbreviate('f', "filename");
  flags.abbreviate('n', "default-namespace");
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

std::string question_help(std::string_view program) {
  QuestionOptions defaults;
  return fmt::format(
      "Asks the daemon's planners, and writes nothing.\n\n"
      "Usage: {0} plan [flags]\n"
      "       {0} explain pod [NAMESPACE/]NAME [flags]\n"
      "       {0} explain deployment/NAME [flags]     or any other owner of pods\n"
      "       {0} explain node NAME [flags]\n"
      "       {0} explain group ID [flags]\n"
      "       {0} pause, {0} resume     see their --help\n"
      "       {0} completion bash|zsh|fish\n\n"
      "With -f alone no cluster is read. With --kubeconfig or --context too, the files are a what-if on top of it.\n"
      "All the flags of plimsoll --help apply too. Its --namespace is the daemon's own, and not the same as -n.\n{1}",
      program, question_flags(defaults).help());
}

void use_usual_kubeconfig(DaemonOptions& options) {
  if (!options.kubeconfig.empty()) return;
  options.kubeconfig = process_environment("KUBECONFIG");
  options.kubeconfig_is_list = !options.kubeconfig.empty();
  const std::string own = process_environment("HOME") + "/.kube/config";
  if (std::error_code ignored; options.kubeconfig.empty() && std::filesystem::exists(own, ignored))
    options.kubeconfig = own;
}

Result<int> run_question(const QuestionOptions& options) {
  Snapshot snapshot(options.autoscaler, std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()));
  snapshot.settings.limits.gpu_label = provider_in_files(options).gpu_label;
  if (!options.default_namespace.empty()) snapshot.default_namespace = options.default_namespace;
  return (options.reads_cluster() ? read_cluster(options, snapshot) : Result<>())
      .and_then([&] {
        if (options.at) snapshot.travel_to(*options.at);
        return read_files(options, snapshot);
      })
      .and_then([&]() -> Result<int> {
        warn_of_stray_prices(snapshot.settings.groups.prices, snapshot.groups);
        if (options.topic == Topic::Plan) return print_plan(options, snapshot);
        return explanation(options, snapshot).map([](const std::string& text) {
          fmt::print("{}", text);
          return 0;
        });
      });
}

}  // namespace plimsoll
