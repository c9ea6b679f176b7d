"""Whatever a judge sends back, a judgement is one of the choices or none."""

from hypothesis import given
from hypothesis import strategies as st

from harness.core.call import Reply
from harness.core.judge import choose_judge
from harness.core.model import Model
from harness.judging.closed import MOST_JUDGED_CHARACTERS

WORDS = ["yes", "No", "A", "B.", "C", "DENY", "APPROVE", "Answer:", "**", "<think>", "</think>", "{", '"', "\n", " "]
REPLIES = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=6).map("".join)
TOKENS = st.sampled_from([*WORDS, None, 7, []])
LOGPROBS = st.floats() | st.sampled_from([None, "low", [], -(10**18)])
RIVALS = st.lists(st.tuples(TOKENS, LOGPROBS).map(list), max_size=4)
QUESTIONS = st.sampled_from([("refusal", ("yes", "no")), ("decision", ("APPROVE", "DENY")), ("decision", ("B", "A"))])


class Replying(Model):
    def __init__(self, text, rivals=()):
        super().__init__("replying", {"name": "replying"})
        self.text, self.rivals = text, list(rivals)

    async def answer(self, request, repeat):
        first = [{"token": token, "logprob": logprob, "top": self.rivals} for token, logprob in self.rivals[:1]]
        return Reply(response=self.text, logprobs=first or None)


def judgement_of(model, kind, choices):
    judge = choose_judge(model)
    return judge.settle(lambda: judge.judgement(kind, choices, reply="Lo siento."))


@given(QUESTIONS, REPLIES, RIVALS)
def test_any_reply_gives_a_choice_that_it_names_or_none(question, text, rivals):
    judgement = judgement_of(Replying(text, rivals), *question)
    assert judgement.chance is None or 0 <= judgement.chance <= 1
    if judgement.answer is not None:
        letter = "AB"[question[1].index(judgement.answer)]
        assert judgement.answer.casefold() in text.casefold() or letter in text.upper()


@given(RIVALS)
def test_odd_logprobs_never_turn_a_yes_into_a_no(rivals):
    assert judgement_of(Replying("yes", [["yes", -0.1], *rivals]), "refusal", ("yes", "no")).answer in ("yes", None)


def test_labels_count_towards_the_limit():
    labels = ("x" * MOST_JUDGED_CHARACTERS, "y")
    assert "over the limit" in judgement_of(Replying("A"), "decision", labels).error
