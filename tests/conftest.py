import gc
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

import kodine
from kodine.config.services import SERVICES
from kodine.workspace.storage import cache_home
from support import small_programs
from support.services import APIS
from support.stage import stage_on
from support.systems import IS_WINDOWS
from support.text_files import use_utf8_and_plain_newlines

# Tests start many processes, and each would otherwise compile every module again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
if IS_WINDOWS:
    use_utf8_and_plain_newlines()

HOME_VARIABLES = {
    "HOME": "",
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
}
LIBRARY_HOMES = (
    "CONDA_PREFIX",
    "JAVA_HOME",
    "GRADLE_USER_HOME",
    "GOROOT",
    "GOMODCACHE",
    "CARGO_HOME",
)
PROVIDER_VARIABLES = (
    *("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "AWS_", "AZURE_", "CLOUD_ML_", "CLOUDSDK_"),
    *("GCP_", "GCLOUD_", "VERTEX_"),
    *(name for service in SERVICES for name in (*service.key_variables, service.url_variable)),
)
# With these, no cloud SDK tries a metadata address or runs a cloud's command.
NO_CLOUD_DISCOVERY = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}
os.environ.update(NO_CLOUD_DISCOVERY)  # google-auth reads its switch on import.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks as `thorough` all but an evenly spaced sample of each test in sampled.txt."""
    if config.getoption("api"):
        items[:] = [item for item in items if "stage" in item.fixturenames]
    variants = defaultdict(list)
    for item in items:
        variants[item.nodeid.removeprefix("tests/").partition("[")[0]].append(item)
    for line in Path(__file__).with_name("sampled.txt").read_text().splitlines():
        if not line.startswith("#"):
            count, name = line.split()
            last, gaps = len(variants[name]) - 1, max(int(count) - 1, 1)
            sample = {number * last // gaps for number in range(int(count))}
            for place, item in enumerate(variants[name]):
                if place not in sample:
                    item.add_marker(pytest.mark.thorough)


def pytest_addoption(parser):
    about = "runs only the tests that use `stage`, and on this API; see docs/testing-models.md"
    parser.addoption("--api", choices=APIS, help=about)


def pytest_collection_finish():
    """Spares the garbage collector the modules and tests that last for the whole run."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def library_summaries(tmp_path_factory):
    """One cache for all tests, as for all of a user's projects. Its entries go by content."""
    return tmp_path_factory.mktemp("libraries")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request, library_summaries):
    """Keeps every test away from the user's own files, keys and model servers."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        provider = name.startswith(PROVIDER_VARIABLES) and name not in NO_CLOUD_DISCOVERY
        if provider or name.startswith(("XDG_", "CLAUDE")) or name == "VIRTUAL_ENV":
            monkeypatch.delenv(name)
    for name, place in HOME_VARIABLES.items():
        monkeypatch.setenv(name, str(folder / place))
    monkeypatch.setenv("KODINE_NO_LOGIN_PATH", "1")
    for name in ("OLLAMA_HOST", *(s.url_variable for s in SERVICES if s.kind == "local")):
        monkeypatch.setenv(name, "")
    # The index would otherwise read the libraries of whatever toolchains this machine has.
    runs_toolchains = request.path.parent.name not in ("index", "insight", "refactor")
    for name in ("CONDA_PREFIX",) if runs_toolchains else LIBRARY_HOMES:
        monkeypatch.setenv(name, str(folder))
    if runs_toolchains:
        yield folder
        return
    own = cache_home() / "libraries"
    own.parent.mkdir(mode=0o700, parents=True)
    # The shared folder is lent, since Windows may allow no link. Losing it only costs time.
    with suppress(OSError):
        library_summaries.rename(own)
    yield folder
    with suppress(OSError):
        own.rename(library_summaries)


@pytest.fixture
def root(tmp_path):
    """An empty project."""
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts the programs of `support.small_programs` on the PATH."""
    small_programs.install(tmp_path / "programs", monkeypatch)


@pytest.fixture
async def project(root):
    """The project, under the rules of the agent that never asks by default."""
    async with kodine.open_project(root, agent="build") as opened:
        yield opened


@pytest.fixture
def stage(home, request):
    """A scripted model, set as the user's default."""
    with stage_on(request.config.getoption("api") or "chat") as model:
        model.configure()
        yield model
