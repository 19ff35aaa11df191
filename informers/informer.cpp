#include "informers/informer.h"

#include <algorithm>
#include <deque>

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
    if (tracks_keys_) listed_.push_back(identity_of(object).hash());
    add_object(object);
    if (batch_.puts.size() == kBatchSize) hand_over();
  }

  // On the executor's thread, once the list has arrived. What was not in it has been deleted.
  void finish_list(Informer& informer) {
    if (tracks_keys_) {
      std::ranges::sort(listed_);
      const std::string& own_ns = informer.collection_.ns;
      const auto listed = [&](std::string_view ns, std::string_view name) {
        return (!own_ns.empty() && ns != own_ns) || std::ranges::binary_search(listed_, Identity{ns, name}.hash());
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
    std::vector<std::string> set_aside;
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
      for (const std::string& what : set_aside) informer.set_aside(what);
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
      add_object(object);
    } else if (type != "BOOKMARK") {
      throw kube::DecodeError(fmt::format("unknown watch event {}", quote(type)));
    }
    batch_.resource_version = identity_of(object).resource_version;
  }

  void add_object(const kube::Value& object) {
    Result<Store::Put> put = kube::decode_safely([&] { return store_.decode(object); });
    if (!put) {
      const std::string fault = put.error().message;
      batch_.set_aside.push_back(fmt::format("{}: {}", key_of(object).str(), fault));
      if (store_.decode_unreadable) put = kube::decode_safely([&] { return store_.decode_unreadable(object, fault); });
    }
    if (put) {
      batch_.puts.push_back(std::move(*put));
    } else {
      add_deletion(key_of(object));
    }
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
  std::deque<size_t> listed_;  // A hash table would take three times as much while it grows.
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
  // The server's cache may lag, and a node that it still shows as starting would back its group off. Only pods are so
  // many that they are first listed from it. No relist is, so that the store never goes back in time.
  Freshness freshness = collection_.resource == kube::kPods ? Freshness::Any : Freshness::Current;
  while (true) {
    Result<> outcome = co_await relist(freshness);
    const bool pages_expired = failed_with(outcome, ErrorKind::Expired);
    if (outcome || has_items_ || pages_expired)
      freshness = pages_expired ? Freshness::CurrentUnpaged : Freshness::Current;
    if (!outcome) judge_failed_list(outcome.error().kind);
    for (bool resumable = outcome.has_value(); resumable;) {
      const Time started = client_.executor().now();
      outcome = co_await watch();
      resumable = outcome || outcome.error().is_passing();
      if (outcome || !resumable) continue;
      // Proxies cut connections that are idle. That is worth a warning only if the next one fails too.
      if (live_ && client_.executor().now() - started > 10s) {
        log::detail("renewing the watch of {}: {}", collection_.resource.str(), outcome.error().message);
        live_ = false;
        continue;
      }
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
  list_failing_.reset();
  if (!std::exchange(synced_, true)) on_change_();
  co_return Result<>();
}

Task<Result<>> Informer::watch() {
  Executor& executor = client_.executor();
  // On etcd's default settings a quiet watch gets no bookmarks. So the server is asked to end it before the transport's
  // silence limit, and only a dead connection reaches that.
  const std::chrono::seconds lifetime(65 + static_cast<int>(15 * executor.random()));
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

void Informer::judge_failed_list(ErrorKind kind) {
  const Time now = client_.executor().now();
  if (!list_failing_ || list_failing_->first != kind) list_failing_.emplace(kind, now);
  // A server that has just started refuses much for a moment.
  const bool lasting = now - list_failing_->second >= 30s;
  const auto before = std::tuple(synced_, settled(), unavailable());
  refused_ = kind == ErrorKind::Forbidden || kind == ErrorKind::NotFound || (refused_ && !synced_);
  failing_for_long_ =
      failing_for_long_ || (lasting && kind != ErrorKind::Unreachable && kind != ErrorKind::Unauthorized);
  if (refused_ && synced_ && need_ == Need::Optional) {
    // The kind has been deleted or the permission withdrawn, so it is as if neither had ever been there.
    const std::vector<ObjectKey> held = store_.unlisted([&](std::string_view ns, std::string_view /*name*/) {
      return !collection_.ns.empty() && ns != collection_.ns;
    });
    if (lasting || held.empty()) {
      for (const ObjectKey& key : held) store_.erase(key);
      synced_ = false;
    }
  }
  if (before != std::tuple(synced_, settled(), unavailable())) on_change_();
}

void Informer::set_aside(const std::string& what) {
  constexpr size_t kMaxRemembered = 1000;
  if (set_aside_.size() == kMaxRemembered) set_aside_.clear();
  if (set_aside_.insert(what).second) log::warning("setting aside {} {}", collection_.resource.str(), what);
}

// Trouble with the server is told in the same words by every watch, so that it is told once.
std::optional<Problem> Informer::problem_for(const Error& error) const {
  const std::string what =
      fmt::format("{}{}{}", collection_.resource.str(), collection_.ns.empty() ? "" : " in ", collection_.ns);
  switch (error.kind) {
    case ErrorKind::Unauthorized:
      return Problem{client_.description() + " refuses the daemon's credentials", "renew them"};
    case ErrorKind::Unreachable:
      return Problem{"the daemon cannot reach " + client_.description(), "check the network, and that server"};
    case ErrorKind::Forbidden:
      return Problem{"the daemon may not list and watch " + what, "add that to its role"};
    case ErrorKind::NotFound:
      if (need_ == Need::Optional) return std::nullopt;
      return Problem{"the server does not have " + what, "install that kind, or check --cloud-provider"};
    default:
      return Problem{fmt::format("the watch of {} is down: {}", what, shorten(error.message, 300)),
                     "check the API server; no node is removed meanwhile"};
  }
}

void Informer::report(const Error& error) {
  if (error.kind != ErrorKind::Expired) client_.traffic().note_problem(this, problem_for(error));
  // A lasting refusal is logged once. An expired version is routine.
  const bool is_news = error.kind != ErrorKind::Expired && std::exchange(problem_, error.message) != error.message;
  if (is_news && error.kind == ErrorKind::Unauthorized) {
    if (client_.is_first_to_be_refused()) {
      log::warning("cannot sign in to {}: {}; every watch waits until the credentials are accepted",
                   client_.description(), error.message);
    }
  } else if (is_news) {
    log::warning("cannot list and watch {}{}{}: {}; {}", collection_.resource.str(),
                 collection_.ns.empty() ? "" : " in ", collection_.ns, error.message,
                 settled() && !synced_ ? "going on without them" : "trying again");
  }
  if (std::exchange(live_, false)) on_change_();
}

void Informer::set_live() {
  client_.note_accepted();
  if (!problem_.empty()) client_.traffic().note_problem(this, std::nullopt);
  if (!std::exchange(problem_, {}).empty()) log::info("watching {} again", collection_.resource.str());
  if (!std::exchange(live_, true)) on_change_();
}

CacheHealth health_of(const std::list<Informer>& informers) {
  CacheHealth health;
  for (const Informer& informer : informers) {
    health.settled = health.settled && informer.settled();
    health.live = health.live && (informer.live() || informer.unavailable());
  }
  return health;
}

}  // namespace plimsoll
