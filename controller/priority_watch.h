// Follows the priority expander's ConfigMap. While it is missing or invalid, no group has a priority.
#pragma once

#include "controller/report/events.h"
#include "informers/informer.h"
#include "scaling/model/group.h"
#include "scaling/up/priorities.h"

namespace plimsoll {

class PriorityWatch {
 public:
  PriorityWatch(kube::Client& client, const std::string& ns, std::function<void()> on_change);

  bool settled() const { return informer_.settled(); }
  // Parses the table again if it has changed, and reports what is wrong with it.
  const Priorities& read(Events& events);
  // Tells of the groups that a valid table does not mention.
  void report_unmatched(std::span<const Group> groups, Events& events) const;

 private:
  struct Content {
    std::string uid;
    std::string text;
    bool operator==(const Content&) const = default;
  };

  ObjectKey key_;
  Table<Content> table_;
  std::optional<Content> parsed_;
  Priorities priorities_;
  std::optional<Subject> valid_table_;
  Informer informer_;
};

}  // namespace plimsoll
