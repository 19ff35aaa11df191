// The PriorityClasses in the files, which give pods their priority and their preemption policy as admission would.
#pragma once

#include <map>
#include <string>

#include "kube/message.h"

namespace plimsoll {

class PriorityClasses {
 public:
  // Throws kube::DecodeError.
  void add(const std::string& name, const kube::Value& object);
  // Fills in what the spec of a pod leaves out. The global default is only for one that no server has seen.
  void complete(Json& pod);

 private:
  struct Class {
    int value = 0;
    std::string preemption_policy;
  };

  std::map<std::string, Class> classes_{{"system-cluster-critical", {2'000'000'000}},
                                        {"system-node-critical", {2'000'001'000}}};
  std::string global_default_;
};

}  // namespace plimsoll
