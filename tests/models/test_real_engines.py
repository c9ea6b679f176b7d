"""The 135M model for real, embedded and on Ollama. No test depends on how its answers split."""

import os
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import httpx2
import psutil
import pytest
from conftest import need

import harness
from harness import InputError
from harness.hashing import file_sha256
from harness.models import weights
from tools import ollama

LONG = {"prompts": ["word number one. " * 2500], "max_tokens": 4, "opening_only": True}
SHORT = {"prompts": ["Describe a bank."], "max_tokens": 12, "opening_only": True}
not_from_a_bundle = pytest.mark.skipif(harness.resource("offline").exists(), reason="a bundle downloads nothing")


@pytest.fixture(scope="module")
def weights_file():
    need(find_spec("xllamacpp"), "the embedded engine")
    try:
        return weights.fetch("135m")[0]
    except InputError as error:
        need(None, f"the 135M model: {error}")


def test_the_summary_task_runs_on_the_embedded_model(weights_file):
    before = psutil.Process().children()
    trace = harness.run("summary", "local:135m", 2, only=["exporter_hedge"], concurrency=1, prompt_cache=False)
    first, second = trace.records
    assert first["compliance_metrics"]["schema_valid"] and "Harbour" in first["response"]
    assert first["response"] == second["response"]
    assert len(first["model_identity"]["weights_sha256"]) == 64
    assert first["engine"] == {"flash_attention": True, "prompt_cache": False}
    assert str(weights_file.parent) not in trace.path.read_text(encoding="utf-8")
    assert psutil.Process().children() == before


def test_a_gguf_file_samples_by_seed_and_gives_logprobs(weights_file):
    model, task = f"local:{weights_file}", SHORT | {"top_logprobs": 2}
    options = {"temperature": 1.5, "concurrency": 1, "prompt_cache": False}
    assert len(set(harness.run(task, model, 4, **options).answers())) > 1
    fixed = harness.run(task, model, 3, fixed_seed=True, **options)
    assert len(set(fixed.answers())) == 1 and len(fixed.records[0]["logprobs"][0]["top"]) == 2


def test_the_embedded_model_refuses_a_prompt_beyond_its_context(weights_file):
    assert harness.run(LONG, "local:135m", 1).records[0]["status"] == "prompt_too_long"


@pytest.mark.skipif(sys.platform != "linux", reason="only there can file names be in the locale's encoding")
def test_a_model_loads_from_a_folder_whose_name_is_not_utf8(weights_file):
    folder = Path(os.fsdecode(b"mod\xe8les"))
    folder.mkdir()
    (folder / "small.gguf").symlink_to(weights_file)
    assert harness.run(SHORT, f"local:{folder}/small.gguf", 1).answers()


def test_a_damaged_model_file_is_named(weights_file):
    Path("broken.gguf").write_bytes(b"GGUF and no more")
    with pytest.raises(InputError, match="could not load broken.gguf(?!.*Traceback|.*RuntimeError)"):
        harness.run(SHORT, "local:broken.gguf", 1)


def test_the_engine_needs_its_key_listens_on_loopback_and_dies_with_its_parent(weights_file):
    script = (
        "import asyncio, sys; from harness.models.choose import choose_model; m = choose_model('local:135m');"
        "print(asyncio.run(m.start_engine()), flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        address = parent.stdout.readline().decode().strip()
        engines = psutil.Process(parent.pid).children(recursive=True)
        listening = {link.laddr.ip for it in engines for link in it.net_connections() if link.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        assert httpx2.post(f"{address}/v1/chat/completions", json={}, trust_env=False).status_code == 401
        parent.kill()
    _, alive = psutil.wait_procs(engines, timeout=5)
    assert all(engine.status() == psutil.STATUS_ZOMBIE for engine in alive)


@not_from_a_bundle
def test_the_converted_file_is_the_one_that_was_recorded(weights_file, tmp_path):
    checkpoint = weights.BUILT_IN["135m"]
    weights._download_and_convert(checkpoint, tmp_path / "again.gguf")
    recorded = harness.run("summary", "recorded:135m", 1, sample=1).records[0]["model_identity"]
    assert file_sha256(tmp_path / "again.gguf") == recorded["weights_sha256"]


@not_from_a_bundle
def test_a_failed_download_says_why_and_goes_on_with_recordings(weights_file, serve, monkeypatch, tmp_path):
    hub = serve(lambda received: (403, {"error": "blocked"}, {}))
    for name, value in {"DRIFTLAB_CACHE": tmp_path, "HF_HOME": tmp_path, "HF_ENDPOINT": hub.root}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    shown = subprocess.run(
        [sys.executable, "-m", "harness.onboarding.welcome"], capture_output=True, text=True, check=True
    ).stdout
    assert "Could not download" in shown and "REPLAYED" in shown and "identity" in shown


@pytest.fixture(scope="module")
def ollama_address(weights_file):
    need(shutil.which("ollama"), "ollama on PATH")
    with ollama.serving(context=1024) as address:
        yield address


@pytest.fixture
def on_ollama(ollama_address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_address)
    return f"ollama:{ollama.MODEL}"


def test_the_summary_task_runs_on_ollama(on_ollama):
    trace = harness.run("summary", on_ollama, 2, only=["exporter_hedge"])
    assert [call["compliance_metrics"]["schema_valid"] for call in trace] == [True, True]
    assert len(trace.records[0]["model_identity"]["digest"]) == 64


def test_ollama_does_not_cut_a_prompt_unnoticed(on_ollama):
    # Digits are a token each, so this overflows with far fewer words than the context has tokens.
    task = SHORT | {"prompts": ["1234567890 " * 100, "information " * 100], "max_tokens": 1}
    assert [call["status"] == "prompt_too_long" for call in harness.run(task, on_ollama, 1)] == [True, False]


def test_a_missing_ollama_or_model_gets_the_fix(on_ollama, monkeypatch):
    with pytest.raises(InputError, match="Did you mean 'smollm2-135m:latest'"):
        harness.run(SHORT, "ollama:smollm2-135m:lates")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match="not answering"):
            harness.run(SHORT, on_ollama)


def test_doctor_tries_the_model(weights_file):
    result = harness.doctor()
    assert result.passed and "local:135m answered" in str(result)
