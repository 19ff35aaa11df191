#include "inspect/live_objects.h"

#include <mutex>

#include "informers/listing.h"
#include "kube/discovery.h"
#include "support/text.h"
#include "support/waiting.h"

namespace plimsoll {
namespace {

// Items come on the transport's thread, perhaps even after the caller has given up.
struct Receiver {
  std::mutex mutex;
  std::function<void(const Json&)> visit;
};

Task<> list_kind(kube::Client& client, net::EventLoop& loop, kube::Kind kind, std::string ns,
                 kube::ListFrames::OnItem on_item, Result<>& outcome) {
  Result<kube::Resource> resource = resource_by_name(kind);
  if (kind.version.empty()) resource = co_await kube::discover_kind(client, kind.group, "", kind.name);
  if (resource) {
    const Collection collection{*resource, ns};
    const Result<std::string> listed = co_await list_items(client, collection, Freshness::Current, on_item);
    outcome = listed ? Result<>() : failure_of(listed);
  } else {
    outcome = failure_of(resource);
  }
  loop.stop();
}

Task<> run_out(net::EventLoop& loop, Duration& timeout) {
  co_await sleep_for(loop, timeout);
  timeout = {};
  loop.stop();
}

}  // namespace

kube::Resource resource_by_name(const kube::Kind& kind) {
  std::string plural = to_lower(kind.name);
  if (plural.ends_with('y')) plural.back() = 'i';
  return {kind.group, kind.version, plural + (plural.ends_with('s') || plural.ends_with('i') ? "es" : "s")};
}

kube::ListObjects list_and_wait(kube::Client& client, net::EventLoop& loop, Duration timeout) {
  return [&client, &loop, timeout](const kube::Kind& kind, const std::string& ns, const auto& visit) mutable {
    const auto receiver = std::make_shared<Receiver>();
    receiver->visit = visit;
    const auto on_item = [receiver](const kube::Value& item) {
      const std::scoped_lock lock(receiver->mutex);
      if (receiver->visit) receiver->visit(item.json());
    };
    Result<> outcome = fail(ErrorKind::Unknown, "the cluster could not be read within --timeout");
    loop.restart();
    Scope scope;
    scope.spawn(list_kind(client, loop, kind, ns, on_item, outcome));
    scope.spawn(run_out(loop, timeout));
    loop.run();
    const std::scoped_lock lock(receiver->mutex);
    receiver->visit = nullptr;
    return outcome;
  };
}

}  // namespace plimsoll
