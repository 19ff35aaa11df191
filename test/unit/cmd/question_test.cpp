// The command line as kubectl's users write it.
#include "cmd/question.h"

#include "cmd/completion.h"
#include "cmd/invocation.h"
#include "support/text.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

std::vector<std::string> words_of_line(std::string_view line) {
  const std::vector<std::string_view> parts = split(line, ' ');
  return {parts.begin(), parts.end()};
}

Result<Invocation> invoke_line(std::string_view line) {
  const std::vector<std::string> words = words_of_line(line);
  return read_invocation(words.front(), std::span(words).subspan(1));
}

Result<QuestionOptions> question_in(std::string_view line) { return parse_question_options(words_of_line(line)); }

TEST_CASE("the command is the first word that is no flag's value") {
  using enum Invocation::Mode;
  const std::pair<const char*, Invocation::Mode> cases[] = {
      {"plimsoll", Daemon},
      {"plimsoll --namespace plan --dry-run", Daemon},
      {"plimsoll --cluster-name proportional", Daemon},
      {"plimsoll --balance-similar-node-groups true", Daemon},
      {"plimsoll --context c plan", Question},
      {"plimsoll --context proportional plan", Question},
      {"plimsoll -nx --dry-run explain pod a", Question},
      {"plimsoll -- plan", Question},
      {"/cluster-autoscaler -v 2 plan", Question},
      {"plimsoll --target deployment/a proportional", Proportional},
      {"/cluster-proportional-autoscaler", Proportional},
      {"plimsoll completion bash", CompletionScript},
      {"/usr/bin/kubectl-plimsoll", Question},
      {"kubectl-plimsoll --kubeconfig=x --leader-elect=false", Question},
      {"kubectl_complete-plimsoll pl", Complete},
  };
  for (const auto& [line, mode] : cases) {
    CAPTURE(line);
    const Invocation invocation = invoke_line(line).value();
    CHECK(invocation.mode == mode);
    CHECK(invocation.warnings.empty());
  }
}

TEST_CASE("a stray word starts nothing") {
  const std::pair<const char*, const char*> cases[] = {
      {"plimsoll plna", "unknown command \"plna\""},
      {"plimsoll --v=1 plna", "unknown command \"plna\""},
      {"plimsoll -- --dry-run", "unknown command \"--dry-run\""},
      {"plimsoll --scale-down-enabled false", "write --scale-down-enabled=false"},
      {"plimsoll --contxt c plan", "did you mean --context?"},
      {"plimsoll -n x", "is a flag of plan and explain"},
      {"plimsoll proportional --configmap=a b", "unexpected word \"b\""},
      {"plimsoll proportional proportional", "unexpected word \"proportional\""},
      {"kubectl-plimsoll proportional", "unknown command \"proportional\""},
  };
  for (const auto& [line, complaint] : cases) CHECK_MENTIONS(error_of(invoke_line(line)), complaint);
  for (const char* line : {"plan x", "plan -- x", "explain pod a x", "explain deployment/a x"})
    CHECK_MENTIONS(error_of(question_in(line)), "\"x\"");
  for (const char* line : {"explain", "explain pod", "explain pod/", "explain /a"})
    CHECK_MENTIONS(error_of(question_in(line)), "needs a kind and a name");
}

TEST_CASE("under upstream's names a stray word is only warned of") {
  CHECK_MENTIONS(invoke_line("/cluster-autoscaler --scale-down-enabled false").value().warnings.at(0),
                 "write --scale-down-enabled=false");
  CHECK_MENTIONS(invoke_line("/cluster-autoscaler ./cluster-autoscaler").value().warnings.at(0), "ignoring");
  CHECK_MENTIONS(invoke_line("/cluster-proportional-autoscaler x").value().warnings.at(0), "\"x\"");
}

TEST_CASE("-n and -o have kubectl's spellings, and --namespace stays the daemon's") {
  for (const char* line :
       {"plan -n x -o json", "-nx -ojson plan", "explain -n=x pod a -o=json --namespace=kube-system"}) {
    const QuestionOptions options = question_in(line).value();
    CHECK(options.default_namespace == "x");
    CHECK(options.format == OutputFormat::Json);
    CHECK(options.autoscaler.ns == "kube-system");
  }
  CHECK(question_in("plan --namespace=x").value().default_namespace.empty());
  CHECK_MENTIONS(error_of(question_in("plan -n a/b")), "\"a/b\" is not a namespace");
  CHECK_MENTIONS(error_of(question_in("plan -o yaml")), "the formats are table, json");
}

TEST_CASE("explain takes kinds as kubectl does") {
  using enum QuestionOptions::Topic;
  const std::tuple<const char*, QuestionOptions::Topic, const char*> cases[] = {
      {"explain pod x/a", Pod, "x/a"},
      {"explain po/a", Pod, "a"},
      {"explain Pods a", Pod, "a"},
      {"explain no/a", Node, "a"},
      {"explain group MachineSet/x/a", Group, "MachineSet/x/a"},
      {"explain machinesets.cluster.x-k8s.io/a", Group, "a"},
      {"explain deploy/a", Owner, "a"},
      {"explain sts x/a", Owner, "x/a"},
      {"explain nodes.example.com/a", Owner, "a"},
  };
  for (const auto& [line, topic, subject] : cases) {
    CAPTURE(line);
    const QuestionOptions options = question_in(line).value();
    CHECK(options.topic == topic);
    CHECK(options.subject == subject);
  }
}

TEST_CASE("completion offers what may come next") {
  const std::pair<const char*, const char*> cases[] = {
      {"-n plan explain dep", "deployment\n:4\n"},
      {"plan -o ", "table\njson\nmarkdown\n:4\n"},
      {"plan --output=j", "json\n:4\n"},
      {"plan -f ex", ":0\n"},
      {"completion z", "zsh\n:4\n"},
      {"plan --poll-period-s", ":4\n"},
      {"plan --unknown=", ":4\n"},
  };
  for (const auto& [line, want] : cases) CHECK(complete_arguments(words_of_line(line), false) == want);
  CHECK_MENTIONS(complete_arguments(words_of_line("proportional --poll"), false), "--poll-period-seconds\t");
  CHECK(complete_arguments(words_of_line("prop"), true) == ":4\n");
  CHECK_MENTIONS(error_of(completion_script(words_of_line("completion csh"))), "use bash, zsh or fish");
}

}  // namespace
}  // namespace plimsoll
