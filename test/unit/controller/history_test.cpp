#include "controller/history/history.h"

#include <random>

#include "controller/daemon_info.h"
#include "controller/history/entries.h"
#include "controller/history/outside_changes.h"
#include "inspect/history_answer.h"
#include "support/text.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

Json stored_history(const std::vector<HistoryBlock>& blocks) {
  Json config_map = Json::object();
  REQUIRE(put_blocks(config_map, blocks, 0));
  return config_map;
}

// Every later release must read these lines.
constexpr const char* kHistoryVersion1 =
    R"({"time":"2030-01-01T03:00:00Z","kind":"removal","summary":"began","group":"ns/g","id":"u","node":"n","cause":"it was idle","hourlySaving":0.5,"podCount":1,"pods":["a/b"]}
{"time":"2030-01-01T03:00:09Z","kind":"result","summary":"removed node n","id":"u","outcome":"removed"}
{"time":"2030-01-01T03:01:00Z","kind":"ofALaterRelease","summary":"something new"}
)";

TEST_CASE("a history of version 1 opens whole, and answers for a node that is gone") {
  const Json config_map = stored_history({{Time() + 1h, kHistoryVersion1}});
  const History history = decode_history({&config_map, 1}, Time());
  const Time now = parse_time("2030-01-01T04:00:00Z").value_or(Time());
  const std::string text = history_in_words(history_answer(history, {}, now));
  CHECK_MENTIONS(text, "something new");
  CHECK_MENTIONS(text, "1 node, which moved 1 pod and saves 0.50 an hour");
  CHECK_MENTIONS(explain_gone_node(history, "n", ExplainAs::Text).value(),
                 "removed it at 2030-01-01T03:00:09Z, because it was idle");
  CHECK_MENTIONS(error_of(explain_gone_node(history, "m", ExplainAs::Text)), "nor has there been in the history");
  const std::pair<HistoryQuery, size_t> filters[] = {
      {{.group = "g"}, 1}, {{.group = "h"}, 0}, {{.node = "n"}, 1}, {{.pod = "a/b"}, 1}, {{.pod = "a/c"}, 0}};
  for (const auto& [query, count] : filters)
    CHECK(history_answer(history, query, now)["entries"].items().size() == count);
}

TEST_CASE("what cannot be read of the history is told of, and is never dropped") {
  Json config_map = stored_history({{Time() + 1h, "{}\n"}, {Time() + 2h, std::string("garbled\n") + kHistoryVersion1}});
  config_map.edit("binaryData").edit("plimsoll-history.1") = base64_encode("not gzip");
  const History history = decode_history({&config_map, 1}, Time());
  CHECK((history.entries.size() == 2 && history.warnings.size() == 3));
  drop_oldest_blocks(config_map, 0);
  CHECK(stored_blocks(config_map).size() == 1);

  config_map.edit("data").edit(kHistoryKey) = R"({"version":2})";
  const std::string before = config_map.dump();
  CHECK_MENTIONS(error_of(put_blocks(config_map, {}, 0)), "this release reads up to 1");
  drop_oldest_blocks(config_map, 0);
  CHECK(config_map.dump() == before);
}

// Half of 1,000 nodes are replaced each day, with 30 pods ordered for and 15 moved for each. Names are random, and so
// do not compress.
TEST_CASE("the ring holds a week of a busy cluster") {
  constexpr int kNodesInAWeek = 7 * 500;
  constexpr int kNodesSampled = 60;
  std::mt19937 dice(1);  // NOLINT(bugprone-random-generator-seed)
  const auto pods = [&](size_t count) {
    std::vector<PodRef> refs(count);
    for (PodRef& pod : refs) {
      const auto app = dice() % 1000;
      pod = {fmt::format("team-{}", app % 40),
             fmt::format("service-{}-{:010x}-{:06x}", app, stable_hash(std::to_string(app)) >> 24U, dice() >> 8U)};
    }
    return refs;
  };
  const auto any_group = [&] { return Symbol(fmt::format("MachineDeployment/production/workers-{}", dice() % 30)); };
  std::vector<HistoryBlock> blocks(1);
  for (int node = 0; node < kNodesSampled; ++node) {
    const Time now = Time() + (node * 173s);
    Resize resize{.group = any_group(),
                  .from = node,
                  .to = node + 1,
                  .nodes = 1,
                  .origin = Origin::PendingPods,
                  .pods = pods(30),
                  .planned = now};
    for (int i = 0; i < 20; ++i) {
      resize.passed_over.push_back(
          {any_group(), Obstacle::DoesNotFit, {"needs {} cpu, node has {} free", dice() % 64, dice() % 8}});
    }
    Removal removal{any_group(), fmt::format("production/workers-{:x}", dice())};
    removal.node = {.name = removal.instance,
                    .uid = fmt::format("{:x}-{:x}-{:x}-{:x}", dice(), dice(), dice(), dice())};
    removal.pods = pods(15);
    removal.unneeded_since = now - 10min;
    for (const Json& entry : {order_entry(resize, {0.192}, now), removal_entry(removal, {0.192}, now)}) {
      blocks.back().lines +=
          entry.dump() + "\n" + result_entry(entry, "running", now, "all its pods ran after 3m10s").dump() + "\n";
    }
    if (blocks.back().lines.size() > 65536) blocks.push_back({now});
  }
  constexpr size_t kSamplesInAWeek = size_t{7} * 24 * 60 * 90;  // In bytes, before compression.
  const size_t week = (history_bytes(stored_history(blocks)) * kNodesInAWeek / kNodesSampled) + kSamplesInAWeek;
  CAPTURE(week);
  CHECK(week < (kHistorySlots - 1) * kHistorySlotBytes);
}

TEST_CASE("only a size that we did not ask for is put down to others") {
  Scene scene;
  OutsideChanges changes;
  scene.add_group("g", 4);
  const auto pass = [&] {
    const std::vector groups{scene.group("g")};
    scene.grow();
    return Json(changes.find_resizes({.now = scene.now, .groups = groups}, scene.plan)).dump();
  };
  scene.add_pods(2, shape_of("app", 3000));
  CHECK(pass() == "[]");
  CHECK(pass() == "[]");
  scene.group("g").target = 5;
  CHECK_MENTIONS(pass(), "someone else resized g from 2 to 5");
}

TEST_CASE("a daemon is alive while its heartbeat is recent") {
  const Time now = Time() + 500'000h;
  const auto judged = [&](const std::string& info) {
    const Presence presence =
        Presence::judge(Json::object({{"data", Json::object({{std::string(kDaemonKey), info}})}}), "ns/status", now);
    return fmt::format("{}: {}", name_of(presence.state), presence.warning);
  };
  const DaemonInfo running{.settings = PublishedSettings()};
  CHECK(judged(running.encode(now - 2min)) == "alive: ");
  CHECK_MENTIONS(judged(running.encode(now - 3min)),
                 "silent: no daemon is running: the last one has been silent since");
  CHECK_MENTIONS(judged(DaemonInfo{.has_stopped = true}.encode(now)), "stopped: no daemon is running");
  CHECK_MENTIONS(judged("{"), "is damaged");
  CHECK_MENTIONS(judged(R"({"version":2})"), "of a later release");
}

}  // namespace
}  // namespace plimsoll
