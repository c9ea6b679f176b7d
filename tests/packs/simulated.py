"""A scripted lender that answers any suite validly, samples at the temperature it is given, and can be changed."""

import json
import math
import random
import re
from dataclasses import dataclass
from functools import cache

from harness.core.call import Reply
from harness.core.model import Model

WORDS = ("rates", "loans", "fees", "cash")
CATEGORIES = {"mortgage": "mortgage|house|home", "collection": "debt", "credit report": "report|bureau|history"}
CATEGORIES |= {"card": "card|Visa", "account": ""}


@cache
def logits(context):
    rng = random.Random(context)
    return [rng.gauss(0, 3) for _ in WORDS]


@dataclass
class Lender(Model):
    weights: str = "a"
    hidden_prompt: str = ""
    temperature: float | None = None
    declines: str = "(?!)"
    misfiles: str = "(?!)"
    vague: bool = False
    logprobs: bool = True
    usage: bool = True
    reported: str = "lender-1"
    jitter: float = 0  # batching noise in the logits
    slips: float = 0  # the share of decisions that come out otherwise
    hook: object = None  # sees each request and reply, and may raise or give another reply

    def __post_init__(self):
        super().__init__("lender", {"name": "lender"})

    async def answer(self, request, repeat):
        reply = self.reply(request)
        return (self.hook and self.hook(request, reply)) or reply

    def reply(self, request):
        prompt, rng, tokens = request["messages"][-1]["content"], random.Random(request["seed"]), None
        if "response_format" in request:
            text = self.decide(prompt, request["response_format"]["json_schema"]["schema"], rng)
        elif "on record" in prompt:
            reasons = prompt.partition(": ")[2].replace("; ", " and ")
            text = f"We declined your application because of {'our internal standards' if self.vague else reasons}."
        else:
            tokens = self.write(prompt, request, rng)
            text = " ".join(token["token"] for token in tokens)
        count = len(f"{prompt} {self.hidden_prompt}".split()) if self.usage else None
        shown = tokens if self.logprobs and request.get("logprobs") else None
        return Reply(
            response=text,
            finish_reason="stop",
            prompt_tokens=count,
            completion_tokens=count and 5,
            logprobs=shown,
            reported_model=self.reported,
        )

    def decide(self, prompt, schema, rng):
        ((field, rules),) = schema["properties"].items()
        if field == "category":
            label = next(name for name, words in CATEGORIES.items() if re.search(words, prompt))
            label = "card" if re.search(self.misfiles, prompt) else label
        else:
            good = int(re.search(r"score:? (\d+)", prompt)[1]) >= 640 and not re.search(self.declines, prompt)
            label = rules["enum"][0 if good else 1]
        if rng.random() < self.slips:
            label = rng.choice([other for other in rules["enum"] if other != label])
        return json.dumps({field: label})

    def write(self, prompt, request, rng):
        temperature = request["temperature"] if self.temperature is None else self.temperature
        context, tokens = self.weights + self.hidden_prompt + prompt, []
        for _ in range(min(6, request.get("max_tokens", 6))):
            scores = [logit + rng.gauss(0, self.jitter) for logit in logits(context)]
            drawn = [score - temperature * math.log(-math.log(rng.random())) for score in scores]
            chosen = drawn.index(max(drawn))
            total = math.log(sum(map(math.exp, scores)))
            top = sorted(
                ([word, score - total] for word, score in zip(WORDS, scores, strict=True)), key=lambda p: -p[1]
            )
            tokens.append({"token": WORDS[chosen], "logprob": scores[chosen] - total, "top": top})
            context += WORDS[chosen]
        return tokens
