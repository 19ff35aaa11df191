"""Prices, the cheapest mix, and consolidation."""

import re

import pytest

from harness.api import wait_for
from harness.asking import ask, ask_for_json
from harness.world import PRICE, SHRINK_QUICKLY
from standin.hardware import Hardware


def test_prices_choose_a_mix_and_a_bad_one_sets_aside_only_itself(world):
    large = world.group("large", Hardware(cpus=16), annotations={PRICE: "0.40"})
    small = world.group("small", Hardware(cpus=4), annotations={PRICE: "9"})
    odd = world.group("odd", Hardware(cpus=32), annotations={PRICE: "cheap"})
    world.deploy("web", 6, cpu="3")
    world.wait_until_unschedulable(6)
    daemon = world.start("--price=small=0.15")
    world.wait_until_running("web", 6)
    assert [world.replicas(group) for group in (large, small, odd)] == [1, 1, 0]
    daemon.wait_for_log('hourly-price.*"cheap"')
    wait_for("the cost", lambda: round(daemon.metric("plimsoll_hourly_cost", "stated"), 2) == 0.55)


def test_without_prices_the_plan_tells_what_the_price_expander_would_save(world, read_only):
    world.group("lean", Hardware(cpus=4, memory_mib=8192))
    world.group("roomy", Hardware(cpus=8, memory_mib=16384))
    world.deploy("web", 3, cpu="3")
    world.wait_until_unschedulable(3)
    usual = ask_for_json("plan", read_only, "--expander=least-nodes")
    cheapest = ask_for_json("plan", read_only, "--expander=price")
    saved = usual["hourlyCost"]["after"] - cheapest["hourlyCost"]["after"]
    assert usual["hourlySavingByPrice"] == pytest.approx(saved, abs=1e-3)
    assert "hourlySavingByPrice" not in cheapest
    assert "--expander=price would save ~0." in ask("plan", read_only, "--expander=least-nodes")


def test_a_dear_node_is_replaced_once_the_cheap_one_is_ready(world):
    dear = world.group("dear", Hardware(), replicas=1, annotations={PRICE: "1"})
    slow = Hardware(seconds_per_stage=3600)
    cheap = world.group("cheap", slow, annotations={PRICE: "0.5"})
    world.deploy("web", 3)
    before = world.wait_until_running("web", 3)
    daemon = world.start("--consolidate", *SHRINK_QUICKLY)
    world.wait_for_replicas(cheap, 1)
    world.let_it_plan()
    assert world.wait_until_running("web", 3) == before
    assert "taints" not in world.nodes("dear")[0]["spec"]

    slow.seconds_per_stage = 0.1
    daemon.wait_for_log("the replacement is complete")
    assert set(world.wait_until_running("web", 3)) == set(world.wait_for_nodes("cheap", 1))
    world.wait_for_nodes("dear", 0)
    assert (world.replicas(dear), world.replicas(cheap)) == (0, 1)
    assert [(gone.marked, gone.pods) for gone in world.standin.removed] == [(True, ())]


@pytest.mark.slow
def test_a_busy_node_goes_if_its_pods_fit_elsewhere_and_the_saving_is_checked(world):
    dear = world.group("dear", Hardware(), replicas=1, annotations={PRICE: "1"})
    world.deploy("web", 3)
    world.wait_until_running("web", 3)
    world.group("large", Hardware(cpus=16), replicas=1, bounds=(1, 1), annotations={PRICE: "2"})
    daemon = world.start("--consolidate", *SHRINK_QUICKLY)
    world.wait_for_replicas(dear, 0)
    assert set(world.wait_until_running("web", 3)) == set(world.wait_for_nodes("large", 1))
    wait_for("the audit", lambda: re.search('"expectedHourlySaving":1.*"realHourlySaving":1', daemon.log()), timeout=90)
    assert daemon.metric("plimsoll_move_hourly_saving_sum", "real") == 1
    assert daemon.metric("plimsoll_node_group_hourly_cost", "/large") == 2
    assert 1.5 < daemon.metric("plimsoll_node_group_unused_hourly_cost", "/large") < 2


def test_a_dry_run_keeps_showing_the_replacement_that_it_would_order(world):
    world.group("dear", Hardware(), replicas=1, annotations={PRICE: "1"})
    cheap = world.group("cheap", Hardware(), annotations={PRICE: "0.5"})
    world.deploy("web", 3)
    world.wait_until_running("web", 3)
    daemon = world.start("--consolidate", "--dry-run", *SHRINK_QUICKLY)
    daemon.wait_for_log("dry run, so not done: .*/cheap .* for replacing")
    # A dry run sends no event, so its log must show that a later pass has run.
    world.pod("probe", nodeSelector={"fits": "nowhere"})
    daemon.wait_for_log("no scale-up for pod .*/probe")
    assert daemon.metric("plimsoll_dry_run_nodes_to_add", "/cheap") == 1
    assert world.replicas(cheap) == 0
