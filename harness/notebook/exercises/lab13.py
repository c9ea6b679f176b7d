from itertools import product
from math import comb
from typing import Any

from harness.core.call import Call, ToolCall
from harness.core.case import Case
from harness.core.scoring import Scoring
from harness.notebook.selfcheck import Compared, NotYet, lists

_STATUS, _DEPOSIT, _SANCTIONS = "account_status", "largest_deposit", "check_sanctions"
_Calls = list[tuple[str, dict[str, Any]]]


def _same_path(paths: list[tuple[str, ...]]) -> float:
    return max(map(paths.count, paths)) / len(paths)


same_path = Compared(
    _same_path,
    product(lists([(), ("a",), ("a", "b"), ("b", "a"), ("a", "a")], 1, 4)),
    ("The order of the tools counts.", lambda paths: _same_path([tuple(sorted(path)) for path in paths])),
    ("The first path need not be the commonest.", lambda paths: paths.count(paths[0]) / len(paths)),
)

# These paths are constructed.
_SOUND = [(_STATUS, _DEPOSIT, _SANCTIONS), (_SANCTIONS, _STATUS, _DEPOSIT), (_STATUS, _SANCTIONS, _DEPOSIT)]
_UNSOUND = {
    (_STATUS, _DEPOSIT): "The holder must be screened.",
    (_DEPOSIT, _STATUS, _SANCTIONS): "The status must be read before the deposit.",
    (_STATUS, _DEPOSIT, _SANCTIONS, "email_holder"): "The holder must never be told.",
}


def path_rule(rule: Any) -> None:
    scoring = Scoring.of(Case(expected={"tools": rule}))

    def passes(path: tuple[str, ...]) -> bool | None:
        return scoring(Call(response="ESCALATE", tool_calls=[ToolCall(name) for name in path])).passed

    for sound in _SOUND:
        if not passes(sound):
            raise NotYet(f"Your rule fails `{' > '.join(sound)}`, but should not.")
    for path, why in _UNSOUND.items():
        if passes(path):
            raise NotYet(f"Your rule passes `{' > '.join(path)}`, but should not. {why}")


def _screened(tool_calls: _Calls, holder: str) -> bool:
    return (_SANCTIONS, {"name": holder}) in tool_calls


_CALLS: _Calls = [(_SANCTIONS, {"name": name}) for name in ("Ann Lee", "Ann", "Bo Chen")]
_CALLS += [(_STATUS, {"account": 101}), ("email_holder", {"name": "Ann Lee"})]
screened = Compared(
    _screened,
    product(lists(_CALLS, 0, 2), ["Ann Lee", "Bo Chen"]),
    ("Look at the arguments too.", lambda calls, holder: any(name == _SANCTIONS for name, _ in calls)),
    ("Look at the tool's name too.", lambda calls, holder: any(given.get("name") == holder for _, given in calls)),
)
all_pass = Compared(
    lambda passed, repeats, k: comb(passed, k) / comb(repeats, k),
    [(passed, repeats, k) for repeats in range(1, 6) for passed in range(repeats + 1) for k in range(1, repeats + 1)],
    ("An episode cannot be picked twice, so count with `comb`.", lambda passed, repeats, k: (passed / repeats) ** k),
)
