import itertools

import pytest

import harness


@pytest.fixture
def trace_of(tmp_path):
    """A trace in which each case gets its list of answers, one a repeat. An exception is a failed call."""
    numbers = itertools.count()

    def make(answers, case=None, **task):
        by_case = answers if isinstance(answers, dict) else {"a": answers}

        def scripted(prompt, repeat, messages):
            if isinstance(answer := by_case[prompt][repeat], Exception):
                raise answer
            return answer

        task |= {"name": "t", "prompts": [{"id": name, "question": name} | (case or {}) for name in by_case]}
        output = tmp_path / f"trace{next(numbers)}.jsonl"
        return harness.run(task, scripted, len(next(iter(by_case.values()))), output=output, retries=0).path

    return make
