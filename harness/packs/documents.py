"""Baselines and packs as results. All that they show is recomputed from their calls."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.checks import NOT_ASSESSED, PASSED, WARNING, Check, Result
from harness.core.evidence import Evidence
from harness.display import Block, Table, counted
from harness.packs.calls import Call, is_lost, tokens
from harness.packs.items import Item
from harness.packs.lanes import VERDICTS, Judgement, Verdict, judge
from harness.packs.limits import blind_spots, drowned_out, known_faults
from harness.packs.measures import LANES
from harness.packs.noise import Noise
from harness.packs.policy import Policy
from harness.packs.signing import Content


@dataclass(frozen=True, repr=False)
class Document(Evidence):
    """On its own, a file that did not verify: none of its claims is shown."""

    title = "Evidence pack"

    path: Path
    content: Content
    checked: Result

    @property
    def verification(self) -> Result:
        return self.checked

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(str(call["model"]) for call in self.calls)) if self.checked.passed else []

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def result(self) -> Result:
        return self.verification

    @property
    def id(self) -> str:
        return self.content["signature"]["id"]

    @property
    def calls(self) -> list[Call]:
        return self.content["calls"]

    @property
    def recorded(self) -> bool:
        return self.verification.passed and any(call["recorded"] for call in self.calls)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.content["kind"], "file": str(self.path), "verified": self.verification.passed}

    def blocks(self) -> list[Block]:
        return [f"NOT VERIFIED: nothing in this {self.content['kind']} can be relied on.", *self.verification.blocks()]

    def _facts(self, calls: list[Call], *more: tuple[str, str]) -> Table:
        source = "REPLAYED from a recording of" if any(call["recorded"] for call in calls) else "LIVE answers of"
        used, lost = tokens(calls), sum(map(is_lost, calls))
        ignored = {name: why for call in calls for name, why in call["ignored"].items()}
        rows = [
            ("system", f"{source} {', '.join(dict.fromkeys(str(call['model']) for call in calls))}"),
            (
                "calls",
                f"{len(calls):,}" + f", of which {lost} lost" * bool(lost) + f"; {used or 0:,} tokens" * bool(used),
            ),
            *([("no effect", "; ".join(f"{name}: {why}" for name, why in ignored.items()))] if ignored else []),
            ("made", self.content["created"]),
            ("id", self.id[:16]),
            *more,
            *((check.name, "\n".join((check.reason, *check.evidence))) for check in self.verification.checks),
        ]
        return Table((self.content["kind"], self.path.name), rows)


@dataclass(frozen=True, repr=False)
class Baseline(Document):
    """A signed record of how a system answers a suite, with its known `faults` and its `blind_spots`."""

    title = "Baseline"

    @cached_property
    def policy(self) -> Policy:
        return Policy.of(self.content["policy"])

    @cached_property
    def noise(self) -> Noise:
        return Noise([Item(**item) for item in self.content["items"]], self.calls, self.policy)

    @cached_property
    def faults(self) -> list[dict[str, str]]:
        return [{"lane": lane, "fault": fault} for lane, fault in known_faults(self.noise)]

    @cached_property
    def blind_spots(self) -> list[str]:
        return list(blind_spots(self.noise, self.content["screening"]))

    @property
    def caveat(self) -> str:
        lanes = ", ".join(drowned_out(self.noise))
        return f" The system is too noisy for a PASS in {lanes}. If you can, lower its temperature." if lanes else ""

    @property
    def result(self) -> Result:
        reason = f"The baseline has {counted(len(self.faults), 'known fault')}. They raise no alert."
        faults = Check("known faults", WARNING if self.faults else PASSED, reason)
        return Result((*self.verification.checks, faults))

    def to_dict(self) -> dict[str, Any]:
        calls = self.calls + self.content["screening"]
        summary = {"id": self.id, "suite": self.content["suite"], "calls": len(calls), "tokens": tokens(calls)}
        return super().to_dict() | summary | {"policy": vars(self.policy)} | self.limits()

    def limits(self) -> dict[str, Any]:
        return {"known_faults": self.faults, "blind_spots": self.blind_spots}

    def limit_blocks(self) -> list[Block]:
        faults = Table(("lane", "fault in the baseline (raises no alert)"), [tuple(f.values()) for f in self.faults])
        return [
            faults if self.faults else "The baseline has no known faults.",
            Table(("what a pack cannot see",), [(spot,) for spot in self.blind_spots]),
        ]

    def blocks(self) -> list[Block]:
        policy = ", ".join(f"{name} {value}" for name, value in vars(self.policy).items())
        faults = counted(len(self.faults), "known fault")
        return [
            f"Baseline of the suite {self.content['suite']}, with {faults}.{self.caveat}",
            self._facts(self.calls + self.content["screening"], ("policy", policy)),
            *self.limit_blocks(),
        ]


@dataclass(frozen=True, repr=False)
class Pack(Document):
    """A signed comparison with a baseline: a `verdict` of PASS, WATCH or ALERT, and one for each of its `lanes`."""

    baseline: Baseline

    @cached_property
    def judgement(self) -> Judgement:
        return judge(self.baseline.noise, self.calls)

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def lanes(self) -> dict[str, Verdict]:
        return {lane.name: VERDICTS[lane.status] for lane in self.judgement.lanes}

    @property
    def complete(self) -> bool:
        """False when calls were lost, or a lane could not be run."""
        return not any(map(is_lost, self.calls)) and NOT_ASSESSED not in {lane.status for lane in self.judgement.lanes}

    @property
    def findings(self) -> Result:
        """A check for each lane: ALERT fails, and WATCH warns unless the lane could not be run."""
        return Result(self.judgement.lanes, tuple(lane for lane in LANES if lane not in self.lanes))

    @property
    def result(self) -> Result:
        return replace(self.findings, checks=self.judgement.lanes + self.verification.checks)

    def claims(self) -> dict[str, Any]:
        """What the file states, and `verify` recomputes."""
        return {"verdict": self.verdict, "lanes": self.lanes, "complete": self.complete}

    def explanation(self) -> dict[str, Any]:
        return {"findings": [lane.to_dict() for lane in self.judgement.lanes]} | self.baseline.limits()

    def to_dict(self) -> dict[str, Any]:
        usage = {"calls": len(self.calls), "tokens": tokens(self.calls), "id": self.id}
        links = {name: self.content[name] for name in ("created", "number", "baseline_id", "predecessor")}
        return self.claims() | usage | links | super().to_dict() | self.explanation()

    def blocks(self) -> list[Block]:
        notable = [name for name, verdict in self.lanes.items() if verdict == self.verdict != "PASS"]
        headline = f"{self.verdict}: {', '.join(notable) or 'no change found since the baseline'}."
        rows = [(c.name, self.lanes[c.name], "\n".join((c.reason, *c.evidence))) for c in self.judgement.lanes]
        links = [
            ("baseline", f"{self.baseline.id[:16]}, of {self.baseline.content['created']}"),
            ("predecessor", f"{self.content['predecessor'][:16]}; this is pack {self.content['number']}"),
        ]
        return [
            headline + " Not every lane could be run." * (not self.complete) + self.baseline.caveat,
            Table(("lane", "verdict", "finding"), rows),
            self._facts(self.calls, *links),
            *self.baseline.limit_blocks(),
        ]
