"""Where a trace's answers came from, and what they cost."""

from collections import Counter, defaultdict
from typing import Any

from harness.core.call import OK, REFERRED, Call, RepeatsKey
from harness.display import counted, listed

_SUMMED = ("prompt_tokens", "completion_tokens", "cost")
# Ollama draws its ids from a thousand, so two repeats can share one by chance.
_FEWEST_COPIES = 3


def whose_answers(recorded: bool, cached: bool = False) -> str:
    """The words before a model's name."""
    if recorded:
        return "REPLAYED from a recording of"
    return "CACHED answers of" if cached else "LIVE answers of"


class Provenance:
    """Totals that grow with each call given to `add`."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.errors: dict[str, str | None] = {}  # the first message of each kind of failure
        self.identities: dict[str, dict[str, Any]] = {}
        self.recorded: dict[str, str] = {}  # model -> the model that was recorded
        self.imported: dict[str, dict[str, None]] = defaultdict(dict)  # model -> the logs that its calls came from
        self.left_out = 0  # records of those logs that gave no call
        self.served: dict[str, dict[str, None]] = defaultdict(dict)  # model -> what its server called itself
        self.seeds: dict[str, set[int]] = defaultdict(set)
        self.ignored: dict[str, str] = {}
        self.totals: Counter[str] = Counter()
        self.judges: dict[str, bool] = {}  # model -> whether its judgements were replayed
        self._judged: dict[int, bool] = {}  # the hash of each question -> whether it was settled
        self.sequential: tuple[int, int] | None = None
        self.most_votes = 1
        self.began, self.ended = float("inf"), 0.0
        self._completions: dict[RepeatsKey, list[int]] = defaultdict(list)  # the hash of each id
        self._cached: Counter[RepeatsKey] = Counter()

    def add(self, call: Call) -> None:
        self.statuses[call.status] += 1
        self.errors.setdefault(call.status, call.error)
        self.identities[call.model] = call.model_identity
        if call.recorded:
            self.recorded[call.model] = str(call.model_identity["name"])
        if call.imported:
            self.imported[call.model][str(call.imported.get("file"))] = None
            self.left_out += call.imported.get("left_out", 0)
        if call.reported_model or call.system_fingerprint:
            self.served[call.model][f"{call.reported_model or '-'}, build {call.system_fingerprint or '-'}"] = None
        self.seeds[call.model].add(call.seed)
        for setting, why in call.ignored.items():
            self.ignored[f"{setting} on {call.model}"] = why
        for name in _SUMMED:
            if getattr(call, name) is not None:
                self.totals[name] += getattr(call, name)
        self.totals["retries"] += len(call.attempts)
        self.totals["votes"] += len(call.votes)
        self.most_votes = max(self.most_votes, call.most_votes)
        self.sequential = call.sequential or self.sequential
        if call.started_at or not call.imported:  # a log may not say when
            self.began = min(self.began, call.started_at)
            self.ended = max(self.ended, call.started_at + call.latency_s)
        for judgement in call.judgements:
            self.judges[judgement.model] = judgement.recorded or self.judges.get(judgement.model, False)
            self._judged[hash(judgement.question)] = judgement.answer is not None
        if call.path and any(attempt.step is None for attempt in call.attempts):
            self.totals["restarts"] += 1
        if call.cached:
            self._cached[call.case_key] += 1
        if call.completion_id:
            self._completions[call.case_key].append(hash(call.completion_id))

    def copies(self) -> Counter[RepeatsKey]:
        """How many of each case's answers came from a cache. An id that other cases have too shows nothing."""
        everywhere = Counter(one for completions in self._completions.values() for one in completions)
        found = self._cached.copy()
        if len(everywhere) <= 1:  # a server that gives every reply one id
            return found
        for case, completions in self._completions.items():
            fewest = min(_FEWEST_COPIES, len(completions))
            shared = [count for one, count in Counter(completions).items() if fewest <= count == everywhere[one]]
            found[case] = max(found[case], sum(shared) - len(shared))
        return +found

    @property
    def logs(self) -> list[str]:
        """The files that calls were imported from."""
        return list(dict.fromkeys(file for files in self.imported.values() for file in files))

    @property
    def importing(self) -> str:
        """A sentence on where imported calls came from, if there are any."""
        if not self.imported:
            return ""
        without = f", leaving out {counted(self.left_out, 'record')}" if self.left_out else ""
        return f"Answers were imported from {listed(self.logs, 5)}{without}. driftlab did not see them being given."

    @property
    def judging(self) -> str:
        """A sentence on the judge's part in the verdicts, if it had one."""
        if not self.judges:
            return ""
        judges = [f"{name} (replayed from a recording)" if replayed else name for name, replayed in self.judges.items()]
        settled = f"{sum(self._judged.values()):,} of {counted(len(self._judged), 'question')}"
        return f"A judge, {listed(judges)}, settled {settled} that the rules left open."

    @property
    def voting(self) -> str:
        """A sentence on the votes, if there were any."""
        if not self.totals["votes"]:
            return ""
        referred = f"{self.statuses[REFERRED]:,} of {self.statuses.total():,} had none, and were referred to a person"
        votes = f"up to {self.most_votes} votes ({self.totals['votes']:,} in all)"
        return f"Each answer is the majority of {votes}. {referred}."

    @property
    def failures(self) -> dict[str, int]:
        return {kind: count for kind, count in self.statuses.items() if kind not in (OK, REFERRED)}

    def to_dict(self) -> dict[str, Any]:
        failures = self.failures
        return {
            "calls": self.statuses.total(),
            "answers": self.statuses[OK],
            "referred": self.statuses[REFERRED],
            "votes": self.totals["votes"],
            "copies": self.copies().total(),
            "failures": {kind: {"calls": count, "example": self.errors[kind]} for kind, count in failures.items()},
            "models": {name: {"recorded": name in self.recorded} | it for name, it in self.identities.items()},
            "imported": self.logs,
            "ignored": self.ignored,
            "seconds": round(max(0, self.ended - self.began), 3),
        } | {name: self.totals.get(name) for name in ("retries", *_SUMMED)}

    def __str__(self) -> str:
        copies = self.copies()
        cached = {model for model, *_ in copies}
        lines = []
        for model, identity in self.identities.items():
            source = whose_answers(model in self.recorded, model in cached)
            if model in self.imported:
                source = f"IMPORTED from {listed(self.imported[model], 5)}, answers of"
            lines.append(f"{model}: {source} {identity['name']}")
        usage = [f"{self.statuses[OK]:,} of {self.statuses.total():,} calls answered"]
        if "prompt_tokens" in self.totals:
            usage.append(f"{self.totals['prompt_tokens']:,} tokens in, {self.totals['completion_tokens']:,} out")
        if "cost" in self.totals:
            usage.append(f"cost {self.totals['cost']:.4f}")
        if self.totals["retries"]:
            usage.append(f"{self.totals['retries']} retries")
        lines.append("; ".join(usage) + ".")
        lines += filter(None, (self.voting, self.judging))
        lines += [f"{count} failed, {kind}: {self.errors[kind]}" for kind, count in self.failures.items()]
        lines += [f"Note: {setting}: {why}." for setting, why in self.ignored.items()]
        if self.totals["restarts"]:
            lines.append(f"Note: {counted(self.totals['restarts'], 'call')} began again, so a tool may have run twice.")
        if copies:
            lines.append(f"Note: {counted(copies.total(), 'answer')} came from a cache, and cannot show drift.")
        return "\n".join(lines)
