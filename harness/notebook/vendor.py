"""A stand-in vendor for lab 12. It changes requests without saying so, and passes them to a real or recorded model."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness.core.call import Call, Reply
from harness.core.model import CallError, Model, Request
from harness.core.run import run
from harness.hashing import digest

_PASSED_ON: tuple[str, ...] = ("seed", "max_tokens", "top_p", "top_logprobs")


class Vendor(Model):
    def __init__(self, model: str | Model, hidden_prompt: str = "", temperature: float | None = None) -> None:
        name = model if isinstance(model, str) else model.name
        super().__init__(f"vendor of {name}", {})
        self.behind, self.hidden_prompt, self.temperature = model, hidden_prompt, temperature
        self.recorded = name.startswith("recorded:")
        self.answers: dict[str, Call] = {}

    def expect(self, calls: Iterable[tuple[str, Request, int]]) -> None:
        """All at once, since the embedded engine starts anew for each run."""
        cases = [self._changed(request) for _, request, _ in calls]
        with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
            task, output = {"name": "vendor", "prompts": cases}, Path(scratch, "vendor.jsonl")
            trace = run(task, self.behind, 1, concurrency=1, output=output, judge=False)
            self.answers = {call.case_id: call for call in trace.calls()}
        real = next(iter(self.answers.values())).model_identity["name"]
        self.identity = {"name": f"{real}, behind a stand-in vendor"}

    def _changed(self, request: Request) -> dict[str, object]:
        messages = request["messages"]
        system = messages[0]["content"] if messages[0]["role"] == "system" else ""
        settings = {name: request[name] for name in _PASSED_ON if name in request}
        settings["system_prompt"] = f"{system} {self.hidden_prompt}".strip()
        settings["temperature"] = request["temperature"] if self.temperature is None else self.temperature
        if "response_format" in request:
            settings["output_schema"] = request["response_format"]["json_schema"]["schema"]
        turns = [message for message in messages if message["role"] != "system"]
        # The client decides whether an answer that was cut short is of use.
        return {"id": digest(request), "messages": turns, "settings": settings | {"opening_only": True}}

    async def answer(self, request: Request, repeat: int) -> Reply:
        call = self.answers[digest(request)]
        if not call.finish_reason and call.status != "ok":
            raise CallError("error", str(call.error))
        return Reply(**call.reply_fields())
