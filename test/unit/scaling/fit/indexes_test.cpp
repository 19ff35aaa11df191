// Each index, against the look at everything that it replaces.
#include <random>

#include "scaling/down/moves.h"
#include "scaling/fit/placer.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  Symbol word(std::string_view stem, size_t kinds) { return fmt::format("{}{}", stem, below(kinds)); }

  Labels labels() {
    Labels labels;
    for (size_t i = below(4); i > 0; --i) labels.set(word("key", 3), word("value", 3));
    return labels;
  }

  std::optional<Selector> selector() {
    using enum Operator;
    if (below(12) == 0) return std::nullopt;
    Selector selector;
    for (size_t i = below(4); i > 0; --i) {
      Requirement each{word("key", 3), std::array{In, In, In, NotIn, Exists}.at(below(5))};
      for (size_t values = each.op == Exists ? 0 : 1 + (below(2) * below(20)); values > 0; --values)
        each.values.push_back(word("value", 4));
      selector.requirements.push_back(std::move(each));
    }
    return selector;
  }

  // Many are rivals, or repel their own kind.
  PodShape shape() {
    const Symbol job = word("job", 12);
    PodShape shape = shape_of(job, 500 * static_cast<int64_t>(1 + below(4)));
    if (below(4) > 0) shape.labels.set("job", job);
    const Symbol key = below(8) == 0 ? kZoneLabel : kHostnameLabel;
    const Selector others{{{"job", Operator::Exists}, {"job", Operator::NotIn, {job}}}};
    if (below(2) == 0) shape.anti_affinity.push_back({{others, {"test"}}, key});
    if (below(4) == 0) shape.anti_affinity.push_back(term_for(key, job));
    if (below(4) == 0) shape.nodes.selector = selects("disk", word("kind", 4));
    if (below(6) == 0) shape.host_ports = {{.protocol = "TCP", .number = 80}};
    if (below(3) == 0) shape.tolerations = {{.key = "special", .match = Toleration::Match::Exists}};
    return shape;
  }

 private:
  std::mt19937 random_;
};

std::vector<const NodeInfo*> add_varied_nodes(Scene& scene, Chance& chance) {
  scene.add_group("pool", 4);
  std::vector<const NodeInfo*> infos;
  for (int i = 0; i < 70; ++i) {
    const Symbol name = scene.add_node("pool", [&](Node& node) {
      node.labels.set(kZoneLabel, fmt::format("zone{}", i / 6 % 9));
      node.labels.set("disk", chance.word("kind", 4));
      if (chance.below(2) == 0) node.taints = {{.key = "special", .effect = Effect::NoSchedule}};
    });
    for (size_t pods = chance.below(3); pods > 0; --pods) scene.add_pods(1, chance.shape(), name);
    infos.push_back(scene.cluster.node_info(name));
  }
  return infos;
}

const NodeInfo* first_to_take(const PodShape& shape, std::span<const NodeInfo* const> infos, Simulation& simulation) {
  const Fitter fitter(shape, simulation);
  const auto found = std::ranges::find_if(infos, [&](const NodeInfo* info) { return !fitter.check(*info); });
  return found != infos.end() ? *found : nullptr;
}

const NodeInfo* holder_of(const Pod* pod, std::span<const NodeInfo* const> infos) {
  const auto holds_it = [&](const NodeInfo* info) { return std::ranges::count(info->pods, pod->uid, &Pod::uid) > 0; };
  const auto found = std::ranges::find_if(infos, holds_it);
  return found != infos.end() ? *found : nullptr;
}

TEST_CASE("the budgets that select a pod are those that a look at each would find") {
  Chance chance(1);
  BudgetTable budgets;
  for (int step = 0; step < 2000; ++step) {
    const ObjectKey key{chance.word("ns", 2), chance.word("budget", 20)};
    if (chance.below(4) == 0) {
      budgets.erase(key);
    } else {
      budgets.put(key, {chance.selector()});
    }
    const PodShape shape{.ns = chance.word("ns", 2), .labels = chance.labels()};
    std::vector<BudgetTable::Named> expected;
    for (const auto& [each, budget] : budgets) {
      if (each.ns == shape.ns && matches(budget.selector, shape.labels)) expected.emplace_back(each.name, &budget);
    }
    REQUIRE((budgets.selecting(shape) == expected));
  }
}

TEST_CASE("each shape that a selector matches is among its candidates once") {
  Chance chance(2);
  ShapesByLabel index;
  std::deque<PodShape> shapes;
  for (int step = 0; step < 600; ++step) {
    index.add(shapes.emplace_back(PodShape{.ns = chance.word("ns", 3), .labels = chance.labels()}));
    if (shapes.size() > 40) {
      index.erase(shapes.front());
      shapes.pop_front();
    }
    const std::optional<Selector> selector = chance.selector();
    const std::vector<Symbol> namespaces{chance.word("ns", 3), chance.word("ns", 3)};
    const std::vector<const PodShape*> found = index.candidates(Filing::of(selector, namespaces));
    const auto is_missed = [&](const PodShape& shape) {
      return matches(selector, shape.labels) && std::ranges::count(namespaces, shape.ns) > 0 &&
             std::ranges::count(found, &shape) != 1;
    };
    REQUIRE(std::ranges::none_of(shapes, is_missed));
  }
}

TEST_CASE("anti-affinity that spares a pod's own job agrees with a look at each pair of pods") {
  Chance chance(3);
  Scene scene;
  const std::vector<const NodeInfo*> infos = add_varied_nodes(scene, chance);
  const auto repels = [](const PodShape& owner, const PodShape& other, const Node& a, const Node& b) {
    return std::ranges::any_of(owner.anti_affinity, [&](const AffinityTerm& term) {
      return matches(term.pods.labels, other.labels) &&
             a.labels.get(term.topology_key) == b.labels.get(term.topology_key);
    });
  };
  for (int step = 0; step < 400; ++step) {
    const NodeInfo& info = *infos[chance.below(infos.size())];
    if (!info.pods.empty() && step % 2 == 0) scene.cluster.erase_pod(info.pods.front()->key());
    const PodShape shape = chance.shape();
    bool is_repelled = false;
    scene.cluster.for_each_pod([&](const Pod& pod) {
      const Node& home = scene.cluster.node_info(pod.node)->node;
      is_repelled =
          is_repelled || repels(shape, *pod.shape, info.node, home) || repels(*pod.shape, shape, info.node, home);
    });
    {
      Simulation simulation(scene.cluster);
      REQUIRE(Fitter(shape, simulation).fits_with_neighbours(info) == !is_repelled);
    }
    if (!is_repelled) scene.add_pods(1, shape, info.node.name);
  }
}

TEST_CASE("pending pods get the first node that takes them") {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    Chance chance(seed);
    Scene scene;
    const std::vector<const NodeInfo*> infos = add_varied_nodes(scene, chance);
    for (int i = 0; i < 60; ++i) scene.add_pods(1 + static_cast<int>(chance.below(3)), chance.shape());
    const std::vector<const Pod*> pods(scene.cluster.waiting_pods().begin(), scene.cluster.waiting_pods().end());
    Simulation simulation(scene.cluster);
    Placer placer(simulation, pods);
    const PodBatches batches = placer.open_batches();
    const Placer::Mark start = placer.mark();
    placer.fill(batches, infos);
    std::map<const Pod*, const NodeInfo*> chosen;
    for (const auto& [batch, pod, info] : placer.placements_since(start)) chosen[pod] = info;
    placer.rewind(start);
    for (const PodBatch* batch : batches) {
      for (const Pod* pod : batch->pods) {
        const NodeInfo* first = first_to_take(*pod->shape, infos, simulation);
        REQUIRE(chosen[pod] == first);
        if (first != nullptr) simulation.place(*pod, *first);
      }
    }
  }
}

TEST_CASE("after any drains, those that fail too, a pod still gets the first node that takes it") {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    Chance chance(seed);
    Scene scene;
    std::vector<const NodeInfo*> infos = add_varied_nodes(scene, chance);
    for (int i = 0; i < 60; ++i) scene.add_pods(1, chance.shape());
    Replacements replacements(scene.cluster);
    Simulation simulation(scene.cluster);
    Moves moves(simulation, replacements, infos);
    for (const Pod* pod : scene.cluster.waiting_pods()) {
      const InstanceState machine{.node_info = infos[chance.below(infos.size())]};
      const Candidate candidate{.machine = &machine, .movers = machine.node_info->pods};
      if (Moves::first_newcomer(*machine.node_info) == nullptr && moves.drain(candidate) == nullptr)
        std::erase(infos, machine.node_info);
      // A zone that a drain has opened is not looked at again.
      if (std::ranges::count(pod->shape->anti_affinity, kZoneLabel, &AffinityTerm::topology_key) > 0) continue;
      const NodeInfo* first = first_to_take(*pod->shape, infos, simulation);
      REQUIRE(moves.try_place(*pod) == (first != nullptr));
      REQUIRE(holder_of(pod, infos) == first);
    }
  }
}

}  // namespace
}  // namespace plimsoll
