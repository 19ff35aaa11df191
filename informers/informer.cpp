#include "informers/informer.h"

#include <absl/container/flat_hash_set.h>

#include "kube/status.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

struct Identity {
  std::string_view ns;
  std::string_view name;
  std::string_view resource_version;

  size_t hash() const { return absl::HashOf(ns, name); }
};

constexpr kube::Field<Identity> kIdentity[] = {
    {"name", 1, [](Identity& id, const kube::Value& value) { id.name = value.text(); }},
    {"namespace", 3, [](Identity& id, const kube::Value& value) { id.ns = value.text(); }},
    {"resourceVersion", 6, [](Identity& id, const kube::Value& value) { id.resource_version = value.text(); }},
};

Identity identity_of(const kube::Value& object) {
  Identity identity;
  object.for_field("metadata", 1, [&](const kube::Value& metadata) { metadata.read_into(identity, kIdentity); });
  return identity;
}

}  // namespace

ObjectKey key_of(const kube::Value& object) {
  const Identity identity = identity_of(object);
  return {identity.ns, identity.name};
}

// Decodes one list or one watch on the transport's thread, and hands the changes over in batches.
class Informer::Feed final : public kube::BodyReader {
 public:
  explicit Feed(Informer& informer)
      : executor_(informer.client_.executor()),
        informer_(informer.self_),
        store_(informer.store_),
        tracks_keys_(informer.has_items_) {}

  void add_listed(const kube::Value& object) {
    constexpr size_t kBatchSize = 128;
    if (tracks_keys_) listed_.insert(identity_of(object).hash());
    batch_.puts.push_back(store_.decode(object));
    if (batch_.puts.size() == kBatchSize) hand_over();
  }

  // On the executor's thread, once the list has arrived. What was not in it has been deleted.
  void finish_list(Informer& informer) {
    if (tracks_keys_) {
      const std::string& own_ns = informer.collection_.ns;
      const auto listed = [&](std::string_view ns, std::string_view name) {
        return (!own_ns.empty() && ns != own_ns) || listed_.contains(Identity{ns, name}.hash());
      };
      for (ObjectKey& key : store_.unlisted(listed)) add_deletion(std::move(key));
    }
    batch_.apply(informer);
  }

  void begin(std::string_view content_type) override {
    frames_ = kube::WatchFrames::make(
        content_type, [this](std::string_view type, const kube::Value& object) { add_event(type, object); });
    batch_.watch_opened = true;
    hand_over();
  }

  Result<> feed(std::string_view bytes) override {
    const Result<> decoded = kube::decode_safely([&] { frames_->feed(bytes); });
    if (!batch_.resource_version.empty()) hand_over();
    return decoded ? ended_ : decoded;
  }

 private:
  struct Batch {
    std::vector<Store::Put> puts;
    std::string resource_version;
    bool watch_opened = false;

    void apply(Informer& informer) const {
      if (watch_opened) informer.set_live();
      if (watch_opened || !resource_version.empty()) {
        informer.client_.traffic().heard(&informer, informer.collection_.resource.str(),
                                         informer.client_.executor().now());
      }
      if (!resource_version.empty()) informer.resource_version_ = resource_version;
      informer.has_items_ = informer.has_items_ || !puts.empty();
      bool changed = false;
      for (const Store::Put& put : puts) changed = put() || changed;
      if (changed) informer.on_change_();
    }
  };

  void add_event(std::string_view type, const kube::Value& object) {
    if (!ended_) return;
    if (type == "ERROR") {
      Error error = kube::error_from_status(object);
      if (error.kind != ErrorKind::Throttled) error.kind = ErrorKind::Expired;
      ended_ = Failure(error);
      return;
    }
    if (type == "DELETED") {
      add_deletion(key_of(object));
    } else if (type == "ADDED" || type == "MODIFIED") {
      batch_.puts.push_back(store_.decode(object));
    } else if (type != "BOOKMARK") {
      throw kube::DecodeError(fmt::format("unknown watch event {}", quote(type)));
    }
    batch_.resource_version = identity_of(object).resource_version;
  }

  void add_deletion(ObjectKey key) {
    batch_.puts.emplace_back([erase = store_.erase, key = std::move(key)] { return erase(key); });
  }

  void hand_over() {
    executor_.hand_over([weak = informer_, batch = std::exchange(batch_, {})] {
      if (const auto informer = weak.lock()) batch.apply(**informer);
    });
  }

  Executor& executor_;
  std::weak_ptr<Informer*> informer_;
  Store store_;
  bool tracks_keys_;
  absl::flat_hash_set<size_t> listed_;
  std::unique_ptr<kube::WatchFrames> frames_;
  Batch batch_;
  Result<> ended_;
};

Informer::Informer(kube::Client& client, Collection collection, Need need, Store store, std::function<void()> on_change)
    : client_(client),
      collection_(std::move(collection)),
      need_(need),
      store_(std::move(store)),
      on_change_(std::move(on_change)) {
  scope_.spawn(run());
}

Informer::~Informer() { client_.traffic().forget(this); }

Task<> Informer::run() {
  RetryPause pause(client_.executor());
  // A relist asks for the current state, so that the store never goes back in time.
  Freshness freshness = Freshness::Any;
  while (true) {
    Result<> outcome = co_await relist(freshness);
    const bool pages_expired = failed_with(outcome, ErrorKind::Expired);
    if (outcome || has_items_ || pages_expired)
      freshness = pages_expired ? Freshness::CurrentUnpaged : Freshness::Current;
    for (bool resumable = outcome.has_value(); resumable;) {
      outcome = co_await watch();
      resumable = outcome || failed_with(outcome, ErrorKind::Unreachable) || failed_with(outcome, ErrorKind::Unknown) ||
                  failed_with(outcome, ErrorKind::Throttled);
      if (outcome || !resumable) continue;
      report(outcome.error());
      co_await pause.wait();
    }
    report(outcome.error());
    co_await pause.wait();
  }
}

Task<Result<>> Informer::relist(Freshness freshness) {
  const auto feed = std::make_shared<Feed>(*this);
  kube::ListFrames::OnItem add = [feed](const kube::Value& object) { feed->add_listed(object); };
  const Result<std::string> version = co_await list_items(client_, collection_, freshness, std::move(add));
  if (!version) co_return failure_of(version);
  feed->finish_list(*this);
  resource_version_ = *version;
  if (!std::exchange(synced_, true)) on_change_();
  co_return Result<>();
}

Task<Result<>> Informer::watch() {
  Executor& executor = client_.executor();
  const std::chrono::seconds lifetime(300 + static_cast<int>(300 * executor.random()));
  const std::string first_version = resource_version_;
  const std::string query = fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                                        url_escape(first_version), lifetime.count());
  const Time started = executor.now();
  const auto feed = std::make_shared<Feed>(*this);
  Result<> outcome = co_await client_.stream(collection_.request(query).as_watch(lifetime + 30s), feed);
  if (outcome && executor.now() - started < 1s && resource_version_ == first_version) {
    outcome = fail(ErrorKind::Unknown, "the watch ended at once");
  }
  co_return outcome;
}

void Informer::report(const Error& error) {
  const bool was_settled = settled();
  refused_ = refused_ || error.kind == ErrorKind::Forbidden || error.kind == ErrorKind::NotFound;
  // A lasting refusal is logged once. An expired version is routine.
  if (error.kind != ErrorKind::Expired && std::exchange(problem_, error.message) != error.message) {
    log::warning("cannot list and watch {}{}{}: {}; {}", collection_.resource.str(),
                 collection_.ns.empty() ? "" : " in ", collection_.ns, error.message,
                 settled() && !synced_ ? "going on without them" : "trying again");
  }
  if (std::exchange(live_, false) || settled() != was_settled) on_change_();
}

void Informer::set_live() {
  if (!std::exchange(problem_, {}).empty()) log::info("watching {} again", collection_.resource.str());
  if (!std::exchange(live_, true)) on_change_();
}

CacheHealth health_of(const std::list<Informer>& informers) {
  CacheHealth health;
  for (const Informer& informer : informers) {
    health.settled = health.settled && informer.settled();
    health.live = health.live && informer.settled() && (informer.live() || !informer.synced());
  }
  return health;
}

}  // namespace plimsoll
