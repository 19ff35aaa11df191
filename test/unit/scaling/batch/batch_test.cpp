// Gangs, ProvisioningRequests, CapacityBuffers and CapacityQuotas in the pass.
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

using RequestPhase = RequestVerdict::State;

struct BatchScene : Scene {
  BatchScene() {
    batch = {.serves_requests = true, .holds_buffers = true};
    add_group("small", 4).max_size = 4;
  }

  // Each set is so many pods of so many CPUs.
  void request(const Symbol& name, const std::vector<std::pair<int64_t, int>>& sets,
               const Symbol& class_name = kAtomicScaleUpClass) {
    ProvisioningRequest made{.uid = name.str(), .created = now += 1s, .class_name = class_name};
    for (const auto& [count, cpus] : sets) {
      const Symbol pod_template = std::to_string(cpus);
      cluster.batch.templates.put({"test", pod_template}, {shape_of("job", int64_t{1000} * cpus)});
      made.pod_sets.push_back({pod_template, count});
    }
    cluster.batch.requests.put({"test", name}, made);
  }
  void edit(const Symbol& name, const std::function<void(ProvisioningRequest&)>& change) {
    ProvisioningRequest changed = *cluster.batch.requests.find({"test", name});
    change(changed);
    cluster.batch.requests.put({"test", name}, changed);
  }
  const RequestVerdict& verdict(const Symbol& name) const {
    return *std::ranges::find(plan.scale_up.requests, name,
                              [](const RequestVerdict& each) { return each.request.key.name; });
  }
  void deliver(const Symbol& id) {
    const int target = group(id).target;
    while (std::ssize(group(id).instances) < target) add_node(id);
    group(id).target = target;
  }
  void buffer(int pods, int cpus) {
    cluster.batch.buffers.put({"test", "spare"}, {.shape = shape_of("spare", int64_t{1000} * cpus), .pods = pods});
  }
};

PodShape member_of(const Symbol& gang, int64_t millicores = 3000) {
  PodShape shape = shape_of("job", millicores);
  shape.controller.kind = "Job";
  shape.controller.api_version = "batch/v1";
  shape.gang = Boxed(GangMark{GangSystem::Volcano, gang});
  return shape;
}

TEST_CASE("a request is bought for whole, over several groups, and found only once its nodes are ready") {
  BatchScene scene;
  scene.add_group("large", 16).max_size = 1;
  scene.request("r", {{1, 15}, {5, 3}});
  CHECK(scene.grow().empty());
  CHECK_MENTIONS(scene.verdict("r").why, "only 5 of its 6 pods could have a node, so none is bought");
  scene.request("r", {{1, 15}, {4, 3}});
  CHECK(scene.grow() == "small+4 large+1");
  scene.deliver("small");
  if (GENERATE(false, true)) scene.record = {};
  CHECK(scene.shrink_now().empty());
  CHECK(scene.plan.scale_up.resizes.empty());
  CHECK(scene.verdict("r").why.str() == "waiting for 1 node of large");
  scene.deliver("large");
  scene.now += 1h;
  CHECK(scene.shrink_now().empty());
  CHECK(scene.verdict("r").state == RequestPhase::Found);
  CHECK_MENTIONS(scene.why_stays("large-1"), "held for ProvisioningRequest test/r");
}

TEST_CASE("a request waits for the nodes that the same pass orders for a group's minimum") {
  BatchScene scene;
  scene.scale_up.enforce_min_size = true;
  scene.group("small").min_size = 2;
  scene.request("r", {{2, 3}});
  CHECK(scene.grow() == "small+2");
  CHECK(scene.verdict("r").why.str() == "waiting for 2 nodes of small");
}

TEST_CASE("a request waits for a node that is held for steering") {
  BatchScene scene;
  const Symbol node = scene.add_node("small", [](Node& each) { each.held = true; });
  scene.request("r", {{1, 3}});
  CHECK(scene.grow().empty());
  CHECK(scene.verdict("r").state == RequestPhase::AwaitingNodes);
  scene.edit_node(node, [](Node& each) { each.held = false; });
  CHECK(scene.grow().empty());
  CHECK(scene.verdict("r").state == RequestPhase::Found);
}

TEST_CASE("a booking that lacks ready room keeps what there is from later requests") {
  BatchScene scene;
  scene.add_node("small");
  scene.request("booked", {{2, 3}});
  scene.request("later", {{1, 3}});
  scene.edit("booked", [&](ProvisioningRequest& request) { request.provisioned = scene.now; });
  scene.order("small");
  scene.order("small");
  scene.grow();
  CHECK(scene.verdict("booked").state == RequestPhase::Booked);
  CHECK(scene.verdict("later").state == RequestPhase::AwaitingNodes);
}

TEST_CASE("booked room is promised once, shrinks as it is consumed, and expires") {
  BatchScene scene;
  const Symbol node = scene.add_node("small");
  scene.add_node("small");
  scene.request("first", {{2, 2}}, kCheckCapacityClass);
  scene.request("large", {{3, 2}}, kCheckCapacityClass);
  scene.request("last", {{2, 2}}, kCheckCapacityClass);
  const auto states = [&] {
    CHECK(scene.grow().empty());
    return std::vector{scene.verdict("first").state, scene.verdict("large").state, scene.verdict("last").state};
  };
  using enum RequestVerdict::State;
  CHECK(states() == std::vector{Found, NoCapacity, Found});
  scene.edit("first", [&](ProvisioningRequest& request) { request.provisioned = scene.now; });
  scene.edit("large", [&](ProvisioningRequest& request) { request.no_retry = true; });
  PodShape consumer = shape_of("job", 2000);
  consumer.consumes = Boxed(RequestMark{"first", kCheckCapacityClass});
  scene.add_pods(1, consumer, node);
  CHECK(states() == std::vector{Booked, Refused, Found});
  scene.add_pods(1, consumer, node);
  CHECK(states() == std::vector{BookingConsumed, Refused, Found});
  scene.now += 7 * 24h;
  CHECK(states() == std::vector{BookingExpired, Expired, Expired});
}

TEST_CASE("a consuming pod buys for itself only once its atomic request is over") {
  const std::tuple<Symbol, bool, const char*> cases[] = {
      {kAtomicScaleUpClass, false, ""}, {kAtomicScaleUpClass, true, "small+1"}, {kCheckCapacityClass, true, ""}};
  for (const auto& [class_name, is_closed, growth] : cases) {
    BatchScene scene;
    scene.request("r", {{1, 3}}, class_name);
    scene.edit("r", [&, is_closed = is_closed](ProvisioningRequest& request) {
      request.provisioned = scene.now;
      request.is_closed = is_closed;
    });
    PodShape consumer = shape_of("job", 3000);
    consumer.consumes = Boxed(RequestMark{"r", class_name});
    scene.add_pods(1, consumer);
    CHECK(scene.grow() == growth);
  }
}

TEST_CASE("a second order for a request waits for the back-off") {
  BatchScene scene;
  scene.request("r", {{2, 3}});
  CHECK(scene.grow() == "small+2");
  scene.add_pods(1, shape_of("thief", 3000));
  CHECK(scene.grow().empty());
  scene.now += 1min;
  CHECK(scene.grow() == "small+1");
}

TEST_CASE("requests that are not planned for") {
  BatchScene scene;
  scene.request("huge", {{1'000'000'000, 1}, {INT64_MAX, 1}});
  scene.request("foreign", {{1, 1}}, "queued.example.com");
  scene.request("orphan", {{1, 2}});
  scene.cluster.batch.templates.erase({"test", "2"});
  CHECK(scene.grow().empty());
  CHECK(scene.plan.scale_up.requests.size() == 2);
  CHECK_MENTIONS(scene.verdict("huge").why, "the limit for one request is 20000");
  CHECK(scene.verdict("orphan").state == RequestPhase::TemplateMissing);
}

TEST_CASE("a gang is bought for together or not at all") {
  CHECK(CaseFile("gang-16-gpus").growth().empty());
  const std::tuple<int, int, const char*, const char*> cases[] = {
      // members, minimum (0 if it cannot be read)
      {4, 0, "small+4", ""},
      {5, 0, "", "needs 5 more pods at once, and only 4 could have a node, so none is bought; small: at its maximum"},
      {5, 4, "small+4", "at its maximum"},
      {5, 1, "small+4", "at its maximum"},
      {6, 5, "", "needs 5 more pods at once"},
      {2, 3, "", "needs 3 members, and only 2"}};
  for (const auto& [members, minimum, growth, why] : cases) {
    BatchScene scene;
    if (minimum > 0) scene.cluster.batch.volcano_groups.put({"test", "g"}, {minimum});
    scene.add_pods(members, member_of("g"));
    CHECK(scene.grow() == growth);
    CHECK_MENTIONS(scene.why_pending(), why);
    CHECK(scene.grow().empty());
  }
}

TEST_CASE("members that Volcano calls schedulable count, and a gang that fails leaves its room to others") {
  BatchScene scene;
  scene.add_node("small");
  scene.add_pods(1, member_of("g"));
  scene.cluster.put_pod({.name = "fits", .uid = "fits", .shape = std::make_shared<PodShape>(member_of("g"))});
  CHECK(scene.grow() == "small+1");
  CHECK(scene.grow().empty());
  scene.add_pods(3, member_of("g"));
  scene.request("r", {{1, 3}}, kCheckCapacityClass);
  CHECK(scene.grow().empty());
  CHECK(scene.verdict("r").state == RequestPhase::Found);
}

TEST_CASE("a running member keeps its node unless it is safe to evict") {
  for (const Evictable evictable : {Evictable::Unstated, Evictable::Yes}) {
    BatchScene scene;
    scene.group("small").min_size = 1;
    PodShape member = member_of("g", 100);
    member.evictable = evictable;
    scene.cluster.workloads.jobs.put({"test", "job"}, {});
    scene.add_pods(1, member, scene.add_node("small"));
    scene.add_pods(1, shape_of("busy", 3000), scene.add_node("small"));
    CHECK(scene.shrink_now() == (evictable == Evictable::Yes ? "small-1" : ""));
  }
}

TEST_CASE("a buffer comes after real pods, keeps its room, and gives it up") {
  BatchScene scene;
  scene.add_pods(3, shape_of("app", 3000));
  scene.buffer(6, 1);
  CHECK(scene.grow() == "small+4");
  scene.buffer(1'000'000'000, 1);
  CHECK(scene.grow().empty());
  CHECK(scene.plan.scale_up.buffers.at(0).awaited == 7);
  CHECK(scene.plan.scale_up.buffers.at(0).unserved == kMostPlaceholders - 7);

  BatchScene idle;
  for (int i = 0; i < 3; ++i) idle.add_node("small");
  idle.buffer(4, 2);
  idle.group("small").options.unneeded_time = 1min;
  CHECK(idle.shrink_now().empty());
  idle.now += 1min;
  idle.shrink_now();
  CHECK(idle.shrunk.removals.size() == 1);
  idle.buffer(0, 2);
  idle.shrink_now();
  CHECK(idle.shrunk.unneeded.size() == 3);
}

TEST_CASE("a removal is not called off for a buffer that has room elsewhere") {
  for (const int others : {1, 0}) {
    BatchScene scene;
    scene.add_pods(1, shape_of("app", 1500), scene.add_node("small"));
    scene.add_pods(1, shape_of("anchor", 2500), scene.add_node("small"));
    for (int i = 0; i < others; ++i) scene.add_pods(1, shape_of("anchor", 3000), scene.add_node("small"));
    scene.buffer(1, 1);
    scene.inputs.removing = {"small-1"};
    scene.shrink_now();
    CHECK(std::ssize(scene.shrunk.called_off) == 1 - others);
  }
}

TEST_CASE("a CapacityQuota counts the nodes that match, and those on their way") {
  const std::tuple<Selector, Symbol, int64_t, const char*> cases[] = {{{}, "nodes", 3, "small+2"},
                                                                      {{}, kCpu, 11'999, "small+1"},
                                                                      {{}, "nvidia.com/gpu", 0, "small+3"},
                                                                      {selects("a", "b"), "nodes", 0, "small+3"}};
  for (const auto& [selector, resource, limit, growth] : cases) {
    BatchScene scene;
    scene.add_node("small");
    scene.cluster.batch.quotas.put({.name = "q"}, {selector, {{resource, limit}}});
    scene.add_pods(4, shape_of("app", 3000));
    CHECK(scene.grow() == growth);
    CHECK(scene.grow().empty());
    CHECK(scene.why_pending().empty() == (std::string_view(growth) == "small+3"));
  }
}

TEST_CASE("a request that is too much for a pass is set aside, and holds up neither other requests nor scale-down") {
  BatchScene scene;
  scene.inputs.most_work = 500;
  scene.group("small").max_size = 1000;
  scene.add_pods(1, shape_of("anchor", 3000), scene.add_node("small"));
  scene.request("huge", {{900, 4}});
  scene.request("modest", {{1, 1}});
  scene.add_group("other", 4).hints.taints = {{.key = "other", .effect = Effect::NoSchedule}};
  const Symbol spare = scene.add_node("other");
  for (int pass = 0; pass < 6; ++pass) {
    CHECK(scene.grow().empty());
  }
  CHECK(scene.shrink_now() == spare.str());
  CHECK(scene.plan.scale_up.put_off == 0);
  CHECK(scene.verdict("modest").state == RequestPhase::Found);
  CHECK(scene.verdict("huge").state == RequestPhase::NoCapacity);
  CHECK_MENTIONS(scene.verdict("huge").why.str(), "more work than a pass may do");

  scene.inputs.most_work = kMostWorkInAPass;
  CHECK(scene.grow().empty());
  scene.now += 30min;
  CHECK(scene.grow() == "small+900");
}

TEST_CASE("no node goes while a buffer is too much for a pass") {
  BatchScene scene;
  scene.inputs.most_work = 500;
  scene.group("small").max_size = 1000;
  scene.add_node("small");
  scene.buffer(900, 4);
  for (int pass = 0; pass < 12; ++pass) {
    CHECK(scene.shrink_now().empty());
  }
  CHECK(scene.plan.scale_up.put_off == 900);
}

}  // namespace
}  // namespace plimsoll
