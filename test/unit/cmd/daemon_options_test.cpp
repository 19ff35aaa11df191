#include "cmd/daemon_options.h"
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

TEST_CASE("a utilisation threshold above 1 gets a warning") {
  for (const std::string flag : {"--scale-down-utilization-threshold", "--scale-down-gpu-utilization-threshold"}) {
    CHECK(parse({flag + "=1"}).value().warnings.empty());
    const std::vector<std::string> warnings = parse({flag + "=50"}).value().warnings;
    REQUIRE(warnings.size() == 1);
    CHECK_MENTIONS(warnings.front(), flag + " is 50, which is above 1");
  }
}

}  // namespace
}  // namespace plimsoll
