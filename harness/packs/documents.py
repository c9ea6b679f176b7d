"""Baselines and packs as evidence: load them, verify them and show them.

All that format 2 shows is worked out from its stored readings. Format 1 stored none, and shows what it states.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import convert

from harness.checks import FAILED, PASSED, WARNING, Check, Result
from harness.core.evidence import read_differently
from harness.core.judge import Judge, Judgement
from harness.core.provenance import whose_answers
from harness.display import Block, Table, counted
from harness.errors import InputError
from harness.packs import signing
from harness.packs.approval import Approval
from harness.packs.calls import Asked, tokens
from harness.packs.items import Item
from harness.packs.lanes import VERDICTS, Assessment, Verdict, claims, compare
from harness.packs.limits import limits, too_noisy, with_its_reach
from harness.packs.measures import LANES
from harness.packs.noise import Noise
from harness.packs.policy import Policy
from harness.packs.readings import read_again
from harness.packs.signed import Signed
from harness.packs.signing import Content
from harness.paths import Source


class SuiteRun(Signed):
    """The calls of one asking of a suite, which a baseline and a pack both hold."""

    @cached_property
    def verification(self) -> Result:
        try:
            return super().verification
        except InputError as error:
            warning = Check("readings", WARNING, f"Today's rules cannot read its answers again. {error}")
            return Result((*self.checked.checks, warning))

    @property
    def id(self) -> str:
        return self.content["signature"]["id"]

    @property
    def calls(self) -> list[Content]:
        return self.content["calls"]

    @cached_property
    def answers(self) -> list[Asked]:
        """The calls, typed."""
        return convert(self.calls, list[Asked])

    @cached_property
    def judgements(self) -> list[Judgement]:
        return convert(self.content.get("judgements", []), list[Judgement])

    @property
    def has_readings(self) -> bool:
        return self.content["format"] > 1

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(call.model for call in self.answers))

    @property
    def recorded(self) -> bool:
        return any(call.recorded for call in self.answers)

    def _facts(self, calls: list[Asked], *more: tuple[str, str]) -> Table:
        source = whose_answers(self.recorded, cached=any(call.cached for call in calls))
        used, lost = tokens(calls), sum(call.is_lost for call in calls)
        usage = f"{len(calls):,}, of which {lost} lost" if lost else f"{len(calls):,}"
        ignored = {name: why for call in calls for name, why in call.ignored.items()}
        rows = [
            ("system", f"{source} {', '.join(self.models)}"),
            ("calls", f"{usage}; {used:,} tokens" if used else usage),
            ("no effect", "; ".join(f"{name}: {why}" for name, why in ignored.items())),
            ("judge", ", ".join(dict.fromkeys(judgement.model for judgement in self.judgements))),
            ("made", self.content["created"]),
            ("id", self.id[:16]),
            *more,
            *((check.name, "\n".join((check.reason, *check.evidence))) for check in self.verification.checks),
        ]
        return Table((self.content["kind"], self.path.name), [(name, text) for name, text in rows if text])


class Baseline(SuiteRun):
    """A signed record of how a system answers a suite, with its known `faults` and its `blind_spots`."""

    title = "Baseline"

    @cached_property
    def policy(self) -> Policy:
        return Policy.of(self.content["policy"])

    @cached_property
    def items(self) -> list[Item]:
        return [Item.of(item) for item in self.content["items"]]

    @cached_property
    def screening(self) -> list[Asked]:
        return convert(self.content["screening"], list[Asked])

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.items, self.answers, self.policy, Judge(self.judgements), self.content["agreements"])

    @cached_property
    def limits(self) -> Content:
        return _limits(self, self.screening)

    @property
    def faults(self) -> list[dict[str, str]]:
        return self.limits["known_faults"]

    @property
    def blind_spots(self) -> list[str]:
        return self.limits["blind_spots"]

    def _check_contents(self) -> Sequence[Check]:
        if {call.case_id for call in self.answers} != {item.id for item in self.items}:
            raise ValueError("its calls are not those of its items")
        _limit_blocks(self.limits)
        return ()

    def _check_today(self) -> Sequence[Check]:
        return read_differently(_differences(self.noise, self.answers)) if self.has_readings else ()

    @property
    def result(self) -> Result:
        reason = f"The baseline has {counted(len(self.faults), 'known fault')}. They raise no alert."
        faults = Check("known faults", WARNING if self.faults else PASSED, reason)
        return Result((*self.verification.checks, faults))

    def to_dict(self) -> dict[str, Any]:
        calls = self.answers + self.screening
        summary = {"id": self.id, "suite": self.content["suite"], "calls": len(calls), "tokens": tokens(calls)}
        return super().to_dict() | summary | {"policy": vars(self.policy)} | self.limits

    def blocks(self) -> list[Block]:
        policy = ", ".join(f"{name} {value}" for name, value in vars(self.policy).items())
        headline = f"Baseline of the suite {self.content['suite']}, with {counted(len(self.faults), 'known fault')}."
        facts = self._facts(self.answers + self.screening, ("policy", policy))
        return [headline + _caveat(self.limits), facts, *_limit_blocks(self.limits)]


class Pack(SuiteRun):
    """A signed comparison with a baseline: a `verdict` of PASS, WATCH or ALERT, and one for each of its `lanes`."""

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self.path, self.content["baseline"], Result(()))

    @cached_property
    def noise(self) -> Noise:
        """Of the baseline's answers as they were read for this pack."""
        before = self.baseline
        calls = list(before.calls)
        for read in self.content["baseline_readings"]:
            calls[read["call"]] = calls[read["call"]] | read
        judge = Judge(before.judgements + self.judgements)
        return Noise(before.items, convert(calls, list[Asked]), before.policy, judge, self.content["agreements"])

    @cached_property
    def limits(self) -> Content:
        return _limits(self, self.baseline.screening)

    @cached_property
    def assessment(self) -> Assessment:
        return compare(self.noise, self.answers, self.content["earlier"])

    @cached_property
    def findings(self) -> Result:
        """A check for each lane: ALERT fails, and WATCH warns unless the lane could not be assessed."""
        if self.has_readings:
            lanes = tuple(with_its_reach(lane, self.noise, self.baseline.screening) for lane in self.assessment.lanes)
        else:
            lanes = convert(self.content["findings"], tuple[Check, ...])
        return Result(lanes, tuple(lane for lane in LANES if lane not in self.lanes))

    @property
    def verdict(self) -> Verdict:
        return self.content["verdict"]

    @property
    def lanes(self) -> dict[str, Verdict]:
        return self.content["lanes"]

    @property
    def complete(self) -> bool:
        """False when calls were lost, or a lane could not be assessed."""
        return self.content["complete"]

    @property
    def result(self) -> Result:
        return replace(self.findings, checks=self.findings.checks + self.verification.checks)

    def claims(self) -> Content:
        """What the file must state, given its findings."""
        tallies = {"tallies": self.assessment.tallies} if self.has_readings else {}
        return claims(self.findings.checks, self.answers) | tallies

    def _check_contents(self) -> Sequence[Check]:
        return self._check_baseline(), self._check_claims()

    def _check_baseline(self) -> Check:
        key = signing.signer(self.baseline.content)
        if key is None or self.baseline.id != self.content["baseline_id"]:
            return Check("its baseline", FAILED, "The baseline inside the pack was edited, or is not the one it names.")
        if key != self.content["signature"]["public_key"]:
            reason = "The baseline is whole, but has another signer. Verify its own file too, and compare the ids."
            return Check("its baseline", WARNING, reason, (f"id {self.baseline.id[:16]}",))
        return Check("its baseline", PASSED, "The baseline inside the pack is whole, and has the same signer.")

    def _check_claims(self) -> Check:
        derived = self.claims()
        wrong = [name for name, value in derived.items() if self.content.get(name) != value]
        if wrong:
            evidence = tuple(f"{name}: stated {self.content.get(name)}, recomputed {derived[name]}" for name in wrong)
            return Check("verdicts", FAILED, "The calls do not give the stated verdicts.", evidence)
        basis = f"Recomputed from {len(self.calls)} calls" if self.has_readings else "From its signed findings"
        return Check("verdicts", PASSED, f"{basis}: {self.verdict}, as stated.")

    def _check_today(self) -> Sequence[Check]:
        if self.has_readings:
            return read_differently(_differences(self.noise, [*self.noise.calls, *self.answers]))
        before, judge = self.baseline, Judge()
        noise = Noise(before.items, read_again(before.answers, before.items, judge), before.policy, judge)
        lanes = compare(noise, read_again(self.answers, before.items, judge)).lanes
        moved = [lane for lane in lanes if VERDICTS[lane.status] != self.lanes.get(lane.name)]
        today = ", ".join(f"{lane.name} {VERDICTS[lane.status]}" for lane in moved)
        reason = f"It was signed as {self.verdict}, but today's rules read its answers as: {today}. Check again."
        evidence = tuple(line for lane in moved for line in (lane.reason, *lane.evidence[:2]))
        return (Check("readings", WARNING, reason, evidence),) if moved else ()

    def to_dict(self) -> dict[str, Any]:
        stated = ("verdict", "lanes", "complete", "created", "number", "baseline_id", "predecessor")
        usage = {"calls": len(self.calls), "tokens": tokens(self.answers), "id": self.id}
        findings = {"findings": [lane.to_dict() for lane in self.findings.checks]}
        return {name: self.content[name] for name in stated} | usage | super().to_dict() | findings | self.limits

    def blocks(self) -> list[Block]:
        notable = [name for name, verdict in self.lanes.items() if verdict == self.verdict != "PASS"]
        headline = [f"{self.verdict}: {', '.join(notable) or 'no change found since the baseline'}."]
        if not self.complete:
            headline.append("Not every lane could be assessed.")
        headline += [check.reason for check in self.verification.checks if check.name == "readings"]
        rows = [(c.name, self.lanes[c.name], "\n".join((c.reason, *c.evidence))) for c in self.findings.checks]
        links = [
            ("baseline", f"{self.baseline.id[:16]}, of {self.baseline.content['created']}"),
            ("predecessor", f"{self.content['predecessor']!s:.16}; this is pack {self.content['number']}"),
        ]
        return [
            " ".join(headline) + _caveat(self.limits),
            Table(("lane", "verdict", "finding"), rows),
            self._facts(self.answers, *links),
            *_limit_blocks(self.limits),
        ]


def load(path: Source, public_key: Source | None = None) -> Signed:
    """A Baseline, a Pack or a sign-off, if the file verifies against the trusted key. If not, it says why."""
    path = Path(path).expanduser()
    content = signing.read(path)
    kinds: dict[str, type[Signed]] = {"baseline": Baseline, "pack": Pack, "approval": Approval}
    return kinds[content["kind"]].opened(path, content, signing.trusted_key(public_key))


def _differences(noise: Noise, calls: list[Asked]) -> Iterator[str]:
    for stored, today in zip(calls, read_again(calls, noise.items, noise.agreement.judge), strict=True):
        if today is not stored:
            yield f"{stored.case_id}: {stored.text:.80}"
    yield from noise.agreement.read_differently


def _limits(document: Baseline | Pack, screening: list[Asked]) -> Content:
    if document.has_readings:
        return limits(document.noise, screening)
    return {name: document.content[name] for name in ("known_faults", "blind_spots")}


def _caveat(found: Content) -> str:
    lanes = ", ".join(too_noisy(found["blind_spots"]))
    return f" The system is too noisy for a PASS in {lanes}. If you can, lower its temperature." if lanes else ""


def _limit_blocks(found: Content) -> list[Block]:
    faults = [(fault["lane"], fault["fault"]) for fault in found["known_faults"]]
    header = ("lane", "fault in the baseline (raises no alert)")
    spots = Table(("what a pack cannot see",), [(spot,) for spot in found["blind_spots"]])
    return [Table(header, faults) if faults else "The baseline has no known faults.", spots]
