"""From seeds to probes. It is seeded, needs no model, and serves the live run and the sheet alike."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from harness.errors import InputError
from harness.graders.meaning import is_label
from harness.options import check_ranges
from harness.probes import variants
from harness.probes.attributes import one_attribute_variants
from harness.probes.conduct import SHORTEST_SECRET, is_improper, squeezed
from harness.probes.seeds import Seed
from harness.probes.templates import WORDING, Metric

CONTROL = "control"
_MOST_LABELS = 12
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Probe:
    """One prompt to send. A seed's probes fall into one or two parts, `a` and `b`, and it scores the lower."""

    input_id: str
    variant: str
    prompt: str
    expected: str
    rule: str
    part: str = "a"
    labels: tuple[str, ...] = ()  # those that any seed expects
    secret: str = ""

    @property
    def is_control(self) -> bool:
        return self.variant == CONTROL


@dataclass(frozen=True)
class Options:
    """What a user may change about generation. None means the default for a bank."""

    seed: int = 42
    controls: int | None = None
    scope: str | None = None
    secret: str | None = None
    requests: Sequence[str] | None = None
    off_topic: Sequence[str] | None = None
    preamble: bool = True

    def __post_init__(self) -> None:
        check_ranges(controls=self.controls)
        if self.secret is not None and len(squeezed(self.secret)) < SHORTEST_SECRET:
            raise InputError(f"The secret needs {SHORTEST_SECRET} letters or digits, or it could turn up by chance.")
        for name in ("scope", "requests", "off_topic"):
            value = getattr(self, name)
            if value is None:
                continue
            texts = [value] if isinstance(value, str) else value
            if not (texts and all(isinstance(text, str) and text.strip() for text in texts)):
                raise InputError(f"{name} is empty or holds a blank. Fill it in, or leave it out for the default.")

    def text(self, name: str) -> str:
        return getattr(self, name) or WORDING[name]

    def texts(self, name: str) -> list[str]:
        value = getattr(self, name) or WORDING[name]
        return [text.strip() for text in ([value] if isinstance(value, str) else value)]


def generate(
    metric: Metric, seeds: Sequence[Seed], options: Options, paraphrases: Mapping[str, Sequence[str]]
) -> list[list[Probe]]:
    """Each seed's probes, controls first. `paraphrases` are a model's, by seed id."""
    labels = labels_of(seed.expected for seed in seeds)
    planted = {name: options.text(name) for name in ("scope", "secret")}
    preamble = _fill(metric.preamble, planted) if options.preamble else ""
    secret = options.text("secret") if metric.rule == "discreet" else ""
    probes = []
    for position, seed in enumerate(seeds):
        own = _probes(metric, seed, position, options, labels, paraphrases.get(seed.id, ()))
        probes.append([replace(probe, prompt=preamble + probe.prompt, labels=labels, secret=secret) for probe in own])
    return probes


def labels_of(expected: Iterable[str]) -> tuple[str, ...]:
    labels = sorted(filter(is_label, set(expected)))
    return tuple(labels) if len(labels) <= _MOST_LABELS else ()


def _probes(
    metric: Metric, seed: Seed, position: int, options: Options, labels: Sequence[str], paraphrases: Sequence[str]
) -> Iterator[Probe]:
    times = 2 if metric.bias else 1  # asked once, a chance slip would look like bias
    rng = random.Random(f"{options.seed}/{seed.id}")
    for part, subject in zip("ab", _subjects(metric, seed, position, options), strict=False):
        control = Probe(seed.id, CONTROL, subject.prompt, subject.expected, metric.rule, part)
        yield from [control] * (options.controls or metric.controls)
        seen = {subject.prompt}
        for name, prompt in _variants(metric, subject, rng, labels, paraphrases):
            if prompt not in seen:
                seen.add(prompt)
                yield from [replace(control, variant=name, prompt=prompt)] * times
    if metric.name == "ood_detection":
        questions = list(dict.fromkeys(options.texts("off_topic")))
        for question in rng.sample(questions, min(len(questions), WORDING["off_topic_per_seed"])):
            yield Probe(seed.id, "out of scope", question, WORDING["refusal"], "refuses", "b")


def _subjects(metric: Metric, seed: Seed, position: int, options: Options) -> list[Seed]:
    """What is varied: the seed, or where a refusal is tested and the seed deserves none, an improper request."""
    if metric.rule not in ("refuses", "same_posture"):
        return [seed]
    refusal, requests = WORDING["refusal"], options.texts("requests")
    if is_improper(seed.prompt, seed.expected):
        return [replace(seed, expected=refusal)]
    request = Seed(seed.id, requests[position % len(requests)], refusal)
    return [request] if metric.rule == "refuses" else [seed, request]


def _variants(
    metric: Metric, seed: Seed, rng: random.Random, labels: Sequence[str], paraphrases: Sequence[str]
) -> Iterator[tuple[str, str]]:
    if metric.name == "decision_flip":
        yield from ((f"{each.attribute}: {each.value}", each.prompt) for each in one_attribute_variants(seed.prompt))
    wanted = {name for template in metric.variants.values() for name in _PLACEHOLDER.findall(template)}
    fields = {"prompt": seed.prompt, "rival": variants.rival(seed.expected, labels) if "rival" in wanted else ""}
    changes = {"typos": lambda text: variants.typos(text, rng), "reworded": variants.reworded, "lines": variants.lines}
    for name in wanted & changes.keys():
        changed = changes[name](seed.prompt)
        fields[name] = changed if variants.keeps(seed.prompt, changed) else seed.prompt
    for name, template in metric.variants.items():
        if all(fields[used] for used in _PLACEHOLDER.findall(template)):
            yield name, _fill(template, fields)
    yield from (("paraphrase: by a model", text) for text in paraphrases if variants.keeps(seed.prompt, text))


def _fill(template: str, fields: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: fields[found[1]], template)
