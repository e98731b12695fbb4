import logging
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from neurosim.cli.main import main
from neurosim.model.activations import ACTIVATIONS
from neurosim.model.registry import SYNAPSE_TYPES
from neurosim.model.rules import RULES

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=10_000)
settings.load_profile("seeded")
logging.getLogger("neurosim.engines").setLevel(logging.WARNING)  # any test may be first to compile


@pytest.fixture(scope="module", params=["events", pytest.param("compiled", marks=pytest.mark.slow)])
def engine(request):
    """Run a test once on each engine. Hypothesis would reject the default function scope."""
    if request.param == "compiled":
        pytest.importorskip("numba")
    return request.param


@pytest.fixture
def registries():
    """Unregister the rules, activations and synapse classes that a test registers."""
    with mock.patch.dict(RULES), mock.patch.dict(ACTIVATIONS), mock.patch.dict(SYNAPSE_TYPES):
        yield


@pytest.fixture
def public_data():
    """Return the directory of third-party data files, which is outside the repository."""
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public data in ../shared/data is absent")
    return directory


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Return a function that runs a command in an empty directory. Exceptions propagate."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, **options):
        return CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )

    return run_command


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, pytestconfig):
    """Keep the commands' records of written files out of the user's cache directory.

    A site's downloads and kernels take minutes, so they persist until `pytest --cache-clear`.
    """
    directory = tmp_path_factory.mktemp("cache")
    with suppress(AttributeError, OSError):  # pytest has no cache, or Windows allows no link
        (directory / "neurosim-site").symlink_to(pytestconfig.cache.mkdir("neurosim-site"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEUROSIM_CACHE_DIR", str(directory))
        yield
