#include "informers/listing.h"

#include "support/text.h"

namespace plimsoll {
namespace {

// One reply may be the whole of a large cluster.
constexpr Duration kListTimeout = 10min;

class PageReader final : public kube::BodyReader {
 public:
  explicit PageReader(kube::ListFrames::OnItem on_item) : on_item_(std::move(on_item)) {}

  void begin(std::string_view content_type) override { frames_ = kube::ListFrames::make(content_type, on_item_); }
  Result<> feed(std::string_view bytes) override {
    return kube::decode_safely([&] { frames_->feed(bytes); });
  }
  Result<kube::ListMeta> finish() {
    return kube::decode_safely([&] { return frames_->finish(); });
  }

 private:
  kube::ListFrames::OnItem on_item_;
  std::unique_ptr<kube::ListFrames> frames_;
};

}  // namespace

kube::Request Collection::request(std::string_view query) const {
  std::string path = fmt::format("{}?{}", resource.collection(ns), query);
  if (!field_selector.empty()) path += "&fieldSelector=" + url_escape(field_selector);
  if (!label_selector.empty()) path += "&labelSelector=" + url_escape(label_selector);
  kube::Request get = kube::Request::get(std::move(path));
  return protobuf ? std::move(get).preferring_protobuf() : std::move(get);
}

Task<Result<std::string>> list_items(kube::Client& client, Collection collection, Freshness freshness,
                                     kube::ListFrames::OnItem on_item) {
  const auto reader = std::make_shared<PageReader>(std::move(on_item));
  std::string query = freshness == Freshness::CurrentUnpaged ? "limit=0" : "limit=500";
  if (freshness == Freshness::Any) query += "&resourceVersion=0";
  while (true) {
    const Result<> received = co_await client.stream(collection.request(query).lasting(kListTimeout), reader);
    if (!received) co_return failure_of(received);
    const Result<kube::ListMeta> page = reader->finish();
    if (!page) co_return failure_of(page);
    if (page->resource_version.empty()) co_return invalid("the reply is not a list from a Kubernetes API server");
    if (page->next_page.empty()) co_return page->resource_version;
    query = "limit=500&continue=" + url_escape(page->next_page);
  }
}

}  // namespace plimsoll
