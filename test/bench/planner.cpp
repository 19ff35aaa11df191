// time_planner up|down|devices|priced|warm|warm-down|rules NODES PENDING SHAPES GROUPS
//
// Times one cold pass of the daemon, with no API server, and prints the result as JSON. Each node runs 30 pods.
// SHAPES counts those of the running pods, and again those of the pending ones; 0 means that no two pods are alike.
// `devices` is a scale-up in which each node also has 8 GPUs, and each pending pod a claim of its own.
// `priced` is one in which groups differ in size and price, and no pod has a rule, so that a wave is rehearsed.
// `warm` is the pass after one pod has been added to the cluster of `down`. Only `warm-down` judges the nodes in it.
// `rules` is no pass: a proportional rule for each group counts that group's nodes, without those of its own pods.
#include <fstream>
#include <random>

#include "scaling/proportional/census.h"
#include "support/text.h"
#include "test/unit/scene.h"

namespace plimsoll {
namespace {

constexpr int kPodsPerNode = 30;
constexpr int kGpusPerNode = 8;
const Symbol kGpuDriver = "gpu.example.com";

struct Size {
  int nodes;
  int pending;
  int shapes;
  int groups;
};

Symbol group_named(int index) { return fmt::format("group-{}", index); }

// Of every ten workloads, one each has anti-affinity, a zone spread, a choice of architecture and a host port.
PodShape workload(std::string_view prefix, int index, int64_t millicores, int64_t memory) {
  const Symbol app = fmt::format("{}-{}", prefix, index);
  PodShape shape = shape_of(app, millicores, memory);
  if (index % 10 == 0) shape.anti_affinity = {term_for(kHostnameLabel, app)};
  if (index % 10 == 1) shape.spread = {spread_over(kZoneLabel, app)};
  if (index % 10 == 2) shape.nodes.selector = selects(kArchLabel, "amd64");
  if (index % 10 == 3) shape.host_ports = {{.protocol = "TCP", .number = 1024 + (index / 10)}};
  return shape;
}

void add_groups(Scene& scene, int count) {
  for (int i = 0; i < count; ++i) {
    Group& group = scene.add_group(group_named(i), 16, (i / 3 % 2 == 0 ? 64 : 128) * kGiB);
    group.max_size = 10'000;
    group.hints.labels = {{kZoneLabel, fmt::format("zone-{}", i % 3)}, {kArchLabel, i % 5 == 4 ? "arm64" : "amd64"}};
  }
}

// For scale-up every node is 94% full. For scale-down half are at 19% and half at 75%.
void add_nodes(Scene& scene, const Size& size, bool half_light) {
  int serial = 0;
  for (int i = 0; i < size.nodes; ++i) {
    const Symbol node = scene.add_node(group_named(i % size.groups));
    const bool light = half_light && i >= size.nodes / 2;
    const int64_t busy = half_light ? 400 : 500;
    for (int pod = 0; pod < kPodsPerNode; ++pod, ++serial) {
      const int index = size.shapes > 0 ? serial % size.shapes : serial;
      scene.add_pods(1, workload(light ? "light" : "busy", index, light ? 100 : busy, kGiB), node);
    }
  }
}

void vary_groups(Scene& scene, int count) {
  for (int i = 0; i < count; ++i) {
    Group& group = scene.group(group_named(i));
    const int cpus = 8 + (4 * (i % 25));
    const int gib = cpus * (2 + (2 * (i / 25 % 4)));
    group.hints.capacity.set(kCpu, int64_t{1000} * cpus);
    group.hints.capacity.set(kMemory, gib * kGiB);
    group.price = ((0.03 * cpus) + (0.004 * gib)) * (1 + (0.02 * (i * 7 % 11)));
  }
}

void add_pending(Scene& scene, const Size& size, bool with_rules) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run plans the same pods.
  const int shapes = size.shapes > 0 ? size.shapes : size.pending;
  for (int i = 0; i < shapes; ++i) {
    const auto millicores = static_cast<int64_t>(250 + (random() % 3750));
    const auto memory = static_cast<int64_t>(256 + (random() % 8192)) << 20U;
    scene.add_pods(size.pending / shapes, workload("new", with_rules ? i : (10 * i) + 9, millicores, memory));
  }
}

Boxed<ClaimSpec> claim_for(int index) {
  const std::string memory =
      fmt::format("device.capacity['{}'].memory.compareTo(quantity('{}Gi')) >= 0", kGpuDriver, 10 + (10 * (index % 7)));
  const DeviceOption gpus{.name = "gpus", .device_class = "gpu", .selectors = {memory}, .count = 1 << (index % 3)};
  ClaimSpec spec{.requests = {{"gpus", {gpus}}}};
  if (index % 4 == 0) spec.constraints = {{.attribute = fmt::format("{}/numa", kGpuDriver)}};
  if (index % 5 == 0) {
    spec.requests[0].options = {{.name = "gpus/large", .device_class = "gpu", .selectors = {memory}},
                                {.name = "gpus/any", .device_class = "gpu", .count = 2}};
  }
  return Boxed(std::move(spec));
}

// With the claim that the controller makes of its template. A running pod has the GPU that it is given.
void add_pod_with_claim(Cluster& cluster, PodShape shape, const Boxed<ClaimSpec>& spec, const std::string& name,
                        const DeviceId& gpu, Time now) {
  ResourceClaim claim{.spec = spec, .owner = {name, name}};
  if (!gpu.pool.empty()) {
    claim.allocation = ClaimAllocation{.devices = {{gpu}}};
    claim.reserved_for = {claim.owner};
  }
  cluster.put_resource_claim({shape.ns, name}, std::move(claim));
  const PodClaim entry{.source = PodClaim::Source::Template, .claim = name, .claim_template = shape.controller.name};
  shape.resource_claims = Boxed(PodClaims{entry});
  cluster.put_pod({.name = name,
                   .uid = name,
                   .shape = std::make_shared<PodShape>(std::move(shape)),
                   .node = gpu.pool,
                   .created = now,
                   .unschedulable = gpu.pool.empty()});
}

// Each zone has all three models. Each GPU has a serial number, as real ones do, so that no two are alike.
DeviceSlice slice_for(const Symbol& node, int model) {
  const Quantity memory = Quantity::parse(std::array{"16Gi", "40Gi", "80Gi"}.at(model)).value();
  DeviceSlice slice{.driver = kGpuDriver, .pool = node, .reach = {node}};
  for (int i = 0; i < kGpusPerNode; ++i) {
    const DeviceContents contents{.driver = kGpuDriver,
                                  .attributes = {{.name = "model", .text = fmt::format("model-{}", model)},
                                                 {.name = "numa", .type = DeviceAttribute::Type::Int, .number = i / 4},
                                                 {.name = "uuid", .text = fmt::format("{}-{}", node, i)}},
                                  .capacities = {{"memory", memory}}};
    slice.devices.push_back({.name = fmt::format("gpu-{}", i), .contents = Boxed(contents)});
  }
  return slice;
}

// Nodes have CPU and memory to spare, and up to two free GPUs, so it is the devices that decide.
void add_devices(Scene& scene, const Size& size) {
  const std::string is_gpu = fmt::format("device.driver == '{}'", kGpuDriver);
  scene.cluster.devices.classes.put({.name = "gpu"}, {.selectors = {is_gpu}});
  const Boxed one_gpu(ClaimSpec{.requests = {{"gpus", {{.name = "gpus", .device_class = "gpu"}}}}});
  const int shapes = size.shapes > 0 ? size.shapes : size.pending;
  for (int i = 0; i < size.nodes; ++i) {
    const Symbol node = scene.add_node(group_named(i % size.groups));
    scene.cluster.put_slice(node, slice_for(node, i % size.groups / 3 % 3));
    const int taken = kGpusPerNode - (i / size.groups % 3);
    scene.add_pods(kPodsPerNode - taken, shape_of(fmt::format("busy-{}", i % shapes), 200, kGiB), node);
    for (int gpu = 0; gpu < taken; ++gpu) {
      add_pod_with_claim(scene.cluster, shape_of(fmt::format("job-{}", i % shapes), 500, kGiB), one_gpu,
                         fmt::format("job-{}-{}", i, gpu), {kGpuDriver, node, fmt::format("gpu-{}", gpu)}, scene.now);
    }
  }
  for (int i = 0; i < size.pending; ++i) {
    const int index = i % shapes;
    add_pod_with_claim(scene.cluster, workload("new", index, 500 + (index % 1000), 2 * kGiB), claim_for(index),
                       fmt::format("new-{}", i), {}, scene.now);
  }
}

// Not from getrusage(), which also counts the process that started this one.
double peak_mib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

void print_result(std::chrono::duration<double> took, size_t nodes, size_t unserved) {
  fmt::print(R"({{"seconds":{},"peak_mib":{},"nodes":{},"unserved":{}}})"
             "\n",
             took.count(), peak_mib(), nodes, unserved);
}

void measure_rules(const Size& size) {
  Scene scene;
  add_groups(scene, size.groups);
  for (int i = 0; i < size.groups; ++i) scene.group(group_named(i)).hints.labels.set("pool", group_named(i));
  add_nodes(scene, size, false);
  const OwnPods own{"test", {selects("app", "busy-0")}};
  CensusTaker taker(scene.cluster);
  int64_t nodes = 0;
  const auto began = std::chrono::steady_clock::now();
  for (int i = 0; i < size.groups; ++i) nodes += taker.take(selects("pool", group_named(i)), &own).total.nodes;
  print_result(std::chrono::steady_clock::now() - began, static_cast<size_t>(nodes), 0);
}

void measure(std::string_view mode, const Size& size) {
  const bool is_warm = mode.starts_with("warm");
  const bool up = mode != "down" && !is_warm;
  Scene scene;
  scene.gives_uuids = true;
  scene.scale_up.max_nodes_per_pass = 0;
  scene.limits.cores.max = scene.limits.memory_gib.max = INT32_MAX;
  add_groups(scene, size.groups);
  if (mode == "priced") vary_groups(scene, size.groups);
  if (mode == "devices") {
    add_devices(scene, size);
  } else {
    add_nodes(scene, size, !up);
    if (up) add_pending(scene, size, mode != "priced");
  }

  if (is_warm) {
    scene.shrink_now();
    scene.add_pods(1, workload("new", 0, 250, kGiB));
  }

  const auto began = std::chrono::steady_clock::now();
  // In a cluster this large, the daemon leaves judging nodes to the pass after the one that new pods woke.
  if (up || mode == "warm") {
    scene.grow();
  } else {
    scene.shrink_now();
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;

  size_t nodes = scene.shrunk.unneeded.size();
  size_t unserved = 0;
  for (const Resize& resize : scene.plan.scale_up.resizes) nodes += static_cast<size_t>(resize.to - resize.from);
  for (const NoScaleUp& entry : scene.plan.scale_up.unserved)
    unserved += entry.reason.code == NoScaleUpReason::AwaitingWave ? 0 : entry.pods.size();
  print_result(took, nodes, unserved);
}

}  // namespace
}  // namespace plimsoll

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  std::vector<int> numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(static_cast<int>(plimsoll::parse_integer(argv[i]).value_or(-1)));
  if (numbers.size() != 4 || std::ranges::min(numbers) < 0 || numbers[3] == 0) {
    fmt::print(stderr, "usage: time_planner up|down|devices|priced|warm|warm-down|rules NODES PENDING SHAPES GROUPS\n");
    return 2;
  }
  const plimsoll::Size size{numbers[0], numbers[1], numbers[2], numbers[3]};
  if (std::string_view(argv[1]) == "rules") {
    plimsoll::measure_rules(size);
  } else {
    plimsoll::measure(argv[1], size);
  }
}
