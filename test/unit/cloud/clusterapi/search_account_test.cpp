#include "cloud/clusterapi/search_account.h"
#include "test/unit/testing.h"

namespace plimsoll::clusterapi {
namespace {

TEST_CASE("the account of a search lists a few objects, and the nearest miss first") {
  const Settings settings{.discovery = {{.cluster = "prd"}}};
  std::vector<Scalable> objects;
  objects.reserve(12);
  for (int i = 0; i < 10; ++i) objects.push_back({kMachineDeployment, {"a", fmt::format("plain-{}", i)}});
  objects.push_back({.kind = kMachineSet, .key = {"a", "owned"}, .deployment = "workers"});
  objects.push_back({.kind = kMachineDeployment,
                     .key = {"a", "workers"},
                     .annotations = {{"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size", "5"}},
                     .cluster = "prod"});
  Search search;
  for (const Scalable& object : objects) search.objects.push_back(&object);

  const std::string account = account_of(search, settings);
  CHECK_MENTIONS(account, R"(Passed over: MachineDeployment/a/workers is of cluster "prod", not "prd"; )");
  CHECK_MENTIONS(account, "a/plain-6 ");
  CHECK_MENTIONS(account, "; and 3 more.");
}

TEST_CASE("an OpenShift MachineSet that has been migrated is not told to get annotations") {
  const Scalable migrated{.kind = kMachineSet, .key = {"openshift-machine-api", "workers"}, .authoritative = false};
  CHECK_MENTIONS(account_of({{&migrated}}, for_machine_api({.discovery = {{}}})),
                 "workers has handed over to its twin (spec.authoritativeAPI). Correct the objects.");
}

}  // namespace
}  // namespace plimsoll::clusterapi
