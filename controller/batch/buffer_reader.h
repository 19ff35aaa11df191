// Fills BufferSources::readings: what each buffer's scalableRef comes to, and what admission makes of its pod.
//
// A target may be of any kind, and `scale` cannot be watched. So it is read again when the pods that it selects
// change, and then at pauses that double to half a minute.
#pragma once

#include <set>

#include "kube/client.h"
#include "scaling/model/buffer.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class BufferReader {
 public:
  // With `admits`, a template goes through a pod creation that stores nothing, where this account may make one.
  BufferReader(kube::Client& client, const Cluster& cluster, BufferSources& sources, bool admits,
               std::function<void()> on_change);
  BufferReader(const BufferReader&) = delete;
  BufferReader& operator=(const BufferReader&) = delete;
  ~BufferReader();

  // Call it before buffers are sized. It starts on those that are new or edited, and marks them as awaited.
  void follow();
  // No first read is still under way.
  bool has_tried_all() const;
  void stop();

 private:
  class Poll;

  void count_pods(std::span<Poll* const> polls) const;
  // False if it has been said before.
  bool is_news(const std::string& topic);

  kube::Client& client_;
  const Cluster& cluster_;
  BufferSources& sources_;
  bool admits_;
  std::function<void()> on_change_;
  std::set<std::string> said_;
  std::map<ObjectKey, std::unique_ptr<Poll>> polls_;
};

}  // namespace plimsoll
