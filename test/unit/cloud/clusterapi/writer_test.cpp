#include "cloud/clusterapi/writer.h"

#include "test/sim/virtual_time.h"
#include "test/unit/testing.h"

namespace plimsoll::clusterapi {
namespace {

// Serves a MachineSet with one Machine, and refuses every write.
struct OneMachine final : net::Transport {
  OneMachine(int replicas, bool marked) {
    set.edit("spec").edit("replicas") = replicas;
    if (marked) {
      machine.edit("metadata").edit("annotations").edit(kRemovalAnnotation) = RemovalMark{replicas, 7, false}.str();
    }
  }

  Transfer start(net::Request request, std::shared_ptr<net::Receiver> receiver) override {
    const bool is_read = request.method == "GET";
    const bool is_down = wrote && goes_down;
    wrote = wrote || !is_read;
    if (goes_down) {
      receiver->on_end(fail(is_down ? ErrorKind::Unreachable : ErrorKind::Unknown, "the connection broke"));
      return nullptr;
    }
    const Json& object = request.url.find("/machinesets") != std::string::npos ? set : machine;
    const Json list =
        Json::object({{"metadata", Json::object({{"resourceVersion", "1"}})}, {"items", Json::Array{object}}});
    receiver->on_head({is_read ? 200 : 403, "application/json", {}});
    receiver->on_end(receiver->on_data((request.url.ends_with("/victim") ? object : list).dump()));
    return nullptr;
  }

  Task<> remove_in_task(Target target, Provider::Victim victim) { outcome = co_await writer.remove(target, victim); }
  Result<> remove(bool resumed) {
    scope.spawn(remove_in_task({.scalable = decode_scalable(set, kMachineSet, *settings)},
                               {.instance = "ns/victim", .resumed = resumed}));
    timeline.run_for(1s);
    return outcome;
  }

  Task<> grow_in_task(Target target) { outcome = co_await writer.resize(target, 1, 2); }

  Task<> release_in_task() {
    fate = co_await writer.release(decode_scalable(set, kMachineSet, *settings), "ns/victim");
  }
  bool tries_to_unmark(Duration after) {
    timeline.run_for(after);
    scope.spawn(release_in_task());
    timeline.run_for(1ms);
    return wrote;
  }

  Json set = yaml("{metadata: {namespace: ns, name: set, generation: 7}}");
  Json machine = yaml(
      "{metadata: {namespace: ns, name: victim, ownerReferences: [{kind: MachineSet, name: set, controller: true}]}}");
  bool wrote = false;
  bool goes_down = false;  // While it answers the first write.
  sim::Timeline timeline;
  sim::VirtualExecutor executor{timeline};
  kube::Client client{{}, {}, {executor, *this, *this}};
  std::shared_ptr<const Settings> settings = std::make_shared<Settings>();
  Management management{client,
                        settings,
                        {{"MachineSet", {.plural = "machinesets"}}, {"Machine", {.plural = "machines"}}},
                        {[](const Scalable&) {}, [](const Machine&) {}}};
  Writer writer{management};
  Result<> outcome;
  Result<Provider::Fate> fate;
  Scope scope;
};

TEST_CASE("an increase stays in doubt if its reply is lost and the group cannot be read again") {
  OneMachine group(1, false);
  group.goes_down = true;
  group.scope.spawn(
      group.grow_in_task({.scalable = decode_scalable(group.set, kMachineSet, *group.settings), .size = 1}));
  group.timeline.run_for(1min);
  CHECK_MENTIONS(error_of(group.outcome), "the connection broke");
  CHECK(failed_with(group.outcome, ErrorKind::Unknown));
}

TEST_CASE("a removal is resumed only while its mark is still there") {
  const bool marked = GENERATE(false, true);
  const bool resumed = GENERATE(false, true);
  CAPTURE(marked, resumed);
  OneMachine group(1, marked);
  const Result<> removed = group.remove(resumed);
  const bool called_off = resumed && !marked;
  CHECK(group.wrote == !called_off);
  CHECK(failed_with(removed, called_off ? ErrorKind::Busy : ErrorKind::Forbidden));
}

TEST_CASE("a removal waits for its group to settle only if no decrement can be on its way") {
  const bool marked = GENERATE(false, true);
  CAPTURE(marked);
  OneMachine group(2, marked);
  const Result<> removed = group.remove(false);
  CHECK_MENTIONS(error_of(removed), "do not match its replicas");
  CHECK(failed_with(removed, marked ? ErrorKind::Busy : ErrorKind::Unsettled));
  CHECK_FALSE(group.wrote);
}

TEST_CASE("a mark from an earlier generation is never followed by another decrement") {
  const bool surplus = GENERATE(false, true);
  CAPTURE(surplus);
  OneMachine group(surplus ? 0 : 1, true);
  group.set.edit("metadata").edit("generation") = 8;
  const Result<> removed = group.remove(false);
  CHECK((surplus ? removed.has_value() : failed_with(removed, ErrorKind::Busy)));
  CHECK_FALSE(group.wrote);
}

TEST_CASE("a marked Machine that the replicas no longer count is going, and keeps its mark") {
  OneMachine group(0, true);
  group.fate = invalid("not asked");
  CHECK_FALSE(group.tries_to_unmark(0s));
  CHECK(group.fate.value_or(Provider::Fate::Staying) == Provider::Fate::Going);
}

TEST_CASE("after the replicas are put back, the mark stays until the controller has seen that") {
  const std::pair<Json, Duration> cases[] = {{9, 0s}, {Json(), 15s}, {8, 90s}};
  for (const auto& [observed, wait] : cases) {
    CAPTURE(observed.dump());
    OneMachine group(1, true);
    group.set.edit("metadata").edit("generation") = 9;
    group.set.edit("status").edit("observedGeneration") = observed;
    CHECK(group.tries_to_unmark(0s) == (wait == 0s));
    if (wait == 0s) continue;
    CHECK_FALSE(group.tries_to_unmark(wait - 1s));
    CHECK(group.tries_to_unmark(1s));
  }
}

}  // namespace
}  // namespace plimsoll::clusterapi
