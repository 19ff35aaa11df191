// Counts the requests to the API servers, and notes when each watch last spoke or why it fails. Any thread may use it.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>
#include "support/problem.h"
#include "support/time.h"

namespace plimsoll::kube {

class Traffic {
 public:
  // By method and HTTP status. The status is zero for a request that got no reply.
  using Requests = std::map<std::pair<std::string, int>, int64_t>;

  void count(const std::string& method, int status);
  void heard(const void* watch, const std::string& resource, Time now);
  // With none, it has recovered.
  void note_problem(const void* watch, std::optional<Problem> problem);
  void forget(const void* watch);

  Requests requests() const;
  // By resource. Of several watches on one, the one that has been quiet for longest.
  std::map<std::string, Time> last_heard() const;

  std::vector<Problem> problems() const;

 private:
  mutable std::mutex mutex_;
  Requests requests_;
  std::map<const void*, std::pair<std::string, Time>> watches_;
  std::map<const void*, Problem> problems_;
};

}  // namespace plimsoll::kube
