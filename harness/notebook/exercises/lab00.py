from typing import Any

from harness.notebook.selfcheck import expect


def unlike_the_first(function: Any) -> None:
    expect(function, (["a", "a", "b"],), 1)
    expect(function, (["a", "a"],), 0)
    expect(function, (["a", "b", "b", "b"],), 3, "Count every answer that is not the first, even repeated ones.")


EXERCISES = {"unlike_the_first": unlike_the_first}
