// Prices, the cheapest mix, and waves.
#include <random>
#include "scaling/plan/outcomes.h"
#include "scaling/up/expander.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

double bill_of(Scene& scene) {
  double total = 0;
  for (const Resize& resize : scene.plan.scale_up.resizes)
    total += (resize.to - resize.from) * scene.group(resize.group).price.value_or(0);
  return total;
}

TEST_CASE("a flag beats a stated price, which beats an estimate") {
  const PriceSettings prices{.given = {{"by-name", 1}, {"MachineSet/ns/by-id", 2}}};
  const Resources node{{kCpu, 10'000}, {kMemory, 100 * kGiB}, {"nvidia.com/gpu", 2}};
  CHECK(prices.of("MachineSet/ns/by-name", 5, node).hourly == 1);
  CHECK(prices.of("MachineSet/ns/by-id", 5, node).hourly == 2);
  CHECK(prices.of("MachineSet/other/by-id", 5, node).hourly == 5);
  CHECK_FALSE(prices.of("free", 0, node).is_estimate());
  CHECK(prices.of("unpriced", std::nullopt, node).is_estimate());
  CHECK(format_price(prices.of("unpriced", std::nullopt, node).hourly) == "2.15");
  for (const char* text : {"", "$1", "0,5", "-1", "nan", "inf", "1e10"})
    CHECK_MENTIONS(error_of(parse_price(text)), "is not a price");
  CHECK(parse_price(" 0.192\r\n").value() == 0.192);
}

TEST_CASE("price is the default once a group states one, and priority still ranks first") {
  const std::tuple<const char*, bool, const char*> cases[] = {{"", false, "snug+4"},
                                                              {"", true, "bulk+1"},
                                                              {"least-waste", true, "snug+4"},
                                                              {"price", false, "snug+4"},
                                                              {"priority,price", true, "favoured+2"},
                                                              {"price,priority", true, "bulk+1"}};
  for (const auto& [chain, priced, want] : cases) {
    Scene scene;
    scene.add_group("snug", 2, kGiB);
    scene.add_group("favoured", 5, kGiB);
    scene.add_group("bulk", 16, kGiB);
    if (priced) scene.group("bulk").price = 0.1;
    scene.add_pods(4, shape_of("app", 2000));
    scene.scale_up.expanders = parse_expanders(chain).value_or(std::vector<Expander>());
    scene.inputs.priorities = Priorities::parse("9: [favoured]\n1: ['.*']").value();
    CHECK(scene.grow() == want);
  }
}

TEST_CASE("groups are mixed when that is cheaper than any one, within their maximums") {
  for (const auto& [most, want] : {std::pair(10, "big+2 small+1"), std::pair(1, "big+1 small+5")}) {
    Scene scene;
    scene.add_group("big", 8).price = 6;
    scene.add_group("small", 2).price = 2;
    scene.group("big").max_size = most;
    scene.add_pods(9, shape_of("app", 2000));
    CHECK(scene.grow() == want);
  }
}

TEST_CASE("pods that complement each other share nodes") {
  Scene scene;
  scene.add_group("compute", 8, 8 * kGiB).price = 0.7;
  scene.add_group("memory", 2, 32 * kGiB).price = 0.7;
  scene.add_group("both", 8, 32 * kGiB).price = 1;
  scene.add_pods(6, shape_of("crunch", 7000, 2 * kGiB));
  scene.add_pods(6, shape_of("cache", 1000, 30 * kGiB));
  CHECK(scene.grow() == "both+6");
}

TEST_CASE("the mix serves as many pods as least-waste, and pays less") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::map<Expander, double> bills;
  for (int round = 0; round < 12; ++round) {
    const std::mt19937 start = random;
    for (const Expander expander : {Expander::LeastWaste, Expander::Price}) {
      random = start;
      const auto pick = [&](unsigned count) { return static_cast<int>(random() % count); };
      Scene scene;
      scene.scale_up.expanders = {expander};
      scene.scale_up.max_wave_wait = {};
      for (int i = 0; i < 5; ++i) {
        const int cpus = 8 << pick(3);
        scene.add_group(std::to_string(i), cpus, kGiB * cpus * (2 << pick(3))).price =
            cpus * (0.03 + (0.001 * pick(30)));
      }
      for (int i = 0; i < 8; ++i) {
        PodShape shape = shape_of(std::to_string(i), int64_t{500} * (1 + pick(12)));
        shape.requests.set(kMemory, kGiB * (1 + pick(15)));
        if (pick(4) == 0) shape.anti_affinity = {term_for(kHostnameLabel, shape.controller.name)};
        scene.add_pods(1 + pick(12), shape);
      }
      scene.grow();
      CHECK(scene.plan.scale_up.unserved.empty());
      bills[expander] += bill_of(scene);
      CHECK(scene.grow().empty());  // The nodes on their way are seen to be enough, however tightly they were packed.
    }
  }
  CHECK(bills[Expander::Price] < 0.9 * bills[Expander::LeastWaste]);
}

TEST_CASE("a large order is a wave, and nothing more is bought for its pods until it has had its time") {
  Scene scene;
  scene.add_group("a", 8, 32 * kGiB).price = 1;
  scene.add_group("b", 32, 128 * kGiB).price = 4;
  for (int i = 0; i < 40; ++i) scene.add_pods(3, shape_of(std::to_string(i), int64_t{500} * (1 + (i * 7 % 13)), kGiB));
  REQUIRE(!scene.grow().empty());
  const int ordered = scene.group("a").target + scene.group("b").target;
  REQUIRE(ordered >= 8);
  // As if the scheduler had used the room badly.
  for (const char* id : {"a", "b"}) scene.group(id).target /= 2;
  scene.now += 5min - 1s;
  CHECK(scene.grow().empty());
  CHECK(scene.plan.scale_up.unserved.at(0).reason.code == NoScaleUpReason::AwaitingWave);
  scene.now += 1s;
  CHECK(!scene.grow().empty());
}

TEST_CASE("where only one of two light nodes can go, it is the one that saves more") {
  Scene scene;
  const bool a_is_dear = GENERATE(true, false);
  scene.add_group("a", 8).price = a_is_dear ? 2 : 1;
  scene.add_group("b", 8).price = a_is_dear ? 1 : 2;
  scene.add_pods(1, shape_of("one", 3000), scene.add_node("a"));
  scene.add_pods(1, shape_of("two", 2000), scene.add_node("b"));
  CHECK(scene.shrink_now() == (a_is_dear ? "a-1" : "b-1"));
}

TEST_CASE("nothing is bought again while a mix or a wave awaits the provider's answer") {
  Scene scene;
  scene.scale_up.max_wave_wait = GENERATE(Duration(), Duration(5min));
  scene.add_group("a", 8, 32 * kGiB).price = 1;
  scene.add_group("b", 32, 128 * kGiB).price = 4;
  for (int i = 0; i < 40; ++i) scene.add_pods(3, shape_of(std::to_string(i), int64_t{500} * (1 + (i * 7 % 13)), kGiB));
  scene.answer.reset();
  REQUIRE(!scene.grow().empty());
  const Plan sent = scene.plan;
  for (const Resize& resize : sent.scale_up.resizes) scene.inputs.resizing.push_back(&resize);
  CHECK(scene.grow().empty());
  CHECK(scene.record.pods.empty());
}

TEST_CASE("each resize of a wave holds back its bystanders, and the wave counts once") {
  const Time now = Time() + 1h;
  const auto wave = std::make_shared<Wave>(Wave{now + 5min, {"left-over"}});
  Record record;
  record_answer(record, Resize{.group = "refusing", .wave = wave}, invalid("over quota"), now);
  CHECK(record.pods.empty());
  for (const char* group : {"a", "b"}) {
    record_answer(record, Resize{.group = group, .wave = wave}, {}, now);
    CHECK(record.pods["left-over"] == PodRecord{.waves = 1, .wave_until = now + 5min});
  }
}

TEST_CASE("a machine that fails inside a wave is replaced from another group at once") {
  Scene scene;
  scene.add_group("cheap", 4).price = 1;
  scene.add_group("dear", 4).price = 2;
  scene.add_pods(8, shape_of("app", 4000));
  REQUIRE(scene.grow() == "cheap+8");
  scene.group("cheap").target = 0;
  for (int i = 0; i < 7; ++i) scene.order("cheap");
  scene.order("cheap").status = Instance::Status::Failed;
  CHECK(scene.grow() == "dear+1");
}

TEST_CASE("an old pod that fits no group does not keep a group's failure alive") {
  Scene scene;
  scene.add_group("small", 4).price = 1;
  scene.add_group("large", 16).price = 3;
  scene.add_pods(1, shape_of("hopeless", 64'000));
  scene.now += 1min;
  scene.record.groups["small"].back_off = {scene.now, 5min};
  scene.now += 2h;
  scene.add_pods(5, shape_of("app", 4000));
  CHECK(scene.grow() == "small+1 large+1");
}

}  // namespace
}  // namespace plimsoll
