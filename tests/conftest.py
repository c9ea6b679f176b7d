import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from scripted import ScriptedServer, error

from harness.models.providers import PROVIDERS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def need(found, what):
    """Skip when an outside thing is absent, unless the run promised to provide everything."""
    if found:
        return found
    if os.environ.get("DRIFTLAB_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def eval_data():
    return Path(need(os.environ.get("DRIFTLAB_EVAL_DATA"), "the evaluation data in DRIFTLAB_EVAL_DATA"))


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium on PATH")


@pytest.fixture(scope="session")
def libreoffice(tmp_path_factory):
    """Opens a sheet in LibreOffice Calc, and saves it in a folder as "xlsx" or "csv"."""
    program = need(shutil.which("soffice"), "LibreOffice's soffice on PATH")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('libreoffice').as_uri()}"

    def save_as(sheet, kind, folder):
        command = [program, profile, "--headless", "--convert-to", kind, "--outdir", folder, sheet]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        return Path(folder, Path(sheet).with_suffix(f".{kind}").name)

    return save_as


@pytest.fixture(scope="session")
def slow_installs():
    need(os.environ.get("DRIFTLAB_TEST_INSTALLS"), "DRIFTLAB_TEST_INSTALLS=1, as it downloads every package again")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DRIFTLAB_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("DRIFTLAB_MODEL", raising=False)
    monkeypatch.delenv("DRIFTLAB_JUDGE", raising=False)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture(autouse=True)
def own_working_folder(tmp_path_factory, monkeypatch):
    """A live run with no output writes to ./traces."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))


@pytest.fixture
def serve(monkeypatch):
    """Start scripted servers on loopback. Retries against them do not wait long."""
    monkeypatch.setattr("harness.core.sender.FIRST_BACKOFF", 0.005)
    with ExitStack() as stack:
        yield lambda script=None: stack.enter_context(ScriptedServer(script))


@pytest.fixture
def every_key_is_set(monkeypatch, serve):
    """Every address is a loopback server's, so that no test can reach a real provider."""
    stand_in = serve(lambda received: error(404, "this test gave the provider no server"))
    for name, provider in PROVIDERS.items():
        monkeypatch.setenv(provider.url_variable, stand_in.root)
        for variable in provider.key_variables:
            monkeypatch.setenv(variable, f"secret-of-{name}")
    monkeypatch.delenv("AZURE_OPENAI_AD_TOKEN")
    monkeypatch.setenv("WATSONX_IAM_URL", stand_in.root)
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, "secret-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-of-openai\nauthorization: Bearer secret-of-openai")
