// Lists a collection page by page, and decodes each item as it arrives.
#pragma once

#include "kube/client.h"
#include "kube/frames.h"
#include "kube/resource.h"

namespace plimsoll {

struct Collection {
  kube::Resource resource;
  std::string ns;
  std::string field_selector;
  std::string label_selector;
  bool protobuf = false;

  // The query is appended as it is, so its values must be escaped already.
  kube::Request request(std::string_view query) const;
};

enum class Freshness {
  Any,      // Whatever the server has cached; the cheapest for it.
  Current,  // No write that has finished is missing.
  CurrentUnpaged,
};

// Calls on_item on the transport's thread. Returns the resource version of the list.
Task<Result<std::string>> list_items(kube::Client& client, Collection collection, Freshness freshness,
                                     kube::ListFrames::OnItem on_item);

// Runs on the transport's thread, so it must own whatever it reads.
template <typename T>
using Decoder = std::function<T(const kube::Value&)>;

// The objects as they are now, for a decision that must not rest on a cache.
template <typename T>
Task<Result<std::vector<T>>> list_now(kube::Client& client, const Collection& collection, Decoder<T> decode) {
  const auto items = std::make_shared<std::vector<T>>();
  kube::ListFrames::OnItem collect = [items, decode](const kube::Value& item) { items->push_back(decode(item)); };
  const Result<std::string> listed = co_await list_items(client, collection, Freshness::Current, std::move(collect));
  if (!listed) co_return failure_of(listed);
  co_return std::move(*items);
}

}  // namespace plimsoll
