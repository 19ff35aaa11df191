// What the daemon's flags do to a plan, and the page that lists them.
#include <cstdlib>
#include <fstream>
#include "cmd/control.h"
#include "cmd/proportional.h"
#include "cmd/question.h"
#include "support/file.h"
#include "support/text.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

using Story = std::string (*)(Scene&);

// Tells the story under the flags, with scale-down's waits cut unless they name one.
std::string under(std::string_view flags, Story story) {
  std::vector<std::string> arguments{"--scale-down-unneeded-time=0s", "--scale-down-unready-time=0s"};
  for (const std::string_view flag : split(flags, ' ')) arguments.emplace_back(flag);
  const DaemonOptions options = parse_daemon_options(arguments).value();
  Scene scene(options.autoscaler.pods);
  static_cast<ScalingSettings&>(scene) = options.autoscaler;
  scene.limits.gpu_label = "gpu-type";
  scene.group_defaults = options.cloud.group_defaults;
  return story(scene);
}

struct Case {
  Story story;
  const char* flag;
  const char* without;
  const char* with;
  const char* in_both = "";
};

void check_all(std::span<const Case> effects) {
  for (const Case& effect : effects) {
    INFO(effect.flag);
    CHECK(under(effect.in_both, effect.story) == effect.without);
    CHECK(under(fmt::format("{} {}", effect.in_both, effect.flag), effect.story) == effect.with);
  }
}

std::string four_pods(Scene& scene) {
  Hints& hints = scene.add_group("a", 4).hints;
  hints.capacity.set("nvidia.com/gpu", 2);
  hints.labels.set("gpu-type", "t4");
  PodShape shape = shape_of("app", 3000);
  shape.priority = 5;
  scene.add_pods(4, shape);
  return scene.grow();
}

std::string half_unready(Scene& scene) {
  scene.add_group("a", 4);
  for (int i = 0; i < 8; ++i)
    scene.add_pods(1, shape_of("full", 4000), scene.add_node("a", [&](Node& node) { node.ready = i < 4; }));
  scene.add_pods(1, shape_of("app", 3000));
  return scene.grow();
}

// The second group differs by a label, and by 3% in memory.
std::string nearly_twins(Scene& scene) {
  scene.add_group("a", 4, 100 * kGiB).hints.labels = {{"pool", "a"}, {"tier", "web"}};
  scene.add_group("b", 4, 103 * kGiB).hints.labels = {{"pool", "b"}, {"tier", "web"}};
  scene.add_pods(4, shape_of("app", 3000, kGiB));
  return scene.grow();
}

std::string tainted_node(Scene& scene) {
  scene.add_group("a", 4);
  scene.add_node("a", [](Node& node) { node.taints = {{"example.com/busy", "", Effect::NoSchedule}}; });
  scene.add_pods(1, shape_of("app", 3000));
  return scene.grow();
}

// The length of the back-off after a second failure, half an hour after the first.
std::string fails_twice(Scene& scene) {
  scene.add_group("a", 4);
  for (int failure = 0; failure < 2; ++failure) {
    scene.now += 30min;
    scene.order("a").status = Instance::Status::Failed;
    scene.grow();
  }
  return format_duration(scene.record.groups["a"].back_off.value_or(BackOff()).length);
}

TEST_CASE("each flag of scale-up changes the plan") {
  constexpr const char* kBalance =
      "--balance-similar-node-groups --balancing-ignore-label=pool --memory-difference-ratio=0.05";
  const Case effects[] = {
      {four_pods, "--max-nodes-total=3", "a+4", "a+3"},
      {four_pods, "--cores-total=0:8", "a+4", "a+2"},
      {four_pods, "--memory-total=0:20", "a+4", "a+1"},
      {four_pods, "--gpu-total=t4:0:6", "a+4", "a+3"},
      {four_pods, "--max-nodes-per-scaleup=2", "a+4", "a+2"},
      {four_pods, "--new-pod-scale-up-delay=1s", "a+4", ""},
      {four_pods, "--expendable-pods-priority-cutoff=6", "a+4", ""},
      {four_pods, "--scale-up-from-zero=false", "a+4", ""},
      {half_unready, "--ok-total-unready-count=4", "", "a+1"},
      {half_unready, "--max-total-unready-percentage=50", "", "a+1"},
      {nearly_twins, "--balancing-label=tier", "a+4", "a+2 b+2", "--balance-similar-node-groups"},
      {nearly_twins, "--balancing-ignore-label=pool", "a+4", "a+2 b+2",
       "--balance-similar-node-groups --memory-difference-ratio=0.05"},
      {nearly_twins, "--memory-difference-ratio=0.02", "a+2 b+2", "a+4", kBalance},
      {nearly_twins, "--max-allocatable-difference-ratio=0.02", "a+2 b+2", "a+4", kBalance},
      {nearly_twins, "--max-free-difference-ratio=0.02", "a+2 b+2", "a+4", kBalance},
      {tainted_node, "--startup-taint=example.com/busy", "", "a+1"},
      {tainted_node, "--ignore-taint=example.com/busy", "", "a+1"},
      {tainted_node, "--startup-taint-prefix=example.com/", "", "a+1"},
      {tainted_node, "--status-taint=example.com/busy", "", "a+1"},
      {fails_twice, "--initial-node-group-backoff-duration=1m", "10m", "2m"},
      {fails_twice, "--max-node-group-backoff-duration=7m", "10m", "7m"},
      {fails_twice, "--node-group-backoff-reset-timeout=20m", "10m", "5m"},
  };
  check_all(effects);
}

// Whether a node with this one pod goes, when another has room for it.
std::string goes_with(Scene& scene, const PodShape& shape, bool ready = true) {
  scene.add_group("a", 4).hints.capacity.set("nvidia.com/gpu", shape.requests.get("nvidia.com/gpu") * 4);
  scene.add_pods(1, shape, scene.add_node("a", [&](Node& node) { node.ready = ready; }));
  scene.add_node("a", [](Node& node) { node.scale_down_disabled = true; });
  scene.now += 1min;
  return scene.shrink_now();
}

template <void (*Edit)(PodShape&)>
std::string with_pod(Scene& scene) {
  PodShape shape = shape_of("app", 1000);
  Edit(shape);
  return goes_with(scene, shape);
}

std::string three_empty_nodes(Scene& scene) {
  scene.add_group("a", 4);
  for (int i = 0; i < 3; ++i) scene.add_node("a");
  GroupRecord& record = scene.record.groups["a"];
  record.last_grown = record.last_shrunk = record.last_failed_removal = scene.now - 15min;
  return scene.shrink_now();
}

void plain(PodShape& /*shape*/) {}
void with_gpu(PodShape& shape) { shape.requests.set("nvidia.com/gpu", 1); }
void as_daemon(PodShape& shape) { (shape = shape_of("app", 3000)).is_daemon = true; }
void as_mirror(PodShape& shape) { (shape = shape_of("app", 3000)).is_mirror = true; }
void in_system(PodShape& shape) { shape.ns = "kube-system"; }
void with_disk(PodShape& shape) { shape.local_volume = "scratch"; }
void of_operator(PodShape& shape) { shape.controller.kind = "Database"; }
std::string unready_node(Scene& scene) { return goes_with(scene, shape_of("app", 1000), false); }

TEST_CASE("each flag of scale-down changes the plan") {
  constexpr const char* kAll = "a-1 a-2 a-3";
  const Case effects[] = {
      {with_pod<plain>, "--scale-down-utilization-threshold=0.2", "a-1", ""},
      {with_pod<plain>, "--scale-down-unneeded-time=1s", "a-1", ""},
      {with_pod<plain>, "--min-replica-count=2", "a-1", ""},
      {with_pod<with_gpu>, "--scale-down-gpu-utilization-threshold=0.2", "a-1", ""},
      {with_pod<as_daemon>, "--ignore-daemonsets-utilization", "", "a-1"},
      {with_pod<as_mirror>, "--ignore-mirror-pods-utilization", "", "a-1"},
      {with_pod<in_system>, "--skip-nodes-with-system-pods=false", "", "a-1"},
      {with_pod<in_system>, "--blocking-system-pod-distruption-timeout=30s", "", "a-1"},
      {with_pod<with_disk>, "--skip-nodes-with-local-storage=false", "", "a-1"},
      {with_pod<of_operator>, "--skip-nodes-with-custom-controller-pods=false", "", "a-1"},
      {unready_node, "--scale-down-unready-enabled=false", "a-1", ""},
      {unready_node, "--scale-down-unready-time=1s", "a-1", ""},
      {three_empty_nodes, "--scale-down-delay-after-add=20m", kAll, ""},
      {three_empty_nodes, "--scale-down-delay-after-delete=20m", kAll, ""},
      {three_empty_nodes, "--scale-down-delay-after-failure=20m", kAll, ""},
      {three_empty_nodes, "--max-scale-down-parallelism=2", kAll, "a-1 a-2"},
      {three_empty_nodes, "--max-empty-bulk-delete=1", kAll, "a-1"},
      {three_empty_nodes, "--cores-total=8:100", kAll, "a-1"},
      {three_empty_nodes, "--no-scale-down=00:00-24:00\tUTC", kAll, ""},
      {three_empty_nodes, "--min-size-schedule=Mon-Sun\tUTC=2", kAll, "a-1"},
  };
  check_all(effects);
}

Result<DaemonOptions> options_from(const std::vector<std::string>& arguments) {
  return parse_daemon_options(arguments);
}

TEST_CASE("without frequent loops a change waits for the scan interval") {
  const auto due_under = [](const char* flag) {
    Wakeup wakeup(options_from({flag, "--scan-interval=7s"}).value().autoscaler.wakeup);
    wakeup.note_pass(Time());
    wakeup.note_change(Time() + 1s);
    return wakeup.due() - Time();
  };
  CHECK(due_under("--frequent-loops-enabled=true") == 1200ms);
  CHECK(due_under("--frequent-loops-enabled=false") == 7s);
}

TEST_CASE("a missing feature is warned of or refused, but only when it is asked for") {
  CHECK(options_from({"--profiling", "--enable-proactive-scaleup=false", "--node-autoprovisioning-enabled=false",
                      "--check-capacity-batch-processing", "--enable-dynamic-resource-allocation"})
            .value()
            .warnings.empty());
  CHECK_MENTIONS(options_from({"--enable-proactive-scaleup"}).value().warnings.at(0), "only for pods that exist");
  for (const char* flag : {"--node-autoprovisioning-enabled", "--scheduler-config-file=x", "--grpc-expander-url=x",
                           "--expander=grpc", "--leader-elect-resource-lock=endpoints"}) {
    CHECK_MENTIONS(error_of(options_from({flag})), cut(flag, '=').before);
  }
  CHECK_MENTIONS(error_of(options_from({"--scale-down-unneded-time=1m"})), "did you mean --scale-down-unneeded-time?");
}

// In Markdown, with a table for each section.
std::string reference_for(const Flags& table) {
  const std::vector<Flags::Flag>& flags = table.all();
  std::string text;
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    if (flag == flags.begin() || flag->section != std::prev(flag)->section)
      text += fmt::format("\n### {}\n\n| Flag | Default | Meaning |\n|---|---|---|\n", flag->section);
    text += fmt::format("| `--{}{}{}`", flag->name, flag->form.empty() ? "" : "=", flag->form);
    // Flags that differ only in name share a row.
    for (; std::next(flag) != flags.end() && std::next(flag)->help == flag->help; ++flag)
      text += fmt::format(", `--{}`", std::next(flag)->name);
    text += fmt::format(" | {} | {} |\n", flag->initial.empty() ? "" : "`" + flag->initial + "`", flag->help);
  }
  return text;
}

TEST_CASE("the reference page is made from the flag tables") {
  QuestionOptions defaults;
  ControlOptions control;
  ProportionalOptions proportional;
  const std::string path = PLIMSOLL_SOURCE "/docs/flags.md";
  const std::string page = read_file(path, 1U << 20U).value();
  const std::string wanted = fmt::format(
      "{}\n## plimsoll\n{}\n## plimsoll plan, and the other questions\n{}\n## plimsoll pause, plimsoll resume\n{}\n## "
      "plimsoll proportional\n{}",
      page.substr(0, page.find("\n## ")), reference_for(daemon_flags(defaults)),
      reference_for(question_flags(defaults)), reference_for(control_flags(control)),
      reference_for(proportional_flags(proportional)));
  if (std::getenv("PLIMSOLL_WRITE_REFERENCE") != nullptr) std::ofstream(path) << wanted;
  INFO("run the unit tests once with PLIMSOLL_WRITE_REFERENCE=1");
  CHECK((page == wanted));
}

TEST_CASE("no path, address or credential is published, or taken from what was") {
  const DaemonOptions daemon = options_from({"--kubeconfig=/secret", "--cloud-config", "/secret", "--address=secret:1",
                                             "--max-nodes-total", "7"})
                                   .value();
  CHECK(daemon.autoscaler.about.settings.value_or(PublishedSettings()).flags ==
        std::vector<std::string>{"--max-nodes-total=7"});
  const QuestionOptions typed = parse_question_options(std::vector<std::string>{"plan", "--max-nodes-total=9"}).value();
  const QuestionOptions merged =
      with_settings(
          typed, {{"--kubeconfig=/theirs", "--filename=/theirs", "--max-nodes-total=7", "--max-nodes-per-scaleup=3"}})
          .value();
  CHECK((merged.kubeconfig.empty() && merged.files.empty()));
  CHECK((merged.autoscaler.limits.max_nodes == 9 && merged.autoscaler.scale_up.max_nodes_per_pass == 3));
}

TEST_CASE("a command after a flag does not start the daemon") {
  for (const char* command : {"plan", "explain", "proportional"})
    CHECK_MENTIONS(error_of(parse_daemon_options(std::vector<std::string>{"--v=1", command})), "must come first");
}

}  // namespace
}  // namespace plimsoll
