// Expendable pods give way only to a pod that may preempt.
#include "test/unit/case_file.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a pod that may not preempt gets a node, whether it or its class says so") {
  const auto growth = [](const std::vector<CaseFile::Edit>& edits) {
    return CaseFile("may-not-preempt", edits).growth();
  };
  const auto with_class = [](const char* fields) {
    return fmt::format(
        "reason: Unschedulable}}]}}\n---\n{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, "
        "metadata: {{name: polite}}, value: 10, {}}}",
        fields);
  };
  const std::string_view policy = "priority: 10, preemptionPolicy: Never";
  const std::string_view end = "reason: Unschedulable}]}";
  const CaseFile::Edit by_class{policy, "priorityClassName: polite"};
  const CaseFile::Edit unsent{", uid: polite", ""};
  CHECK(growth({}) == "work 1->2");
  CHECK(growth({{policy, "priority: 10"}}).empty());
  CHECK(growth({by_class, {end, with_class("preemptionPolicy: Never")}}) == "work 1->2");
  CHECK(growth({by_class, unsent, {end, with_class("preemptionPolicy: Never")}}) == "work 1->2");
  CHECK(growth({by_class, unsent, {end, with_class("preemptionPolicy: PreemptLowerPriority")}}).empty());
  CHECK(growth({{policy, "hostNetwork: false"},
                unsent,
                {end, with_class("preemptionPolicy: Never, globalDefault: true")}}) == "work 1->2");
}

TEST_CASE("each way in which an expendable pod stands in the way, in growing and in shrinking") {
  using Arrange = std::function<void(Scene&, PodShape & filler, PodShape & pod)>;
  const std::pair<const char*, Arrange> cases[] = {
      {"CPU", [](Scene&, PodShape& filler, PodShape&) { filler.requests.set(kCpu, 3500); }},
      {"a port",
       [](Scene&, PodShape& filler, PodShape& pod) { filler.host_ports = pod.host_ports = {{"", "TCP", 80}}; }},
      {"its anti-affinity",
       [](Scene&, PodShape& filler, PodShape&) { filler.anti_affinity = {term_for(kHostnameLabel, "app")}; }},
      {"the pod's", [](Scene&, PodShape&, PodShape& pod) { pod.anti_affinity = {term_for(kHostnameLabel, "filler")}; }},
      {"spread",
       [](Scene&, PodShape& filler, PodShape& pod) {
         filler.labels = pod.labels;
         pod.spread = {spread_over(kHostnameLabel, "app")};
         pod.spread[0].min_domains = 5;
       }},
      {"a disk", [](Scene&, PodShape& filler,
                    PodShape& pod) { filler.disks = pod.disks = {{.id = {"d", "1"}, .exclusive = true}}; }},
      {"an attach limit",
       [](Scene& scene, PodShape& filler, PodShape& pod) {
         filler.disks = {{.id = {"d", "1"}}};
         pod.disks = {{.id = {"d", "2"}}};
         scene.cluster.put_attach_limits("g-1", {{"d", 1}});
       }},
  };
  const bool may_preempt = GENERATE(true, false);
  const bool shrinking = GENERATE(true, false);
  for (const auto& [name, arrange] : cases) {
    CAPTURE(name, may_preempt, shrinking);
    Scene scene;
    scene.add_group("g", 10);
    scene.add_pods(1, shape_of("anchor", 6000), scene.add_node("g"));
    PodShape filler = shape_of("filler", 100);
    filler.priority = -50;
    PodShape pod = shape_of("app", 1000);
    pod.may_preempt = may_preempt;
    arrange(scene, filler, pod);
    scene.add_pods(1, filler, "g-1");
    scene.add_pods(1, pod, shrinking ? scene.add_node("g") : Symbol());
    if (shrinking) {
      CHECK(scene.shrink_now() == (may_preempt ? "g-2" : ""));
    } else {
      CHECK(scene.grow() == (may_preempt ? "" : "g+1"));
    }
  }
}

}  // namespace
}  // namespace plimsoll
