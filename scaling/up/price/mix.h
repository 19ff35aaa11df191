// Looks for the cheapest set of nodes that holds all the pods, within a fixed amount of work.
//
// The method is sequential value correction. Each kind of pod has a worth. A round keeps buying the node whose load is
// worth the most for its price. Kinds that ended up on wasteful nodes then become worth more, so that the next round
// places them earlier and better. The best round wins.
#pragma once

#include <utility>

#include "scaling/up/price/market.h"

namespace plimsoll {

struct Mix {
  // Nodes of one offer that all hold the same pods.
  struct Pattern {
    size_t offer = 0;
    int nodes = 0;
    std::vector<std::pair<size_t, int>> pods;  // How many of each kind are on one node.
  };

  std::vector<Pattern> patterns;
  double price = 0;
  int pods_left = 0;
  std::vector<double> worth;  // By kind: one pod's share of the price.
};

// It leaves pods over only when the offers run out, or when the work that it may do does.
Mix find_cheap_mix(const Market& market);

}  // namespace plimsoll
