"""A dry run beside an autoscaler in charge."""

import os

import pytest

from harness.api import wait_for
from harness.asking import ask, ask_for_json, run
from harness.world import PRICE, SHRINK_QUICKLY
from standin.hardware import Hardware

PEER = os.environ.get("PLIMSOLL_PEER", "")


def findings(dry_run, until, timeout=60):
    url = f"--from=http://{dry_run.address()}"
    wait_for("its first pass", lambda: run("compare", url).returncode == 0)
    return wait_for("the findings", lambda: until(found := ask_for_json("compare", url)) and found, timeout)


def test_a_dry_run_pairs_its_decisions_with_the_incumbents(world, read_only):
    world.group("workers", annotations={PRICE: "0.5"})
    dry_run = world.launch(read_only, "--dry-run", *SHRINK_QUICKLY)
    world.deploy("web", 2, cpu="3")
    (waiting,) = findings(dry_run, lambda found: found["open"] and "add 2" in found["open"][0]["plimsoll"]["what"])[
        "open"
    ]
    assert waiting["incumbent"]["what"] == "added nothing"

    incumbent = world.start(*SHRINK_QUICKLY, "--scale-down-utilization-threshold=0.9")
    world.wait_until_running("web", 2)
    found = findings(dry_run, lambda found: found["scaleUp"]["agreed"] == 1)
    assert (found["scaleUp"]["plimsollSooner"], found["disagreements"], found["hourlyCostDifference"]) == (1, [], 0)

    # Only the incumbent's threshold lets a node go that is three quarters full.
    world.group("spare", Hardware(cpus=4), replicas=1, bounds=None)
    found = findings(dry_run, lambda found: found["disagreements"])
    (disagreement,) = found["disagreements"]
    assert (disagreement["outcome"], found["hourlyCostDifference"]) == ("onlyIncumbent", 0.5)
    assert "above the threshold of 50%" in disagreement["plimsoll"]["what"]
    assert dry_run.metric("plimsoll_dry_run_decisions_total", 'direction="down"', 'outcome="onlyIncumbent"') == 1
    text = ask("compare", f"--from={dry_run.address()}")
    assert "0.50 an hour more" in text and "What a dry run cannot know" in text
    assert "not a dry run" in run("compare", f"--from={incumbent.address()}").stderr


@pytest.mark.slow
@pytest.mark.skipif(not PEER, reason="PLIMSOLL_PEER does not name Cluster Autoscaler's program")
def test_beside_cluster_autoscaler(world, read_only, admin):
    sizes = {"small": (4, "0.2"), "large": (16, "0.6")}
    for name, (cpus, price) in sizes.items():
        world.group(name, Hardware(cpus=cpus, memory_mib=cpus * 2048), annotations={PRICE: price})
    flags = ("--cloud-provider=clusterapi", "--scale-down-unneeded-time=5s", "--scale-down-delay-after-add=0s")
    dry_run = world.launch(read_only, "--dry-run", *flags)
    peer = world.launch(admin, *flags, "--leader-elect=false", program=PEER)
    try:
        findings(dry_run, lambda found: True)
        web = world.deploy("web", 5, cpu="3")
        nodes = set(world.wait_until_running("web", 5, timeout=180))
        findings(dry_run, lambda found: found["scaleUp"]["agreed"] + found["scaleUp"]["differed"] == 1)
        world.scale(web, 0)
        found = findings(dry_run, lambda found: found["scaleDown"]["agreed"] == len(nodes), timeout=180)
        print(ask("compare", f"--from={dry_run.address()}"))
        assert found["scaleUp"]["plimsollSooner"] == 1 and found["scaleUp"]["hourlyCostDifference"] <= 0
    finally:
        world.daemons.remove(peer)
        peer.stop()
