import os

import pytest

from harness import controllers
from harness.control_plane import ControlPlane
from harness.world import World
from standin import crds

# Set by hack/test --controllers, which runs these files only.
REAL_CONTROLLERS = bool(os.environ.get("PLIMSOLL_E2E_REAL_CONTROLLERS"))
CLUSTER_API_TOPICS = "choice cost drains failure growth questions scale_down scale_up victims"


def pytest_collection_modifyitems(config, items):
    if not REAL_CONTROLLERS:
        return
    others = [item for item in items if item.path.stem.removeprefix("test_") not in CLUSTER_API_TOPICS.split()]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]
    for item in items:
        if mark := item.get_closest_marker("played"):
            item.add_marker(pytest.mark.skip(reason=mark.args[0]))


def start_plane(*, real_controllers=False, **options):
    plane = ControlPlane(**options)
    try:
        if real_controllers:
            controllers.start(plane)
        else:
            crds.install(plane.api, crds.Dialect())
        plane.install_shipped_role()
        yield plane
    finally:
        plane.close()


@pytest.fixture(scope="session")
def plane():
    yield from start_plane(real_controllers=REAL_CONTROLLERS)


@pytest.fixture(scope="session")
def second_plane():
    """An API server with no scheduler: a management cluster, or one that a test may restart."""
    yield from start_plane(scheduling=False)


@pytest.fixture
def make_world(plane):
    worlds = []

    def make(workload=plane, **options):
        worlds.append(World(workload, **options))
        return worlds[-1]

    yield make
    for world in worlds:
        for daemon in world.daemons:
            print(daemon.log())  # Shown if the test failed.
        world.close()


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.fixture
def read_only(plane):
    return f"--kubeconfig={plane.kubeconfig('read-only', {'token': plane.token_for('plimsoll-read-only')})}"


@pytest.fixture
def admin(plane):
    return f"--kubeconfig={plane.admin_kubeconfig}"
