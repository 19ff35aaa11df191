// Keeps the soft taint on exactly the unneeded nodes, so that the scheduler prefers the others.
#pragma once

#include "controller/node_marks.h"
#include "scaling/groups/survey.h"

namespace plimsoll {

class SoftTainter {
 public:
  SoftTainter(kube::Client& client, int batch_size, std::function<void()> on_done)
      : client_(client), batch_size_(static_cast<size_t>(batch_size)), on_done_(std::move(on_done)) {}

  // Starts one batch of changes, unless one is running.
  void follow(const Survey& survey, std::span<const Node* const> unneeded);
  void stop() { scope_.stop(); }

 private:
  struct Change {
    Symbol name;
    std::string uid;
    NodeMark mark;
  };

  Task<> apply(std::vector<Change> changes);

  kube::Client& client_;
  size_t batch_size_;
  std::function<void()> on_done_;
  bool running_ = false;
  Scope scope_;
};

}  // namespace plimsoll
