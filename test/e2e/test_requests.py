"""ProvisioningRequests, by themselves and as Kueue uses them."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from harness import batch, objects
from harness.api import name_of, timestamp, wait_for
from harness.batch import ATOMIC, BUFFERS, CHECK, QUOTAS, REQUESTS, consuming, true_conditions, wait_for_condition
from harness.daemon import BINARY
from harness.shrinking import wrongly_removed
from harness.world import SHRINK_QUICKLY
from standin import crds
from standin.hardware import GPU, Fate, Hardware
from standin.kueue import RETRIES, Flavor, State, Workload

slow = pytest.mark.slow
GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
GPU_ROLE = {"node-role.kubernetes.io/gpu": ""}
TOLERATIONS = [{"key": GPU, "operator": "Exists"}]


@pytest.fixture
def world(world):
    REQUESTS.enable(world)
    batch.pod_template(world, "worker")
    return world


def ask(world, name, count, class_name=ATOMIC, **parameters):
    counts = count if isinstance(count, dict) else {"worker": count}
    return batch.create(world, crds.REQUEST, name, **batch.request_spec(counts, class_name, parameters))


def gpu_group(world, hardware, **options):
    hardware.gpus = 4
    return world.group("gpu", hardware, labels=GPU_ROLE, taints=[GPU_TAINT | {"propagation": "Always"}], **options)


def suspended_job(world, count, limits):
    """Its pods state only limits."""
    container = {"name": "main", "image": "app", "resources": {"limits": limits}}
    template = {"metadata": {"labels": {"app": "train"}}, "spec": {"restartPolicy": "Never", "containers": [container]}}
    spec = {"suspend": True, "parallelism": count, "completions": count, "template": template}
    return world.create(objects.make("batch/v1", "Job", "train", world.namespace, spec=spec))


def test_a_kueue_job_runs_once_its_nodes_are_ready_and_they_go_when_it_ends(world):
    hardware = Hardware(fate=Fate.NO_GPUS)
    group = gpu_group(world, hardware)
    daemon = REQUESTS.start(world, *SHRINK_QUICKLY)
    workload = Workload(world, suspended_job(world, 2, {"cpu": "1", GPU: 4}), Flavor(GPU_ROLE, TOLERATIONS))
    workload.run_until(State.WAITING, showing="2 nodes")
    world.wait_for_nodes("gpu", 2)
    world.let_it_plan()
    workload.reconcile()
    assert (workload.state, world.pods("train")) == (State.WAITING, [])
    assert daemon.metric("plimsoll_provisioning_requests", "awaiting") == 1

    hardware.fate = Fate.BOOTS
    workload.run_until(State.ADMITTED)
    assert sorted(world.wait_until_running("train", 2)) == sorted(world.standin.created)
    wait_for_condition(world, workload.request, "BookingExpired", True, "CapacityBookingConsumed")
    workload.reconcile()
    assert (workload.state, workload.attempts) == (State.ADMITTED, 1)

    for pod in world.pods("train"):
        world.api.set_status(pod, {"phase": "Succeeded"})
    workload.run_until(State.FINISHED)
    world.wait_for_replicas(group, 0)
    assert len(world.standin.created) == 2


@slow
def test_kueue_gives_up_on_a_check_that_is_not_retried(world):
    group = world.group("workers")
    REQUESTS.start(world)
    workload = Workload(world, suspended_job(world, 1, {"cpu": "3"}), class_name=CHECK, parameters={"noRetry": "true"})
    workload.run_until(State.REJECTED)
    assert (workload.attempts, world.replicas(group), world.pods("train")) == (1 + RETRIES, 0, [])


@slow
def test_pod_sets_that_need_different_groups_are_bought_together_or_not_at_all(world):
    late = Hardware(cpus=2, fate=Fate.NEVER_READY)
    plain, gpu = world.group("plain"), gpu_group(world, late, bounds=(0, 2))
    batch.pod_template(world, "trainer", cpu="1", extra={GPU: 4}, tolerations=TOLERATIONS)
    REQUESTS.start(world, *SHRINK_QUICKLY, "--provisioning-request-initial-backoff-time=1s")
    request = ask(world, "run", {"worker": 1, "trainer": 3})
    assert "maximum" in wait_for_condition(world, request, "Provisioned", False, "CapacityIsNotFound")["message"]
    assert batch.is_left_alone(world, request)
    assert (world.replicas(plain), world.replicas(gpu), true_conditions(world, request)) == (0, 0, {"Accepted"})

    world.management.annotate(gpu, world.size_annotations((0, 3)))
    world.wait_for_nodes("plain", 1)
    wait_for_condition(world, request, "Provisioned", False, containing="3 nodes")
    batch.outlast_unneeded_time(world)
    assert (world.standin.removed, true_conditions(world, request)) == ([], {"Accepted"})

    late.fate = Fate.BOOTS
    wait_for_condition(world, request, "Provisioned", True, "CapacityIsProvisioned")
    assert [node["status"]["allocatable"].get(GPU) for node in world.nodes("gpu")] == ["4"] * 3
    assert len(world.standin.created) == 4
    world.wait_for_event(request, "TriggeredScaleUp")


@slow
@pytest.mark.parametrize("keeps_record", [True, False])
def test_a_kill_while_the_nodes_boot_buys_nothing_twice(world, keeps_record):
    hardware = Hardware(fate=Fate.NEVER_JOINS)
    group = world.group("workers", hardware)
    daemon = REQUESTS.start(world, *SHRINK_QUICKLY)
    request = ask(world, "run", 3)
    world.wait_for_replicas(group, 3)
    batch.kill(daemon)
    if not keeps_record:
        world.forget_autoscaler()
    REQUESTS.start(world, *SHRINK_QUICKLY)
    wait_for_condition(world, request, "Provisioned", False, containing="3 nodes")
    hardware.fate = Fate.BOOTS
    wait_for_condition(world, request, "Provisioned", True)
    batch.outlast_unneeded_time(world)
    assert (len(world.standin.created), world.standin.removed) == (3, [])
    world.api.delete(request)
    world.wait_for_replicas(group, 0)


@slow
def test_a_request_whose_machines_fail_is_planned_again(world):
    world.group("scarce", Hardware(fate=Fate.FAILS))
    world.group("roomy", Hardware(cpus=5))
    REQUESTS.start(world, "--provisioning-request-initial-backoff-time=1s", "--expander=least-waste")
    wait_for_condition(world, ask(world, "run", 2), "Provisioned", True)
    assert world.standin.created[0].startswith("scarce")
    assert len(world.nodes("roomy")) == 2


@slow
def test_booked_room_is_kept_and_not_promised_again_across_a_restart(world):
    group = world.group("workers", replicas=3)
    first = ask(world, "first", 2, CHECK)
    daemon = REQUESTS.start(world, *SHRINK_QUICKLY)
    wait_for_condition(world, first, "Provisioned", True, "CapacityIsFound")
    world.wait_for_nodes("workers", 2)
    second = ask(world, "second", 1, CHECK)
    wait_for_condition(world, second, "Provisioned", False, "CapacityIsNotFound")

    batch.kill(daemon)
    world.forget_autoscaler()
    REQUESTS.start(world, *SHRINK_QUICKLY)
    batch.outlast_unneeded_time(world)
    assert (world.replicas(group), true_conditions(world, second)) == (2, {"Accepted"})

    world.api.delete(first)
    wait_for_condition(world, second, "Provisioned", True, "CapacityIsFound")
    world.wait_for_nodes("workers", 1)
    assert (len(world.standin.created), wrongly_removed(world)) == (3, [])


def test_of_two_requests_that_one_pass_sees_only_one_gets_the_room(world):
    world.group("workers", replicas=1)
    requests = [ask(world, name, 1, CHECK, noRetry="true") for name in ("first", "second")]
    REQUESTS.start(world)
    wait_for_condition(world, requests[0], "Provisioned", True, "CapacityIsFound")
    wait_for_condition(world, requests[1], "Failed", True, "CapacityIsNotFound")
    assert "Provisioned" not in true_conditions(world, requests[1])


@slow
def test_an_atomic_request_buys_only_what_the_booked_room_leaves_it_short_of(world):
    group = world.group("workers", replicas=3)
    REQUESTS.start(world)
    wait_for_condition(world, ask(world, "first", 2), "Provisioned", True, "CapacityIsFound")
    wait_for_condition(world, ask(world, "second", 2), "Provisioned", True, "CapacityIsProvisioned")
    assert world.replicas(group) == 4


@slow
def test_only_what_is_not_consumed_stays_booked(world):
    world.group("workers", replicas=3)
    REQUESTS.start(world)
    request = ask(world, "run", 2)
    wait_for_condition(world, request, "Provisioned", True)
    world.pod("one", consuming("run", ATOMIC), cpu="3")
    world.wait_until_running("one")
    wait_for_condition(world, ask(world, "too-big", 2, CHECK, noRetry="true"), "Failed", True)
    wait_for_condition(world, ask(world, "small", 1, CHECK), "Provisioned", True)
    assert true_conditions(world, request) == {"Accepted", "Provisioned"}
    world.pod("two", consuming("run", ATOMIC, "cluster-autoscaler.kubernetes.io"), cpu="3")
    wait_for_condition(world, request, "BookingExpired", True, "CapacityBookingConsumed")


@slow
def test_a_booking_ends_after_ten_minutes_and_others_conditions_stay(world):
    group = world.group("workers", replicas=2)
    requests = {age: ask(world, f"aged-{age}", 1) for age in (5, 11)}
    foreign = {"type": "example.com/Seen", "status": "True", "reason": "Seen", "message": "by another"}
    foreign["lastTransitionTime"] = timestamp()
    for age, request in requests.items():
        since = (datetime.now(UTC) - timedelta(minutes=age)).strftime("%Y-%m-%dT%H:%M:%SZ")
        provisioned = foreign | {"type": "Provisioned", "reason": "CapacityIsFound", "lastTransitionTime": since}
        world.api.set_status(request, {"conditions": [foreign, provisioned], "provisioningClassDetails": {"a": "b"}})
    REQUESTS.start(world, *SHRINK_QUICKLY)
    wait_for_condition(world, requests[11], "BookingExpired", True, "CapacityReservationTimeExpired")
    assert batch.conditions(world, requests[11])["example.com/Seen"] == foreign
    assert world.api.refresh(requests[11])["status"]["provisioningClassDetails"] == {"a": "b"}
    world.wait_for_replicas(group, 1)
    batch.outlast_unneeded_time(world)
    assert world.replicas(group) == 1
    assert "BookingExpired" not in true_conditions(world, requests[5])


@slow
def test_a_consuming_pod_buys_only_once_its_atomic_request_has_gone(world):
    world.group("workers", bounds=(0, 2))
    gpu_group(world, Hardware())
    request = ask(world, "run", 3)
    REQUESTS.start(world)
    world.pod("atomic", consuming("run", ATOMIC), cpu="3")
    world.pod("checked", consuming("gone", CHECK), extra={GPU: 1}, tolerations=TOLERATIONS)
    world.wait_until_unschedulable(2)
    world.let_it_plan()
    assert world.standin.created == []
    world.api.delete(request)
    nodes = world.wait_until_running("atomic")
    world.let_it_plan()
    assert world.standin.created == nodes


@slow
def test_without_the_flag_a_request_is_ignored_and_its_pod_is_ordinary(world):
    group = world.group("workers")
    request = ask(world, "run", 3)
    world.start()
    world.pod("app", consuming("run", ATOMIC), cpu="3")
    world.wait_until_running("app")
    assert (world.replicas(group), world.api.refresh(request)) == (1, request)


def test_requests_that_cannot_be_served_are_answered_and_stop_nothing(world):
    group = world.group("workers")
    daemon = REQUESTS.start(world)
    untouched = [ask(world, "foreign", 1, "queued.example.com"), ask(world, "theirs", 1, CHECK, processorInstance="b")]
    huge = [ask(world, f"huge-{i}", 10**9, class_name) for i, class_name in enumerate((ATOMIC, CHECK))]
    lost = ask(world, "lost", {"worker": 1, "absent": 1})
    wait_for_condition(world, lost, "Failed", True, "FailedToCreatePods", containing="absent")
    for request in huge:
        wait_for_condition(world, request, "Provisioned", False, "CapacityIsNotFound", containing="1000000000")
    world.pod("app")
    world.wait_until_running("app")
    assert world.replicas(group) == 1
    assert [world.api.refresh(request) for request in untouched] == untouched
    assert "forbidden" not in daemon.log()


@slow
def test_a_template_that_goes_after_provisioning_fails_the_booking(world):
    world.group("workers", replicas=1)
    template = batch.pod_template(world, "brief")
    REQUESTS.start(world)
    request = ask(world, "run", {"brief": 1})
    wait_for_condition(world, request, "Provisioned", True)
    world.api.delete(template)
    wait_for_condition(world, request, "Failed", True, "FailedToBookCapacity")


@slow
def test_a_named_processor_takes_only_its_own_checks(world):
    group = world.group("workers", replicas=1)
    untouched = [ask(world, "atomic", 2), ask(world, "unnamed", 1, CHECK)]
    own = ask(world, "own", 1, CHECK, processorInstance="b")
    REQUESTS.start(world, "--check-capacity-processor-instance=b")
    wait_for_condition(world, own, "Provisioned", True)
    world.let_it_plan()
    assert ([world.api.refresh(request) for request in untouched], world.replicas(group)) == (untouched, 1)


@slow
@pytest.mark.parametrize("missing", ["CRD", "permission"])
def test_requests_are_served_once_what_was_missing_appears(make_world, missing):
    world = make_world()
    world.group("workers")
    REQUESTS.start_without(world, missing)
    batch.pod_template(world, "worker")
    request = ask(world, "run", 2)
    wait_for("an answer", lambda: "Provisioned" in true_conditions(world, request), timeout=120)


@slow
def test_the_read_only_account_can_plan_and_dry_run_every_feature(world):
    for feature in (BUFFERS, QUOTAS):
        feature.install(world)
    group = world.group("workers")
    items = [
        ask(world, "nightly", 2),
        batch.create(world, crds.BUFFER, "standby", podTemplateRef={"name": "worker"}, replicas=5),
        batch.create(world, crds.QUOTA, "ceiling", limits={"resources": {"nodes": 4}}),
    ]
    kubeconfig = world.plane.kubeconfig("reader", {"token": world.plane.token_for("plimsoll-read-only")})
    flags = [f"--kubeconfig={kubeconfig}", *REQUESTS.flags, *BUFFERS.flags, *QUOTAS.flags]
    answer = subprocess.run([BINARY, "plan", *flags], capture_output=True, text=True, check=False)
    assert [name for name in map(name_of, items) if name not in answer.stdout] == [], answer.stdout
    assert "forbidden" not in answer.stderr

    daemon = world.launch("--cloud-provider=clusterapi", "--dry-run", *flags)
    wait_for("a plan", lambda: daemon.metric("plimsoll_dry_run_nodes_to_add", world.group_id(group)) == 4)
    assert [world.api.refresh(item) for item in items] == items
    assert "forbidden" not in daemon.log()
