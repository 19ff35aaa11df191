#include "controller/compare/comparison.h"

#include "inspect/comparison_answer.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// A dry run. The test plays the incumbent.
struct Beside : Scene {
  Metrics metrics;
  SharedText published;
  Comparison comparison{metrics, published};

  Beside() {
    answer.reset();
    add_group("cheap", 4).price = 1;
    add_group("dear", 4).price = 3;
    after(0s);
  }

  // Returns the findings.
  Json after(Duration time) {
    now += time;
    shrink_now();
    plan.scale_down = shrunk;
    const std::vector both{group("cheap"), group("dear")};
    comparison.follow(cluster, both, plan);
    return comparison_answer(published.get()).value();
  }

  void remove(const Symbol& group_id, const Symbol& node) {
    std::erase_if(group(group_id).instances, [&](const Instance& instance) { return instance.id == node; });
    --group(group_id).target;
    cluster.erase_node(node);
  }
};

TEST_CASE("a scale-up is paired with what the incumbent then buys, in however many steps") {
  const struct {
    std::vector<const char*> bought;
    const char* outcome;
    const char* cost;
  } cases[] = {{{"cheap", "cheap"}, "agreed", "0"},
               {{"cheap", "dear"}, "differed", "-2"},
               {{"cheap"}, "differed", "1"},
               {{}, "onlyPlimsoll", "2"}};
  for (const auto& c : cases) {
    Beside scene;
    scene.add_pods(2, shape_of("app", 3000));
    CHECK(scene.after(1s)["open"].items().size() == 1);
    for (const char* group : c.bought) {
      ++scene.group(group).target;
      scene.after(10s);
    }
    scene.group("cheap").options.provision_time = scene.group("dear").options.provision_time = 10h;
    const Json findings = scene.after(kPatienceWithIncumbent);
    CAPTURE(findings.dump());
    CHECK(findings["scaleUp"][c.outcome].integer() == 1);
    CHECK(findings["hourlyCostDifference"].text() == c.cost);
    CHECK(findings["scaleUp"]["medianLeadSeconds"].text() == (c.bought.empty() ? "" : "10.0"));
    CHECK(scene.after(1h)["scaleUp"].dump() == findings["scaleUp"].dump());
  }
}

TEST_CASE("a scale-up that Plimsoll would not have made is given with its reason") {
  Beside scene;
  scene.group("dear").target = 1;
  scene.after(1s);
  CHECK_MENTIONS(comparison_in_words(scene.after(1min)), "would add nothing: it saw no pod waiting");
}

TEST_CASE("a removal is paired with the dry run's last verdict on that node") {
  const std::pair<void (*)(Beside&), const char*> cases[] = {
      {[](Beside&) {}, R"("sooner":"plimsoll")"},
      {[](Beside& s) { s.group("dear").options.unneeded_time = 1h; }, R"("sooner":"incumbent")"},
      {[](Beside& s) { s.edit_node("dear-2", [](Node& node) { node.scale_down_disabled = true; }); }, "would keep it"},
      {[](Beside& s) { s.group("dear").min_size = 1; }, "would remove node dear-1 in its place"},
  };
  for (const auto& [arrange, words] : cases) {
    Beside scene;
    scene.add_node("dear");
    scene.add_node("dear");
    arrange(scene);
    scene.after(1s);
    scene.edit_node("dear-2",
                    [](Node& node) { node.taints = {{"ToBeDeletedByClusterAutoscaler", "", Effect::NoSchedule}}; });
    scene.after(5s);
    scene.remove("dear", "dear-2");
    const Json findings = scene.after(5s);
    CHECK_MENTIONS(findings["agreements"].dump() + findings["disagreements"].dump(), words);
  }
}

TEST_CASE("a node that the incumbent keeps is counted once, and one that merely breaks not at all") {
  Beside scene;
  scene.add_node("dear");
  scene.add_node("cheap");
  scene.after(1s);
  scene.group("cheap").instances.front().status = Instance::Status::Leaving;
  scene.after(kPatienceWithIncumbent);
  Json findings = scene.after(1min);
  CHECK(findings["scaleDown"]["onlyPlimsoll"].integer() == 1);
  CHECK((findings["agreements"].items().empty() && findings["scaleDown"]["hourlyCostDifference"].text() == "-3"));
  scene.remove("dear", "dear-1");
  findings = scene.after(1s);
  CHECK(findings["scaleDown"]["hourlyCostDifference"].text() == "0");
}

}  // namespace
}  // namespace plimsoll
