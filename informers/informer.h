// Keeps a store equal to a collection on the server: lists it, then watches, and lists again when it must.
//
// A watch that breaks resumes from the last resource version. Once the server has dropped that, a new list is laid over
// the store, and what it lacks is deleted. Objects are decoded on the transport's thread and stored on the executor's.
// It never gives up, and no object can fail a list or a watch: one that cannot be read is set aside by name.
#pragma once

#include <list>
#include <set>

#include "informers/listing.h"
#include "scaling/model/table.h"

namespace plimsoll {

// Each function that writes says whether anything changed.
struct Store {
  using Put = std::function<bool()>;

  // Runs on the transport's thread, so only the Put that it returns may touch the state.
  std::function<Put(const kube::Value& object)> decode;
  std::function<bool(const ObjectKey&)> erase;
  std::function<std::vector<ObjectKey>(const StillListed&)> unlisted;
  // What stands for an object that cannot be decoded, where its absence would mislead. Without this it counts as
  // absent.
  std::function<Put(const kube::Value& object, std::string_view fault)> decode_unreadable;
};

ObjectKey key_of(const kube::Value& object);

template <typename Rows, typename Decode>
Store table_store(Rows& table, Decode decoder) {
  return {[&table, decode = std::move(decoder)](const kube::Value& object) -> Store::Put {
            return [&table, key = key_of(object), value = decode(object)]() mutable {
              return table.put(key, std::move(value));
            };
          },
          [&table](const ObjectKey& key) { return table.erase(key); },
          [&table](const StillListed& listed) { return table.unlisted(listed); }};
}

class Informer {
 public:
  enum class Need {
    Required,
    Optional,  // Decisions go ahead if the server refuses it or does not have it, from the start or later.
  };

  // on_change also hears of changes in synced(), settled() and live().
  Informer(kube::Client& client, Collection collection, Need need, Store store, std::function<void()> on_change);
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;
  ~Informer();

  const Collection& collection() const { return collection_; }
  // The store holds a whole list.
  bool synced() const { return synced_; }
  // There is nothing to wait for.
  bool settled() const { return synced_ || (need_ == Need::Optional && (refused_ || failing_for_long_)); }
  // It is known that there is nothing to read, so the empty store is not stale.
  bool unavailable() const { return !synced_ && need_ == Need::Optional && refused_; }
  // The watch is up, so the store is as fresh as a cache can be.
  bool live() const { return live_; }
  // The last failure; empty once it has recovered.
  const std::string& problem() const { return problem_; }

 private:
  class Feed;

  Task<> run();
  Task<Result<>> relist(Freshness freshness);
  Task<Result<>> watch();
  void judge_failed_list(ErrorKind kind);
  void report(const Error& error);
  std::optional<Problem> problem_for(const Error& error) const;
  void set_aside(const std::string& what);
  void set_live();

  kube::Client& client_;
  Collection collection_;
  Need need_;
  Store store_;
  std::function<void()> on_change_;
  std::string resource_version_;
  std::string problem_;
  bool synced_ = false;
  bool refused_ = false;
  bool failing_for_long_ = false;
  std::optional<std::pair<ErrorKind, Time>> list_failing_;  // How, and since when.
  std::set<std::string> set_aside_;                         // What has been said, so that it is said once.
  bool live_ = false;
  bool has_items_ = false;
  // Deliveries that are still queued find the informer through this.
  std::shared_ptr<Informer*> self_ = std::make_shared<Informer*>(this);
  Scope scope_;
};

struct CacheHealth {
  bool settled = true;  // No decision is made before this.
  bool live = true;     // No removal is made without this.
};

CacheHealth health_of(const std::list<Informer>& informers);

}  // namespace plimsoll
