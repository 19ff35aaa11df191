// Planning again, with our own order on its way, buys nothing more.
#include <random>

#include "scaling/up/expander.h"
#include "support/text.h"
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// A cluster with pending pods, and perhaps with nodes, idle nodes and an earlier order. The seed decides it all.
class GeneratedScene : public Scene {
 public:
  GeneratedScene(unsigned seed, const char* expanders) : random_(seed) {
    scale_up.expanders = parse_expanders(expanders).value();
    inputs.priorities = Priorities::parse("9: [g1, g3]\n1: ['.*']").value();
    if (one_in(2)) scale_up.max_wave_wait = {};
    balance.enabled = one_in(4);
    if (one_in(6)) limits.max_nodes = 2 + below(12);
    if (one_in(8)) limits.cores.max = 16 + below(120);
    for (int count = 1 + below(5); count > 0; --count) add_any_group();
    for (int count = below(3); count > 0; --count) add_any_daemon_set();
    if (one_in(2)) add_any_nodes();
    is_plain_ = one_in(3);
    if (one_in(5)) {
      add_any_workloads(1 + below(3));
      grow();
      now += 10s;
      // Pods that a wave holds back would be planned differently with the record than without.
      for (auto& [uid, entry] : record.pods) entry.wave_until = {};
    }
    add_any_workloads(1 + below(7));
  }

  // Some of the ordered machines join. Their daemons may not have come yet, and no other pod has.
  void let_some_arrive() {
    for (const Symbol& id : ids_) {
      const int upcoming = group(id).target - static_cast<int>(group(id).instances.size());
      for (int count = below(upcoming + 1); count > 0; --count) {
        const Symbol node = add_node(id);
        if (!one_in(4)) add_daemons(node);
      }
    }
  }

 private:
  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  bool one_in(int count) { return below(count) == 0; }
  Symbol any(const char* prefix, int count) { return fmt::format("{}{}", prefix, below(count)); }

  void add_any_group() {
    const int cpus = 4 << below(4);
    Group& added = add_group(ids_.emplace_back(fmt::format("g{}", ids_.size())), cpus, kGiB * cpus * (2 << below(3)));
    added.price = cpus * (0.03 + (0.001 * below(30)));
    added.max_size = one_in(4) ? 1 + below(5) : 200;
    added.hints.labels.set(kZoneLabel, any("zone", 3));
    added.hints.labels.set("disk", any("disk", 2));
    if (one_in(5)) added.hints.taints = {{"reserved", "", Effect::NoSchedule}};
  }

  void add_any_daemon_set() {
    const Symbol name = fmt::format("daemon-{}", ++names_);
    PodShape shape = shape_of(name, int64_t{100} * (1 + below(4)), kGiB / 4);
    shape.controller.kind = "DaemonSet";
    shape.is_daemon = true;
    if (one_in(3)) shape.nodes.selector = selects("disk", any("disk", 2));
    cluster.daemon_sets.put({shape.ns, name}, {.ns = shape.ns, .name = name, .pod = shape});
  }

  void add_daemons(const Symbol& node) {
    for (const auto& [key, daemon_set] : cluster.daemon_sets) {
      if (daemon_set.runs_on(cluster.node_info(node)->node)) add_pods(1, daemon_set.pod, node);
    }
  }

  void add_any_nodes() {
    for (const Symbol& id : ids_) {
      for (int count = std::min(below(3), group(id).max_size); count > 0; --count) {
        const Symbol node = add_node(id);
        add_daemons(node);
        if (!one_in(6)) add_pods(1, shape_of(any("app", 8), int64_t{1000} * (1 + below(3)), kGiB), node);
      }
      if (one_in(8) && group(id).target < group(id).max_size) ++group(id).target;
    }
  }

  void add_any_workloads(int count) {
    for (; count > 0; --count) {
      const Symbol app = fmt::format("app{}", workloads_++);
      PodShape shape = shape_of(app, int64_t{250} * (1 + below(14)));
      shape.requests.set(kMemory, kGiB * (1 + below(7)));
      if (one_in(3)) shape.priority = 100 * below(3);
      if (one_in(3)) shape.tolerations = {{.key = "reserved"}};
      if (one_in(6)) shape.nodes.selector = selects("disk", any("disk", 2));
      if (one_in(8)) shape.nodes.selector = selects(kZoneLabel, any("zone", 3));
      if (!is_plain_) tie_to_others(shape, app);
      add_pods(1 + below(one_in(2) ? 4 : 20), shape);
    }
  }

  void tie_to_others(PodShape& shape, const Symbol& app) {
    const auto any_key = [&] { return one_in(2) ? kZoneLabel : kHostnameLabel; };
    const auto any_term = [&] {
      const Symbol key = any_key();
      return term_for(key, one_in(3) ? app : any("app", workloads_ + 1));
    };
    if (one_in(5)) shape.spread = {spread_over(any_key(), app)};
    if (one_in(5)) shape.anti_affinity = {any_term()};
    if (one_in(5)) shape.affinity = {any_term()};
  }

  std::mt19937 random_;
  std::vector<Symbol> ids_;
  int names_ = 0;
  int workloads_ = 0;
  bool is_plain_ = false;
};

// Empty unless a later pass adds to the order.
std::string second_order(GeneratedScene& scene) {
  for (const char* state : {"on its way", "partly arrived"}) {
    if (const std::string more = scene.grow(); !more.empty()) return fmt::format("{}, remembered: {}", state, more);
    const Record kept = std::exchange(scene.record, {});
    if (const std::string more = scene.grow(); !more.empty()) return fmt::format("{}, forgotten: {}", state, more);
    if (const std::string more = scene.grow(); !more.empty()) return fmt::format("{}, once more: {}", state, more);
    scene.record = kept;
    scene.let_some_arrive();
  }
  return "";
}

// PLIMSOLL_CLUSTERS sets how many are generated.
TEST_CASE("no expander adds to its own order, with the record or without, and as the nodes arrive") {
  constexpr std::array kChains{"price",  "least-waste", "priority,price", "most-pods",
                               "random", "least-nodes", "priority"};
  const char* wanted = std::getenv("PLIMSOLL_CLUSTERS");
  const auto clusters = static_cast<unsigned>(parse_integer(wanted != nullptr ? wanted : "").value_or(14));
  unsigned orders = 0;
  for (unsigned seed = 0; seed < clusters; ++seed) {
    const char* chain = kChains.at(seed % kChains.size());
    GeneratedScene scene(seed, chain);
    const std::string order = scene.grow();
    CAPTURE(seed, chain, order);
    if (!order.empty()) ++orders;
    const std::string second = second_order(scene);
    CAPTURE(second);
    CHECK(second.empty());
  }
  CHECK(orders > clusters / 2);
}

TEST_CASE("a tight priced order is seen to be enough with no record") {
  CaseFile on_its_way("priced-order-replanned");
  CHECK(on_its_way.growth().empty());
  CHECK(on_its_way.snapshot.plan().scale_up.fitting.size() == 79);
  CHECK(CaseFile("priced-order-replanned", {{"{replicas: 5}", "{replicas: 0}"}, {"{replicas: 1}", "{replicas: 0}"}})
            .growth() == "g2 0->1 g3 0->1 g5 0->5");
}

TEST_CASE("a wave that left pods for later is waited for after a restart, but not for ever") {
  Scene scene;
  scene.add_group("g", 4).price = 1;
  scene.add_pods(16, shape_of("small", 1000));
  scene.now += 1s;
  scene.add_pods(4, shape_of("large", 4000));
  REQUIRE(scene.grow() == "g+4");
  scene.record = {};
  CHECK(scene.grow().empty());
  CHECK(scene.plan.scale_up.unserved.at(0).reason.code == NoScaleUpReason::AwaitingWave);
  scene.now += 5min;
  CHECK(scene.grow() == "g+4");
}

}  // namespace
}  // namespace plimsoll
