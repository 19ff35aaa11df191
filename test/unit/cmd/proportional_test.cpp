#include "cmd/proportional.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("the drop-in flags are upstream's, and every problem is named") {
  const auto check = [](const std::vector<std::string>& arguments, const char* pod_namespace) {
    return check_proportional_options(parse_proportional_options(arguments).value(),
                                      [&](const char* /*name*/) { return pod_namespace; });
  };
  const DropInSettings settings =
      check({"--target=Deployment/CoreDNS, replicationcontroller/b", "--configmap=c", "--poll_period_seconds=3",
             R"(--default-params={"linear": {"nodesPerReplica": 4}})", "--logtostderr=true", "--log_dir=/x", "--v=2"},
            "dns")
          .value();
  CHECK(settings.rule.ns == "dns");
  CHECK(settings.rule.targets.front().resource.object("dns", "coredns") ==
        "/apis/apps/v1/namespaces/dns/deployments/coredns");
  CHECK(settings.rule.targets.back().label == "replicationcontroller/b");
  CHECK(settings.default_data["linear"].text() == R"({"nodesPerReplica":4})");
  CHECK(settings.poll_period == 3s);
  const std::string error =
      error_of(check({"--target=deployments/a", "--poll-period-seconds=0", "--default-params=[]"}, ""));
  for (const char* flag : {"--target", "--configmap", "--namespace", "--poll-period-seconds", "--default-params"})
    CHECK_MENTIONS(error, flag);
}

}  // namespace
}  // namespace plimsoll
