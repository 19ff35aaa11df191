// Counts the requests to the API servers and the calls to a gRPC provider, and notes when each watch last spoke or why
// it fails. Any thread may use it.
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
  using Calls = std::map<std::pair<std::string, std::string>, int64_t>;  // By method and the name of the code.

  void count(const std::string& method, int status);
  void count_call(std::string_view method, std::string_view code);
  void heard(const void* watch, const std::string& resource, Time now);
  // With none, it has recovered.
  void note_problem(const void* watch, std::optional<Problem> problem);
  void forget(const void* watch);

  Requests requests() const;
  Calls calls() const;
  // By resource. Of several watches on one, the one that has been quiet for longest.
  std::map<std::string, Time> last_heard() const;

  std::vector<Problem> problems() const;

 private:
  mutable std::mutex mutex_;
  Requests requests_;
  Calls calls_;
  std::map<const void*, std::pair<std::string, Time>> watches_;
  std::map<const void*, Problem> problems_;
};

}  // namespace plimsoll::kube
