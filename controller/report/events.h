// Posts Kubernetes events in the background. Events are best effort: one that cannot be sent is dropped.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "kube/client.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

struct Subject {
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  std::string api_version = "v1";

  static Subject of_holder(const HolderRef& holder);
  static Subject of_pod(const PodRef& pod) { return {"Pod", pod.ns.str(), pod.name, pod.uid}; }
  static Subject of_node(const auto& node) { return {"Node", "", node.name.str(), node.uid}; }
};

class Events {
 public:
  enum class Type { Normal, Warning };

  // How long the same message about the same object is held back.
  static constexpr Duration kRepeatAfter = 5min;

  // Events about the autoscaler as a whole go on `status`, and nowhere if it is absent.
  Events(kube::Client& client, std::optional<Subject> status, bool record_duplicates);

  // From now on nothing is sent.
  void mute() { muted_ = true; }

  // Returns whether it was news, so that a log line can be held back with it.
  bool record(const Subject& subject, Type type, std::string_view reason, std::string_view message);
  void record_overall(Type type, std::string_view reason, std::string_view message);

 private:
  struct Event {
    Subject subject;
    Type type;
    Symbol reason;
    Symbol message;
    Time first;
    Time last;
    int count;
  };
  struct Seen {
    Time first;
    Time last;
    int count = 0;
  };

  Task<> send_all();
  Task<Result<Json>> send(Event event);

  kube::Client& client_;
  std::optional<Subject> status_;
  Duration hold_back_;
  bool muted_ = false;
  absl::flat_hash_map<size_t, Seen> seen_;
  Time last_stamp_;
  Time next_sweep_;
  std::deque<Event> queue_;
  Signal queued_;
  Scope scope_;
};

}  // namespace plimsoll
