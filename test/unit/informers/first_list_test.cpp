// An API server's cache may be behind, and a daemon that has just started must not take its word.
#include "informers/cluster_kinds.h"
#include "test/sim/virtual_time.h"
#include "test/unit/scene.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// Its cache has yet to hear that the one object has become ready, and its watches stay silent.
struct LaggingServer final : net::Transport {
  Transfer start(net::Request request, std::shared_ptr<net::Receiver> receiver) override {
    receiver->on_head({200, "application/json", {}});
    if (request.url.find("watch=") != std::string::npos) {
      watch = std::move(receiver);
      return nullptr;
    }
    used_cache = request.url.find("resourceVersion=0") != std::string::npos;
    const Json list = yaml(fmt::format(R"({{metadata: {{resourceVersion: '1'}}, items: [{{
      metadata: {{name: new, uid: new, resourceVersion: '1'}},
      status: {{conditions: [{{type: Ready, status: '{}'}}]}}}}]}})",
                                       used_cache ? "False" : "True"));
    receiver->on_end(receiver->on_data(list.dump()));
    return nullptr;
  }

  bool used_cache = false;
  std::shared_ptr<net::Receiver> watch;
};

TEST_CASE("a node that is ready is first seen as ready, and only pods are listed from the server's cache") {
  Scene scene;
  sim::Timeline timeline(1);
  for (const ClusterKind& watched : cluster_kinds(scene.cluster)) {
    CAPTURE(watched.kind);
    LaggingServer server;
    sim::VirtualExecutor executor(timeline);
    kube::Client client({}, {}, {executor, server, server});
    const Informer informer(client, {watched.resource}, Informer::Need::Required, watched.store, [] {});
    timeline.run_for(1s);
    CHECK(informer.synced());
    CHECK(server.used_cache == (watched.resource == kube::kPods));
  }
  const NodeInfo* seen = scene.cluster.node_info("new");
  REQUIRE(seen != nullptr);
  CHECK(seen->node.ready);
}

}  // namespace
}  // namespace plimsoll
