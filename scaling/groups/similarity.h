// Which groups are so alike that nodes should be spread evenly among them.
#pragma once

#include "scaling/groups/survey.h"

namespace plimsoll {

struct BalanceSettings {
  bool enabled = false;
  std::vector<Symbol> ignored_labels;
  std::vector<Symbol> deciding_labels;  // If any are named, only these are compared.
  double memory_ratio = 0.015;
  double allocatable_ratio = 0.05;
  double free_ratio = 0.05;
};

bool are_similar(const GroupView& a, const GroupView& b, const BalanceSettings& settings,
                 std::span<const Symbol> zone_aliases);

}  // namespace plimsoll
