#include "cmd/daemon_options.h"
#include "controller/health.h"
#include "controller/node_marks.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

Result<DaemonOptions> parse(const std::vector<std::string>& arguments) { return parse_daemon_options(arguments); }

TEST_CASE("flags follow pflag's syntax") {
  const DaemonOptions options =
      parse({"--expendable-pods-priority-cutoff", "-5", "--scan_interval=1m", "-v4", "--balance-similar-node-groups",
             "false", "--leader-elect=F", "--max-nodes-total=0x10", "--min-replica-count=010", "--nodes=a,b", "--nodes",
             "c", "--kubeconfig=x", "--kubeconfig=", "--logtostderr", "--stderrthreshold", "info", "--", "--unknown"})
          .value();
  CHECK(options.autoscaler.pods.expendable_cutoff == -5);
  CHECK(options.autoscaler.wakeup.scan_interval == 1min);
  CHECK(options.log.verbosity == 4);
  CHECK(options.autoscaler.balance.enabled);
  CHECK_FALSE(options.election.enabled);
  CHECK(options.autoscaler.limits.max_nodes == 16);
  CHECK(options.autoscaler.scale_down.eviction.min_replicas == 8);
  CHECK(options.cloud.nodes == std::vector<std::string>{"a,b", "c"});
  CHECK(options.kubeconfig.empty());
}

TEST_CASE("a bad flag is named with its value and the way out") {
  const std::pair<const char*, const char*> cases[] = {
      {"--scan", "unknown flag \"--scan\""},
      {"-logtostderr", "needs two dashes"},
      {"--kubeconfig", "--kubeconfig needs a value"},
      {"--leader-elect=yes", "--leader-elect: \"yes\" is not true or false"},
      {"--max-nodes-total=-1", "it must be at least 0"},
      {"--cores-total=8:4", "\"8:4\" is not MIN:MAX"},
      {"--gpu-total=0:4", "is not TYPE:MIN:MAX"},
      {"--scale-down-utilization-threshold=nan", "is not a number"},
      {"--namespace=a/b", "\"a/b\" is not a name"},
      {"--node-autoprovisioning-enabled=true", "is not supported"},
      {"--cloud-provider=aws", "\"aws\" is not supported"},
      {"--leader-elect-renew-deadline=15s", "must exceed"},
  };
  for (const auto& [flag, complaint] : cases) CHECK_MENTIONS(error_of(parse({flag})), complaint);
}

TEST_CASE("a pass follows the last pending pod by the idle time, and the first by no more than the maximum") {
  const Time start = Time() + 1h;
  Wakeup wakeup({});
  wakeup.note_pass(start);
  CHECK(wakeup.due() == kNever);
  for (Time now = start; now < start + 1900ms; now += 100ms) {
    wakeup.note_pending_pod(now);
    CHECK(wakeup.due() == now + 200ms);
  }
  wakeup.note_pending_pod(start + 1950ms);
  CHECK(wakeup.due() == start + 2s);

  wakeup.note_pass(start);
  wakeup.note_change(start);
  wakeup.note_change(start + 100ms);
  CHECK(wakeup.due() == start + 200ms);
}

TEST_CASE("the health check follows its three flags") {
  Health health(parse({"--max-inactivity=1m", "--max-failing-time=2m", "--max-startup-time=3m"}).value().health);
  const auto problem_at = [&](Duration time) {
    const char* problem = health.problem(Time() + time);
    return std::string(problem != nullptr ? problem : "none");
  };
  CHECK(problem_at(1000h) == "none");
  health.note_turn(Time(), false);
  CHECK(problem_at(3min) == "none");
  CHECK_MENTIONS(problem_at(3min + 1s), "--max-startup-time");

  health.note_turn(Time() + 10min, true);
  CHECK(problem_at(11min) == "none");
  CHECK_MENTIONS(problem_at(11min + 1s), "--max-inactivity");
  health.note_turn(Time() + 12min, false);
  CHECK(problem_at(12min) == "none");
  CHECK_MENTIONS(problem_at(12min + 1s), "--max-failing-time");
}

TEST_CASE("giving a node back undoes our marks and nothing else") {
  for (const char* spec : {"{taints: [{key: mine}]}", "{taints: [], unschedulable: true}"}) {
    Json node = yaml(fmt::format("{{metadata: {{annotations: {{}}}}, spec: {}, unknown: [1.0]}}", spec));
    const std::string before = node.dump();
    CHECK(try_mark(node, NodeMark::Unneeded, Time()));
    CHECK(try_mark(node, NodeMark::LeavingAndCordoned, Time()));
    CHECK_FALSE(try_mark(node, NodeMark::LeavingAndCordoned, Time()));
    CHECK(node["spec"]["unschedulable"].is_true());
    CHECK(try_mark(node, NodeMark::Staying, Time()));
    CHECK(node.dump() == before);
  }
}

}  // namespace
}  // namespace plimsoll
