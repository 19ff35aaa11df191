"""plan -f against the truth: each set of manifests is planned, and then applied with the daemon running."""

import contextlib
import json
import subprocess

import pytest

from harness.daemon import BINARY
from whatifs.sets import SETS
from whatifs.trial import Outcome, Trial


@pytest.fixture
def trial(world, tmp_path):
    with contextlib.closing(Trial(world, tmp_path)) as trial:
        yield trial


def plan(plane, flags, paths):
    read_only = plane.kubeconfig("read-only", {"token": plane.token_for("plimsoll-read-only")})
    files = [word for path in paths for word in ("-f", path)]
    command = [BINARY, "plan", f"--kubeconfig={read_only}", *flags, *files, "-o", "json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    print(done.stdout, done.stderr)  # Shown if the test fails.
    assert done.returncode == 0
    return json.loads(done.stdout)


def by_group(answer, field):
    return {group["id"].rpartition("/")[2]: group[field] for group in answer["groups"]}


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=case.name, marks=() if case.quick else pytest.mark.slow) for case in SETS]
)
def test_the_plan_is_what_applying_the_files_does(world, trial, case):
    flags = ("--scale-down-enabled=false", *case.flags)
    trial.add_groups(case.groups)
    trial.settle()
    trial.apply(trial.write(case.live))
    before = trial.settle()
    if not case.daemon_starts_late:
        world.start(*flags)
        if before.pending:
            before = trial.settle()
    assert before.nodes == {group.name: group.replicas for group in case.groups}, "the set buys before its files"

    paths = trial.write(case.files)
    answer = plan(world.plane, flags, paths)
    trial.apply(paths)
    if case.daemon_starts_late:
        world.start(*flags)
    stated = Outcome(case.nodes, case.pending, case.refused)
    real = trial.settle(stated)
    assert real == stated, "the set does not do what it states"

    planned = Outcome(
        {name: nodes + case.uncounted_nodes for name, nodes in by_group(answer, "to").items()},
        pending=sum(len(each["pods"]) for each in answer["unserved"]) + case.uncounted_pending,
        refused=sum(each["pods"] for each in answer.get("refused", [])),
    )
    assert planned == real, f"planned {planned}, but the cluster came to {real}"
    if case.uncounted_nodes or case.uncounted_pending:
        assert case.caveat and any(case.caveat in each["reason"] for each in answer["leftOut"] + answer["assumed"])
    assert answer["readCluster"] is True
    if not case.daemon_starts_late:
        without_files = by_group(answer, "toWithoutFiles")
        assert without_files == dict.fromkeys(without_files, 0) | before.nodes
