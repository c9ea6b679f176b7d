"""Whether `explain` names the cause planted in a scripted system, among decoys, and how near its estimates come."""

import asyncio
import random
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import harness
from harness.core.call import Reply, ToolCall
from harness.core.model import Model, Request

LABELS = ("LOW", "MEDIUM", "HIGH")
# What is planted, and the cause that should come first.
PLANTED = {
    "temperature": "sampling",
    "a rejected temperature": "sampling",
    "a temperature ignored in silence": "sampling",
    "fingerprint": "backend",
    "reported model": "backend",
    "one passage": "retrieval",
    "a tool's flag": "tools",
    "a tool's live price": "tools",
    "near-ties": "arithmetic",
    "a hidden coin": "unknown",
    "the tool's arguments": "unknown",
    "nothing": None,
}


class Planted(Model):
    """Every suspect varies on every call. Only the planted one moves the answer, and then `noise` does."""

    def __init__(self, planted: str, seed: int, noise: float = 0) -> None:
        super().__init__("planted", {"name": "planted"})
        self.planted, self.seed, self.noise = planted, seed, noise
        if planted == "a rejected temperature":
            self.ignored = {"temperature": "rejected by the provider, so its default applied"}

    async def answer(self, request: Request, repeat: int) -> Reply:
        case = int(request["messages"][-1]["content"])
        dice = random.Random(f"{self.seed} {case} {repeat}")
        build, version, passage, flag, account, coin = (dice.random() < 0.4 for _ in range(6))
        price = round(dice.uniform(90, 110), 2)
        levers = {"fingerprint": build, "reported model": version, "one passage": passage, "a tool's flag": flag}
        levers |= {"a tool's live price": price > 102, "the tool's arguments": account, "nothing": False}
        is_moved = levers.get(self.planted, coin) and case % 2 == 0  # half the cases are not close calls
        usual, rival = LABELS[case % 3], LABELS[(case + 1) % 3]
        label = dice.choice(LABELS) if dice.random() < self.noise else rival if is_moved else usual
        documents = [*dice.sample("abcdefgh", 2), "memo" if passage else "policy"]
        result = {"request_id": dice.getrandbits(60), "flagged": flag, "price": price, "owner": f"client {account}"}
        arguments = {"account": account and self.planted != "nothing"}
        gap = {"near-ties": 0.03, "a temperature ignored in silence": 0.5}.get(self.planted)
        scores = {usual: -0.6, rival: -0.6 - (gap or 0)}
        token = {"token": label, "logprob": scores.get(label, -9), "top": [list(pair) for pair in scores.items()]}
        await asyncio.sleep(0)
        return Reply(
            response=label,
            reported_model=f"model-{version}",
            system_fingerprint=f"fp-{build}",
            completion_id=str(dice.random()),
            sources=[{"id": name, "text": f"Text of {name}.", "score": dice.random()} for name in documents],
            tool_calls=[ToolCall("look_up", arguments, result)],
            logprobs=[token] if gap else None,
        )


def _run(model: Any, cases: int, repeats: int, folder: str, **options: Any) -> harness.Trace:
    prompts = [{"question": str(case), "expected_decision": LABELS[case % 3]} for case in range(cases)]
    task = {"name": "risk", "labels": LABELS, "prompts": prompts}
    return harness.run(task, model, repeats, output=Path(folder, "t.jsonl"), overwrite=True, progress=False, **options)


def causes_named(planted: str, seed: int, cases: int = 8, repeats: int = 16, noise: float = 0) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        temperature = 0.7 if planted == "temperature" else 0
        trace = _run(Planted(planted, seed, noise), cases, repeats, folder, temperature=temperature)
        return [found.cause for found in harness.explain(trace).causes]


def estimate_errors(seed: int, repeats: int, votes: int, cases: int = 100) -> dict[str, float]:
    """Each estimate less what a voted run, on other draws, then gives."""

    async def system(prompt: str, seed: int, temperature: float) -> str:
        chances = [random.Random(f"{prompt} {label}").random() ** 2 for label in LABELS]
        chances[int(prompt) % 3] += 0.6
        return random.Random(f"{prompt} {seed}").choices(LABELS, chances)[0]

    with tempfile.TemporaryDirectory() as folder:
        plain = _run(system, cases, repeats, folder, temperature=1, seed=10_000 * seed)
        estimate = next(one for one in harness.explain(plain).remedies if one.votes == votes)
        voted = _run(system, cases, 16, folder, temperature=1, seed=10_000 * seed + 5000, votes=votes)
        (real,), summary = harness.drift(voted).to_dict()["models"], voted.summary
    return {
        "agreement": (estimate.agreement or 0) - real["decision_agreement"],
        "accuracy": (estimate.accuracy or 0) - real["accuracy"],
        "referred": estimate.referred - summary["referred"] / summary["calls"],
        "calls": estimate.calls - summary["votes"] / summary["calls"],
    }


def measure(data: Path, trials: int = 50) -> dict[str, str]:
    figures = {}
    for cases, repeats, noise in ((8, 16, 0.0), (8, 16, 0.1), (4, 8, 0.0)):
        for planted, cause in PLANTED.items():
            if noise and cause in (None, "arithmetic"):  # noise that picks an unlikely token is sampling
                continue
            named = [causes_named(planted, 1000 + seed, cases, repeats, noise) for seed in range(trials)]
            firsts = Counter(next(iter(causes), "no drift") for causes in named)
            false = sum(bool(set(causes) - {cause, "unknown"}) for causes in named)
            figures[f"{cases} cases by {repeats}, {noise:.0%} noise, {planted}"] = (
                f"{dict(firsts)}; a false cause in {false}"
            )
    for repeats in (3, 7, 16):
        errors = [estimate_errors(seed, repeats, 5) for seed in range(trials // 2)]
        means = (f"{name} {fmean(one[name] for one in errors):+.3f}" for name in errors[0])
        figures[f"vote of 5 from {repeats} repeats, mean error"] = ", ".join(means)
    return figures
