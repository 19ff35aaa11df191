"""A bill that no packing can beat: that of the cutting-stock linear programme, solved by column generation."""

import numpy
from scipy import optimize

from bench.samples import Sample

POD_SLOTS = 110


def lower_bound(sample: Sample) -> float:
    wanted = numpy.array(list(sample.pods.values()))
    needs = numpy.array([[*size, 1] for size in sample.pods]).T
    # To begin with, each pod has a node of its own at a price that no node has.
    loads = list(numpy.eye(len(wanted)))
    prices = [2 * max(sample.prices.values())] * len(wanted)
    while True:
        best = optimize.linprog(prices, -numpy.array(loads).T, -wanted)
        worth = -best.ineqlin.marginals
        most_per_price = 1.0
        for size, price in sample.prices.items():
            room = optimize.LinearConstraint(needs, ub=[*size, POD_SLOTS])
            load = optimize.milp(-worth, constraints=room, integrality=1, bounds=optimize.Bounds(0, wanted))
            most_per_price = max(most_per_price, -load.fun / price)
            if -load.fun > price:
                loads.append(load.x.round())
                prices.append(price)
        # Scaled down by this, the worths are feasible for the dual, so their total is a bound.
        if most_per_price < 1.0002:
            return float(best.fun / most_per_price)
