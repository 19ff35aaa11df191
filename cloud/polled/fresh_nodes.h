// The last checks that a machine which is about to go has no other Node than the one that was seen.
#pragma once

#include "informers/listing.h"
#include "scaling/model/group.h"
#include "scaling/model/table.h"

namespace plimsoll::polled {

// `node` is empty if none was seen.
inline Result<> check_link(const Instance& instance, const Symbol& node) {
  if (!instance.doubt.empty()) return fail(ErrorKind::Busy, "{}", instance.doubt);
  if (instance.node_is_certain && instance.node_name != node)
    return fail(ErrorKind::Busy, "it has joined as node {}", instance.node_name);
  return {};
}

// `identity` is the part of a Node that ties it to a machine.
template <typename Facts, typename Identity>
Task<Result<>> check_cache_of_nodes(kube::Client& client, const Table<Facts>& cache,
                                    Facts (*decode)(const kube::Value&), Identity (*identity)(const Facts&)) {
  const Collection all{.resource = kube::kNodes, .protobuf = true};
  const Decoder<Facts> decoder = decode;
  const Result<std::vector<Facts>> fresh = co_await list_now(client, all, decoder);
  if (!fresh) co_return failure_of(fresh, "cannot read the Nodes");
  for (const Facts& node : *fresh) {
    const Facts* cached = cache.named(node.name);
    if (cached == nullptr || identity(*cached) != identity(node))
      co_return fail(ErrorKind::Unsettled, "node {} has only just joined", node.name);
  }
  co_return Result<>();
}

}  // namespace plimsoll::polled
