#include "cloud/clusterapi/victim_rule.h"

#include "test/unit/testing.h"

namespace plimsoll::clusterapi {
namespace {

const Time kToday = parse_time("2030-01-01T00:00:00Z").value_or(Time());

// A group and its Machines, each given by the fields that set it apart. The victim is named "m".
struct Lineup {
  Lineup(std::string_view api, std::string_view group_fields, const Symbol& kind = kMachineSet)
      : api(api),
        settings(api.starts_with(kMachineApiGroup) ? for_machine_api({}) : Settings()),
        group(decode_scalable(yaml(fmt::format("{{metadata: {{generation: 2}}, {}}}", group_fields)), kind, settings)) {
  }

  const Machine& add(std::string_view name, std::string_view metadata, std::string_view status) {
    Json object = yaml(fmt::format("{{apiVersion: {}, metadata: {{{}}}, status: {{{}}}}}", api, metadata, status));
    object.edit("metadata").edit("name") = name;
    if (object["metadata"]["creationTimestamp"].is_null())
      object.edit("metadata").edit("creationTimestamp") = format_time(kToday - 24h);
    roster.machines.push_back(&machines.emplace_back(decode_machine(object, settings)));
    return machines.back();
  }

  VictimRule rule() const {
    Deadline deadline(kToday);
    return {roster, false, deadline};
  }

  std::string_view api;
  Settings settings;
  Scalable group;
  std::list<Machine> machines;
  Roster roster{&group};
};

constexpr const char* kCurrent = "cluster.x-k8s.io/v1beta2";
constexpr const char* kEarlier = "cluster.x-k8s.io/v1beta1";
constexpr const char* kOpenShift = "machine.openshift.io/v1beta1";
constexpr const char* kJoined = "nodeRef: {name: n}";
constexpr const char* kSick = "nodeRef: {name: n}, conditions: [{type: NodeHealthy, status: 'False'}]";
constexpr const char* kLongAgo = "creationTimestamp: '2028-12-01T00:00:00Z'";

TEST_CASE("no Machine is removed while another might go in its place") {
  const struct {
    const char* api;
    const char* spec;
    const char* victim_status;
    const char* other_name;
    const char* other_metadata;
    const char* other_status;
    const char* rejection;
  } cases[] = {
      {kCurrent, "", kJoined, "a", "", kJoined, "no error"},
      {kCurrent, "", kJoined, "a", "", kSick, "no error"},
      {kCurrent, "deletion: {order: Oldest}", kJoined, "a", kLongAgo, kJoined, "no error"},
      {kCurrent, "", kJoined, "a", "annotations: {cluster.x-k8s.io/delete-machine: ''}", kJoined, "delete-machine"},
      {kCurrent, "", kJoined, "a", "annotations: {plimsoll.io/removal: '{}'}", kJoined, "is under way"},
      {kEarlier, "", kJoined, "a", "", kSick, "is unhealthy"},
      {kEarlier, "", kJoined, "a", "", "", "has not joined"},
      {kEarlier, "", kJoined, "a", "",
       "conditions: [{type: HealthCheckSucceeded, status: 'False'}], nodeRef: {name: n}", "is unhealthy"},
      {kEarlier, "", kJoined, "a", "", "v1beta2: {}", "no error"},
      {kEarlier, "", kSick, "a", "", kSick, "is unhealthy"},
      {kEarlier, "", kSick, "z", "", kSick, "no error"},
      {kEarlier, "deletePolicy: Oldest", kJoined, "a", kLongAgo, kJoined, "over a year old"},
      {kOpenShift, "deletePolicy: Oldest", kJoined, "a", kLongAgo, kJoined, "over a year old"},
      {kOpenShift, "deletePolicy: Oldest", kJoined, "a", "", kJoined, "no error"},
      {kOpenShift, "deletePolicy: Newest", kJoined, "a", kLongAgo, kJoined, "no error"},
      {kOpenShift, "", kJoined, "a", "", "errorMessage: slow", "has an error"},
      {kOpenShift, "", "errorMessage: slow", "a", "", "errorMessage: slow", "no error"},
      {kOpenShift, "", "errorMessage: slow", "z", "", "errorMessage: slow, nodeRef: {name: n}", "has an error"},
  };
  for (const auto& c : cases) {
    CAPTURE(c.api, c.spec, c.victim_status, c.other_name, c.other_metadata, c.other_status);
    Lineup lineup(c.api, fmt::format("spec: {{replicas: 2, {}}}", c.spec));
    const Machine& victim = lineup.add("m", "", c.victim_status);
    lineup.add(c.other_name, c.other_metadata, c.other_status);
    CHECK_MENTIONS(error_of(lineup.rule().check(victim)), c.rejection);
  }
}

TEST_CASE("replicas above the live Machines are waited for, unless a lingering deletion holds them") {
  const std::tuple<const char*, int, Duration, bool> cases[] = {
      {kCurrent, 1, 0s, true},  {kCurrent, 2, 19s, false},  {kCurrent, 2, 20s, true},
      {kCurrent, 3, 1h, false}, {kOpenShift, 2, 1h, false}, {kCurrent, 0, 1h, false},
  };
  for (const auto& [api, replicas, deleting_for, allowed] : cases) {
    CAPTURE(api, replicas, deleting_for.count());
    Lineup lineup(api, fmt::format("spec: {{replicas: {}}}", replicas));
    const Machine& victim = lineup.add("m", "", kJoined);
    lineup.add("a", fmt::format("deletionTimestamp: '{}'", format_time(kToday - deleting_for)), kJoined);
    const Result<> rejection = lineup.rule().check(victim);
    CHECK((allowed ? rejection.has_value() : failed_with(rejection, ErrorKind::Unsettled)));
  }
}

TEST_CASE("replicas are lowered without a victim only where no Machine with a node could be picked") {
  const struct {
    const char* api;
    Symbol kind;
    const char* fields;
    const char* status;
    bool lowered;
  } cases[] = {
      {kCurrent, kMachineSet, "spec: {}", kJoined, true},
      {kCurrent, kMachineSet, "spec: {}", kSick, false},
      {kOpenShift, kMachineSet, "spec: {deletePolicy: Oldest}", kJoined, false},
      {kCurrent, kMachinePool, "status: {replicas: 1}", kJoined, true},
      {kCurrent, kMachinePool, "status: {replicas: 2}", kJoined, false},
      {kCurrent, kMachinePool, "status: {initialization: {infrastructureProvisioned: false}}", kJoined, false},
      {kEarlier, kMachinePool, "status: {infrastructureReady: false}", kJoined, false},
  };
  for (const auto& c : cases) {
    CAPTURE(c.api, c.fields, c.status);
    Lineup lineup(c.api, c.fields, c.kind);
    lineup.add("m", "", c.status);
    CHECK(lineup.rule().keeps_target().empty() == c.lowered);
  }
}

TEST_CASE("a pool has passed a marked Machine over only if an older one went") {
  const RemovalMark mark{.replicas = 2, .generation = 1, .peers = 1, .newest_peer = kToday - 24h};
  const std::string marked = fmt::format("annotations: {{plimsoll.io/removal: '{}'}}", mark.str());
  const std::string recent = fmt::format("creationTimestamp: '{}'", format_time(kToday));
  const std::tuple<int, const char*, bool> cases[] = {
      {1, nullptr, true}, {2, recent.c_str(), true}, {1, "", false}, {2, "", false}, {0, nullptr, false}};
  for (const auto& [replicas, other, passed_over] : cases) {
    CAPTURE(replicas, other != nullptr ? other : "none");
    Lineup lineup(kCurrent, fmt::format("spec: {{replicas: {}}}", replicas), kMachinePool);
    const Machine& victim = lineup.add("m", marked, kJoined);
    if (other != nullptr) lineup.add("a", other, kJoined);
    CHECK(lineup.roster.has_passed_over(victim) == passed_over);
  }
}

TEST_CASE("a pool's list vouches for a peer without a Machine only while it is kept up to date") {
  const bool is_ready = GENERATE(false, true);
  const RemovalMark mark{.replicas = 2, .generation = 1, .peers = 1, .newest_peer = kToday - 24h};
  Lineup lineup(
      kEarlier,
      fmt::format("spec: {{replicas: 2, providerIDList: ['x:///a']}}, status: {{infrastructureReady: {}}}", is_ready),
      kMachinePool);
  const Machine& victim =
      lineup.add("m", fmt::format("annotations: {{plimsoll.io/removal: '{}'}}", mark.str()), kJoined);
  CHECK(lineup.roster.has_passed_over(victim) == !is_ready);
}

TEST_CASE("a mark of the first release is still read") {
  Lineup lineup(kCurrent, "spec: {}");
  const char* text = R"({"version":1,"replicas":3,"generation":7,"wasMarked":true})";
  const Machine& machine = lineup.add("m", fmt::format("annotations: {{plimsoll.io/removal: '{}'}}", text), "");
  CHECK(machine.mark == RemovalMark{3, 7, true});
  CHECK(machine.mark.value_or(RemovalMark()).str() == text);
}

}  // namespace
}  // namespace plimsoll::clusterapi
