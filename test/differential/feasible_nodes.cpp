// Prints the simulator's verdict on every node for every pending pod, for the differential test to compare.
//
//   feasible_nodes --kubeconfig FILE   reads a live cluster through the daemon's informers, as protobuf
//   feasible_nodes --dump FILE         reads one JSON object from each line
//
// The output is {"namespace/pod": {"node": "" or the rule that rejects it}}.
#include <fstream>

#include "informers/cluster_kinds.h"
#include "informers/cluster_watch.h"
#include "net/curl_transport.h"
#include "net/event_loop.h"
#include "scaling/fit/fitter.h"

namespace plimsoll {
namespace {

Result<> read_live(const std::string& kubeconfig, Cluster& cluster) {
  const Result<kube::Access> access = kube::load_kubeconfig(kubeconfig, process_environment);
  if (!access) return failure_of(access);
  const auto loop = net::EventLoop::make();
  const auto transport = net::make_curl_transport();
  kube::Client client(*access, {}, {*loop, *transport, *transport});
  std::optional<ClusterWatch> watch;
  watch.emplace(client, cluster, [&] {
    if (watch && watch->health().live) loop->stop();
  });
  loop->run();
  return {};
}

Result<> read_dump(const std::string& path, Cluster& cluster) {
  const std::vector<ClusterKind> kinds = cluster_kinds(cluster);
  std::ifstream file(path);
  if (!file) return invalid("cannot read {}", path);
  for (std::string line; std::getline(file, line);) {
    const Result<> stored = Json::parse(line).and_then([&](const Json& object) {
      const auto kind = std::ranges::find(kinds, object["kind"].text(), &ClusterKind::kind);
      return kube::decode_safely([&] {
        if (kind != kinds.end()) kind->store.decode(kube::Value(object))();
      });
    });
    if (!stored) return failure_of(stored);
  }
  return {};
}

Json verdicts(Cluster& cluster) {
  Simulation simulation(cluster);
  Json::Object pods;
  for (const Pod* pod : cluster.waiting_pods()) {
    const Fitter fitter(*pod->shape, simulation);
    Json::Object nodes;
    for (const auto& [name, info] : cluster.node_infos()) {
      if (!info.present) continue;
      const auto rejection = fitter.check(info);
      nodes.emplace_back(name.str(), rejection ? name_of(rejection->rule) : "");
    }
    pods.emplace_back(pod->str(), std::move(nodes));
  }
  return pods;
}

int run(const std::vector<std::string>& arguments) {
  Cluster cluster;
  Result<> read = invalid("usage: feasible_nodes --kubeconfig FILE | --dump FILE");
  if (arguments.size() == 2 && arguments[0] == "--kubeconfig") read = read_live(arguments[1], cluster);
  if (arguments.size() == 2 && arguments[0] == "--dump") read = read_dump(arguments[1], cluster);
  fmt::print(read ? stdout : stderr, "{}\n", read ? verdicts(cluster).dump() : read.error().message);
  return read ? 0 : 1;
}

}  // namespace
}  // namespace plimsoll

int main(int argc, char** argv) { return plimsoll::run({argv + 1, argv + argc}); }  // NOLINT(bugprone-exception-escape)
