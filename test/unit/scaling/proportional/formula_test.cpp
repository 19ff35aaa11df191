#include "scaling/proportional/formula.h"
#include "scaling/model/selector_text.h"
#include "scaling/proportional/census.h"
#include "scaling/proportional/damper.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

Result<Formula> formula(const char* mode, std::string_view fields) {
  return Formula::parse(Json::object({{mode, yaml(fmt::format("{{{}}}", fields)).dump()}}));
}

Census census_of(int nodes, int64_t millicores, int unschedulable = 0) {
  Census census;
  for (int i = 0; i < nodes; ++i) census.add({millicores, i >= unschedulable});
  return census;
}

struct Example {
  const char* fields;
  Census census;
  int replicas;
};

TEST_CASE("the linear formula follows cores and nodes, within its bounds") {
  const Example examples[] = {
      {"coresPerReplica: 16", census_of(2, 48000), 6},
      {"coresPerReplica: 48, nodesPerReplica: 4, min: 1, max: 10, preventSinglePointFailure: true", census_of(2, 48000),
       2},
      {"coresPerReplica: 256, nodesPerReplica: 8", census_of(17, 4000), 3},
      {"coresPerReplica: 100, nodesPerReplica: 8", census_of(9, 64000), 6},
      {"coresPerReplica: 1", census_of(4, 1500), 6},
      {"coresPerReplica: 4", census_of(1, 4001), 2},
      {"coresPerReplica: 8, nodesPerReplica: 3, min: 0", {}, 1},
      {"coresPerReplica: 8, nodesPerReplica: 3, min: 3", {}, 3},
      {"nodesPerReplica: 7", census_of(900, 4000), 129},
      {"nodesPerReplica: 7, min: 2, max: 40", census_of(900, 4000), 40},
      {"nodesPerReplica: 10, preventSinglePointFailure: true", census_of(1, 8000), 1},
      {"coresPerReplica: 64, preventSinglePointFailure: true", census_of(2, 2000), 2},
      {"nodesPerReplica: 2, max: 1, preventSinglePointFailure: true", census_of(6, 4000), 2},
      {"nodesPerReplica: 10, preventSinglePointFailure: true", census_of(2, 8000, 1), 1},
      {"nodesPerReplica: 0.4", census_of(3, 4000), 8},
      {"nodesPerReplica: 0.7", census_of(21, 4000), 31},
      {"nodesPerReplica: 2", census_of(10, 8000, 4), 3},
      {"nodesPerReplica: 2, includeUnschedulableNodes: true", census_of(10, 8000, 4), 5},
      {"coresPerReplica: 1", census_of(3, 7910), 24},  // Cores are summed before they are rounded up.
      {"NODESPERREPLICA: 1, max: null, comment: x", census_of(3, 1000), 3},
      {"nodesPerReplica: 1e-300", census_of(3, 1000), INT32_MAX},
  };
  for (const Example& example : examples) {
    INFO(example.fields);
    CHECK(formula("linear", example.fields).value().replicas(example.census) == example.replicas);
  }
}

TEST_CASE("the ladder gives the highest step that has been reached") {
  const char* both = "coresToReplicas: [[1,1],[32,4]], nodesToReplicas: [[1,1],[5,3]]";
  const Example examples[] = {
      {"nodesToReplicas: [[3,2],[10,5]]", census_of(1, 4000), 2},
      {"nodesToReplicas: [[3,2],[10,5]]", census_of(9, 4000), 2},
      {"nodesToReplicas: [[3,2],[10,5]]", census_of(10, 4000), 5},
      {"nodesToReplicas: [[20,7],[0,0],[4,1]]", census_of(3, 4000), 0},
      {"nodesToReplicas: [[20,7],[0,0],[4,1]]", census_of(4, 4000), 1},
      {both, census_of(8, 3900), 4},
      {both, census_of(8, 3800), 3},
      {"nodesToReplicas: [[1,6],[5,2]]", census_of(7, 4000), 2},
      {"nodesToReplicas: [[1,6,x],[5]]", census_of(4, 4000), 6},
      {"nodesToReplicas: [[1,6,x],[5]]", census_of(5, 4000), 0},
  };
  for (const Example& example : examples) {
    INFO(example.fields);
    CHECK(formula("ladder", example.fields).value().replicas(example.census) == example.replicas);
  }
}

TEST_CASE("invalid parameters are named with their value") {
  CHECK_MENTIONS(error_of(formula("linear", "min: 2, max: 9")), "both 0");
  CHECK_MENTIONS(error_of(formula("linear", "nodesPerReplica: 3, min: 5, max: 4")), "max is 4, below the min of 5");
  CHECK_MENTIONS(error_of(formula("linear", "nodesPerReplica: '2'")), "linear: nodesPerReplica is \"2\"");
  CHECK_MENTIONS(error_of(formula("linear", "nodesPerReplica: -1")), "nodesPerReplica is -1");
  CHECK_MENTIONS(error_of(formula("linear", "nodesPerReplica: 1, min: 2.0")), "min is 2.0");
  CHECK_MENTIONS(error_of(formula("ladder", "nodesToReplicas: [[1,1],[2,-3]]")), "nodesToReplicas[1][1] is -3");
  CHECK_MENTIONS(error_of(formula("ladder", "nodesToReplicas: [1,1]")), "pairs");
  CHECK_MENTIONS(error_of(formula("ladder", "nodesToReplicas: [[1],[]]")), "pairs");
  CHECK_MENTIONS(error_of(formula("ladder", "nodeToReplicas: [[1,1]]")), "nodeToReplicas");
  for (const char* fields : {"", "nodesToReplicas: []", "coresToReplicas: null", "includeUnschedulableNodes: true"})
    CHECK_MENTIONS(error_of(formula("ladder", fields)), "both empty");
  CHECK_MENTIONS(error_of(Formula::parse(yaml("{ladder: 'null'}"))), "must be a JSON object");
  CHECK_MENTIONS(error_of(Formula::parse(yaml("{linear: '{}', ladder: '{}'}"))), "exactly one");
}

TEST_CASE("a formula feeds on itself when one node asks for a whole replica") {
  const auto feeds = [](const char* fields) {
    return formula("linear", fields).value().feeds_on_itself(census_of(2, 8000));
  };
  CHECK(feeds("coresPerReplica: 8"));
  CHECK(feeds("nodesPerReplica: 1, max: 50"));
  CHECK_FALSE(feeds("coresPerReplica: 8.1, nodesPerReplica: 1.1"));
}

TEST_CASE("which nodes are counted") {
  Scene scene;
  scene.add_group("g", 4).hints.labels.set("pool", "a");
  PodShape daemon = shape_of("agent", 100);
  daemon.is_daemon = true;
  for (int i = 0; i < 6; ++i)
    scene.add_pods(1, daemon, scene.add_node("g", [](Node& node) { node.kubelet_ready = true; }));
  scene.edit_node("g-1", [](Node& node) { node.cordoned = true; });
  scene.edit_node("g-2", [](Node& node) { node.kubelet_ready = false; });
  scene.edit_node("g-3", [](Node& node) { node.labels.set("pool", "b"); });
  scene.edit_node("g-4", [](Node& node) { node.taints = {{"control-plane", "", Effect::NoSchedule}}; });
  CensusTaker taker(scene.cluster);
  CHECK(taker.take(selects("pool", "a"), nullptr) == Census{{5, 20000}, {3, 12000}});
  CHECK(taker.take({{{"pool", Operator::In, {"a", "none", "a"}}}}, nullptr).total.nodes == 5);

  for (const char* node : {"g-4", "g-5"}) scene.add_pods(1, shape_of("placeholder", 100), node);
  scene.add_pods(1, shape_of("real", 100), "g-4");
  const OwnPods own{"test", {selects("app", "placeholder")}};
  CHECK(taker.take({}, &own).total.nodes == 1);

  const Symbol late = scene.add_node("g", [](Node& node) { node.labels.set("pool", "a"); });
  CHECK(taker.take(selects("pool", "a"), nullptr).total.nodes == 6);
  scene.cluster.erase_node(late);
  CHECK(taker.take(selects("pool", "a"), nullptr).total.nodes == 5);
}

TEST_CASE("with a delay, replicas rise at once and hold through a dip") {
  Damper damper;
  const auto at = [&](Duration elapsed, int wanted) { return damper.follow(wanted, Time() + 100h + elapsed, 10min); };
  CHECK(at(0min, 5) == 5);
  CHECK(at(60min, 1) == 5);
  CHECK(at(65min, 3) == 5);
  CHECK(at(70min - 1s, 2) == 5);
  CHECK(at(70min, 2) == 3);
  CHECK(at(71min, 9) == 9);
  CHECK(damper.follow(1, Time() + 200h, {}) == 1);
}

TEST_CASE("label selectors as text") {
  const std::pair<const char*, const char*> valid[] = {
      {"", ""},
      {" a = b , c==d,e!=f ", "a=b,c=d,e notin (f)"},
      {"x.io/a in (1, 2),b notin(3),c,!d", "x.io/a in (1,2),b notin (3),c,!d"},
      {"a=,n>1,m<2", "a=,n>1,m<2"},
      {"in in (in)", "in=in"}};
  for (const auto& [text, want] : valid) CHECK(parse_selector(text).value().str() == want);
  for (const char* text : {"a=b,", ",", "a b", "a in (b", "a in b", "a=b=c", "n>x", "!", "a in (b) c", "=b"}) {
    CHECK_MENTIONS(error_of(parse_selector(text)), "is not part of a label selector");
  }
}

}  // namespace
}  // namespace plimsoll
