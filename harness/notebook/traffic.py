"""A log for lab 15. Its answers come from real models, and its dates and traffic are constructed."""

import random
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from harness.core.call import Call
from harness.core.run import run
from harness.core.trace import Trace
from harness.notebook.picker import model
from harness.notebook.sources import LIVE, MIXED, REPLAYED
from harness.tables import write_table

FIRST_DAY, NEW_QUESTIONS, NEW_MODEL = date(2025, 1, 6), date(2025, 2, 10), date(2025, 3, 17)
_DAYS = 15 * 7
_SWAPPED_SHARE = 0.5
_LABEL = "real answers; dates and traffic constructed"


class VendorLog(NamedTuple):
    path: Path
    source: str  # whether the answers are replayed or live, without giving the models away
    models: dict[str, Trace]


def vendor_log(folder: Path, seed: int = 0) -> VendorLog:
    """Fifteen weeks of `credit_risk` under one alias. First the applicants change, and later the model."""
    once = {"repeats": 1, "concurrency": 1, "judge": False}
    usual = run("credit_risk", model("1.7b"), output=folder / "usual.jsonl", **once)
    swapped_in = run("credit_risk", model("135m", swap=False), output=folder / "swapped_in.jsonl", **once)
    usual_calls, swapped_calls = ({call.case_id: call for call in trace.calls()} for trace in (usual, swapped_in))
    risky = [case for case, call in usual_calls.items() if call.expected_decision == "HIGH"]
    dice, rows = random.Random(seed), []
    for day in (FIRST_DAY + timedelta(days) for days in range(_DAYS)):
        cases = [*usual_calls, *risky, *risky] if day >= NEW_QUESTIONS else list(usual_calls)
        volume = dice.randint(25, 40) if day.weekday() < 5 else dice.randint(3, 9)
        for minute in sorted(dice.sample(range(8 * 60, 18 * 60), volume)):
            is_swapped = day >= NEW_MODEL and dice.random() < _SWAPPED_SHARE
            call = (swapped_calls if is_swapped else usual_calls)[dice.choice(cases)]
            rows.append(_row(call, datetime.combine(day, time(*divmod(minute, 60)))))
    path = folder / "constructed_log.jsonl"
    write_table(path, rows)
    kinds = {REPLAYED if call.recorded else LIVE for call in (*usual_calls.values(), *swapped_calls.values())}
    kind = kinds.pop() if len(kinds) == 1 else f"{MIXED}: {LIVE} and {REPLAYED}"
    return VendorLog(path, f"{kind} {_LABEL}", {"usual": usual, "swapped in": swapped_in})


def _row(call: Call, when: datetime) -> dict[str, object]:
    return {
        "logged_at": when.isoformat(" "),
        "model": "risk-rater-latest",
        "sent": call.request["messages"],
        "reply": call.response,
        "policy_rating": call.expected_decision,
        "error": call.error,
        "note": _LABEL,
    }
