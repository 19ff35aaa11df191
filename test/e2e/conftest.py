import pytest

from harness.control_plane import ControlPlane
from harness.world import World
from standin import crds


def start_plane(**options):
    plane = ControlPlane(**options)
    try:
        crds.install(plane.api, crds.Dialect())
        plane.install_shipped_role()
        yield plane
    finally:
        plane.close()


@pytest.fixture(scope="session")
def plane():
    yield from start_plane()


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
