"""Run a command beside a private Ollama that serves the embedded 135M weights as `smollm2-135m`.

python -m tools.ollama COMMAND ...
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.models.weights import fetch

MODEL = "smollm2-135m"


@contextmanager
def serving(context: int = 2048) -> Iterator[str]:
    """Yield the address of an Ollama on loopback, with a home folder of its own."""
    weights, _ = fetch("135m")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": home, "OLLAMA_MODELS": home, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        environment = os.environ | settings | {"OLLAMA_CONTEXT_LENGTH": str(context)}
        server = subprocess.Popen(
            ["ollama", "serve"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        try:
            wait_for(port)
            Path(home, "Modelfile").write_bytes(os.fsencode(f'FROM "{weights}"\n'))
            subprocess.run(["ollama", "create", MODEL], cwd=home, env=environment, check=True, capture_output=True)
            yield settings["OLLAMA_HOST"]
        finally:
            server.terminate()
            server.wait()


def wait_for(port: int) -> None:
    for _ in range(600):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(f"Nothing listened on port {port} within a minute.")


if __name__ == "__main__":
    with serving() as address:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"OLLAMA_HOST": address}).returncode)
