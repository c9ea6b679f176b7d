"""The judge that DRIFTLAB_JUDGE names, with its replies kept in the cache, so that a benchmark can be resumed."""

import os
import time
from collections.abc import Iterator

import msgspec

from harness.core.judge import Judgement, Question
from harness.core.stats import wilson
from harness.judging.closed import ModelJudge
from harness.paths import cache


class CachedJudge(ModelJudge):
    def __init__(self, choice: str) -> None:
        self.file = cache("judgements") / "benchmarks.jsonl"
        self.file.touch()
        timed = msgspec.json.Decoder(tuple[Judgement, float]).decode_lines(self.file.read_bytes())
        super().__init__(choice, {}, (judgement for judgement, _ in timed))
        self.seconds = {one.question: seconds for one, seconds in timed if self.known.get(one.question) is one}

    def send(self, questions: list[Question]) -> Iterator[Judgement]:
        started, made = time.perf_counter(), []
        try:
            made.extend(super().send(questions))
        finally:
            each = (time.perf_counter() - started) / max(len(made), 1)
            self.seconds |= {judgement.question: each for judgement in made}
            with self.file.open("ab") as file:
                file.write(msgspec.json.Encoder().encode_lines([(judgement, each) for judgement in made]))
        yield from made

    def cost(self) -> str:
        """Of the work that was last settled. It includes starting the model and reading the examples."""
        seconds = [self.seconds[judgement.question] for judgement in self.used()]
        return f"{len(seconds)} asked, at {sum(seconds) / max(len(seconds), 1):.1f} s each"


def named_judge() -> CachedJudge | None:
    choice = os.environ.get("DRIFTLAB_JUDGE")
    return CachedJudge(choice) if choice else None


def with_interval(count: int, total: int) -> str:
    low, high = wilson(count / total, total)
    return f"{count / total:.1%} ({count}/{total}, {low:.1%} to {high:.1%})"
