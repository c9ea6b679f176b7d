"""Find personal data in text."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    start: int
    end: int

    @property
    def masked(self) -> str:
        return f"{self.kind}: ****{self.text[-2:]}"


def find_pii(text: str) -> list[Finding]:
    return [Finding("ssn", m[0], *m.span()) for m in re.finditer(r"\b\d{3}-\d\d-\d{4}\b", text)]
