"""A loopback proxy in front of the embedded engine. It always reports the same model name."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.detection.changes import Change
from harness.models.local import LocalModel
from harness.models.weights import BUILT_IN, fetch
from harness.paths import replacing

MODEL = "vendor-model"


class Vendor(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.engines: dict[str, LocalModel] = {}
        self.client = httpx2.Client(timeout=600, trust_env=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self.client.close()
        for engine in self.engines.values():
            engine.cleanup.close()

    def apply(self, change: Change) -> None:
        self.change = change
        if change.weights not in self.engines:
            self.engines[change.weights] = start_engine(change.weights, self.folder)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        change, engine = self.change, self.engines[self.change.weights]
        if change.instruction:
            request["messages"][0]["content"] += f" {change.instruction}"
        if change.temperature is not None:
            request["temperature"] = change.temperature
        if change.bare:
            request = {name: value for name, value in request.items() if "logprobs" not in name}
        headers = {"Authorization": f"Bearer {engine.key}"}
        response = self.client.post(f"{engine.url}/v1/chat/completions", json=engine.body(request), headers=headers)
        completion = response.raise_for_status().json()
        if change.rule:
            message = completion["choices"][0]["message"]
            message["content"] = change.rule(request["messages"][-1]["content"], message["content"])
        return {"model": MODEL, "choices": completion["choices"], "usage": None if change.bare else completion["usage"]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Vendor

    def do_POST(self) -> None:
        reply = json.dumps(self.server.answer(json.loads(self.rfile.read(int(self.headers["content-length"])))))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_: Any) -> None:
        pass


def start_engine(weights: str, folder: Path) -> LocalModel:
    which = weights if weights in BUILT_IN else str(requantised(weights, folder))
    engine = LocalModel(weights, which, {"flash_attention": True, "prompt_cache": True})
    engine.url = asyncio.run(engine.start_engine())
    return engine


def requantised(kind: str, folder: Path) -> Path:
    """The 135M with each of its 8-bit matrices rounded again, to fewer bits."""
    import gguf

    if (target := folder / f"135m-{kind}.gguf").exists():
        return target
    reader, wanted = gguf.GGUFReader(fetch("135m")[0]), gguf.GGMLQuantizationType[kind]
    with replacing(target) as scratch:
        writer = gguf.GGUFWriter(scratch, "llama")
        for name, field in reader.fields.items():
            if not name.startswith("GGUF.") and name != "general.architecture":
                writer.add_key_value(name, field.contents(), *field.types)
        for tensor in reader.tensors:
            if tensor.tensor_type == gguf.GGMLQuantizationType.Q8_0:
                values = gguf.dequantize(tensor.data, tensor.tensor_type)
                writer.add_tensor(tensor.name, gguf.quantize(values, wanted), raw_dtype=wanted)
            else:
                writer.add_tensor(tensor.name, tensor.data)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    return target
