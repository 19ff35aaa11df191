// Where each value of a group's template came from, in words that follow "from".
#pragma once

#include "scaling/plan/plan.h"

namespace plimsoll {

struct TemplateOrigins {
  const GroupSummary& group;
  const Hints& hints;

  Symbol of_label(const Symbol& key) const;
  Symbol of_taint(const Symbol& key) const;
  Symbol of_resource(const Symbol& name) const;
  Symbol of_pool(const Boxed<DevicePool>& pool) const;
  // Of the value that the pod stumbled on. Empty if the template has no such value.
  Symbol of(const Refusal& refusal) const;

 private:
  Symbol find(bool is_hinted, const std::map<Symbol, Symbol>& origins, const Symbol& key) const;
};

}  // namespace plimsoll
