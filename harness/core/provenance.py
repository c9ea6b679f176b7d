"""Where a trace's answers came from, and what they cost."""

from collections import Counter, defaultdict
from typing import Any


class Provenance:
    """Totals that grow with each record given to `add`."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.errors: dict[str, str] = {}  # the first message of each kind of failure
        self.identities: dict[str, dict[str, Any]] = {}
        self.recorded: dict[str, str] = {}  # model -> the model that was recorded
        self.served: dict[str, dict[str, None]] = defaultdict(dict)  # model -> what its server called itself
        self.seeds: dict[str, set[int]] = defaultdict(set)
        self.ignored: dict[str, str] = {}
        self.totals: Counter[str] = Counter()
        self.began, self.ended = float("inf"), 0.0

    def add(self, record: dict[str, Any]) -> None:
        model = record["model"]
        self.statuses[record["status"]] += 1
        self.errors.setdefault(record["status"], record["error"])
        self.identities[model] = record["model_identity"]
        if record["recorded"]:
            self.recorded[model] = str(record["model_identity"]["name"])
        if record["reported_model"] or record["system_fingerprint"]:
            self.served[model][f"{record['reported_model'] or '-'}, build {record['system_fingerprint'] or '-'}"] = None
        self.seeds[model].add(record["seed"])
        for setting, why in record["ignored"].items():
            self.ignored[f"{setting} on {model}"] = why
        for name in ("prompt_tokens", "completion_tokens", "cost"):
            if record[name] is not None:
                self.totals[name] += record[name]
        self.totals["retries"] += len(record["attempts"])
        self.began = min(self.began, record["started_at"])
        self.ended = max(self.ended, record["started_at"] + record["latency_s"])

    def to_dict(self) -> dict[str, Any]:
        failures = {kind: n for kind, n in self.statuses.items() if kind != "ok"}
        return {
            "calls": self.statuses.total(),
            "answers": self.statuses["ok"],
            "failures": {kind: {"calls": n, "example": self.errors[kind]} for kind, n in failures.items()},
            "models": {name: {"recorded": name in self.recorded} | it for name, it in self.identities.items()},
            "ignored": self.ignored,
            "seconds": round(max(0, self.ended - self.began), 3),
        } | {name: self.totals.get(name) for name in ("retries", "prompt_tokens", "completion_tokens", "cost")}
