#include "cmd/answers.h"

#include "cmd/sources.h"
#include "inspect/explain_fields.h"
#include "inspect/plan_output.h"
#include "inspect/status_answer.h"
#include "support/text.h"

namespace plimsoll {
namespace {

ExplainAs form_of(const QuestionOptions& options) {
  return options.format == OutputFormat::Json ? ExplainAs::Json : ExplainAs::Text;
}

int print_answer(const std::string& text) {
  fmt::print("{}", text);
  return 0;
}

// MachineDeployment/NAMESPACE/NAME for md/NAME.
std::string group_in_question(const QuestionOptions& options, const Snapshot& snapshot) {
  if (options.kind.empty()) return options.subject;
  return cut(options.subject, '/').found
             ? fmt::format("{}/{}", options.kind, options.subject)
             : fmt::format("{}/{}/{}", options.kind, snapshot.default_namespace, options.subject);
}

Result<std::string> explanation(const QuestionOptions& options, Snapshot& snapshot, const Visit* visit) {
  for (const std::string& caveat : caveats_of(snapshot)) log::warning("{}", caveat);
  const ExplainAs form = form_of(options);
  if (options.topic == QuestionOptions::Topic::Pod) return explain_pod(snapshot, options.subject, form);
  if (options.topic == QuestionOptions::Topic::Owner)
    return explain_owner(snapshot, options.kind, options.subject, form);
  if (options.topic == QuestionOptions::Topic::Node && visit != nullptr &&
      snapshot.cluster.node_info(options.subject) == nullptr) {
    return load_history(*visit, Time()).and_then([&](const History& history) {
      return explain_gone_node(history, options.subject, form);
    });
  }
  if (options.topic == QuestionOptions::Topic::Node) return explain_node(snapshot, options.subject, form);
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

Result<int> print_history(const Visit& visit) {
  const QuestionOptions& options = visit.options;
  HistoryQuery query = options.history;
  if (!query.pod.empty() && !cut(query.pod, '/').found) {
    const std::string& ns =
        options.default_namespace.empty() ? visit.connection->context_namespace : options.default_namespace;
    query.pod = fmt::format("{}/{}", ns.empty() ? "default" : ns, query.pod);
  }
  const Time now = visit.connection->workload.server_time();
  return load_history(visit, query.start(now)).map([&](const History& history) {
    return print_answer(render_answer(history_answer(history, query, now), form_of(options), history_in_words));
  });
}

Result<int> answer_from(const QuestionOptions& options, const Visit* visit) {
  const bool is_status = options.topic == QuestionOptions::Topic::Status;
  const Result<std::unique_ptr<Snapshot>> loaded = load_snapshot(options, visit);
  // It is asked for when things are broken, so it says what it can.
  if (!loaded && is_status && visit != nullptr) {
    const Problem problem{"this command cannot read the groups, pods and nodes: " + loaded.error().message,
                          "give it the way to the management cluster or the cloud, as with --cloud-config"};
    const Json answer = status_answer(visit->daemon, visit->connection->workload.server_time(), {problem});
    print_answer(render_answer(answer, form_of(options), status_in_words));
  }
  if (!loaded) return failure_of(loaded);
  Snapshot& snapshot = **loaded;
  if (is_status)
    return print_answer(render_answer(status_answer(snapshot, snapshot.plan()), form_of(options), status_in_words));
  if (options.topic == QuestionOptions::Topic::Plan) return print_plan(options, snapshot);
  return explanation(options, snapshot, visit).map(print_answer);
}

}  // namespace

Result<int> run_question(const QuestionOptions& options) {
  using Topic = QuestionOptions::Topic;
  if (options.topic == Topic::Compare) return run_compare(options);
  if (options.topic == Topic::Snapshot) return run_snapshot(options);
  if (options.topic == Topic::Ui) return run_ui(options);
  if (!options.reads_cluster()) return answer_from(options, nullptr);
  const Result<Visit> visit = visit_cluster(options);
  if (!visit) return failure_of(visit);
  return options.topic == Topic::History ? print_history(*visit) : answer_from(visit->options, &*visit);
}

}  // namespace plimsoll
