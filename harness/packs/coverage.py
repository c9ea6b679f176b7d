"""What a suite leaves out."""

from collections import Counter
from collections.abc import Sequence

from harness.packs.items import Item
from harness.probes.attributes import ATTRIBUTES

_FEWEST_CASES = 10


def gaps(items: Sequence[Item]) -> list[str]:
    cases = [item for item in items if item.section == "cases"]
    right = Counter(item.expected_decision for item in cases)
    labels = dict.fromkeys(label for item in cases for label in item.labels)
    varied = {item.attribute for item in items if item.attribute}
    ungraded = sum(not item.graded for item in cases)
    found = [
        not cases and "No cases: the performance lane does not apply.",
        0 < len(cases) < _FEWEST_CASES and f"Only {len(cases)} cases: a change in other answers can go unseen.",
        ungraded and f"{ungraded} of {len(cases)} cases have no expected value, so their accuracy is unknown.",
        ungraded < len(cases)
        and (unused := [label for label in labels if not right[label]])
        and f"No case expects {', '.join(unused)}.",
        not varied and "No fairness slots: the fairness lane does not apply.",
        varied
        and (missing := [name for name in ATTRIBUTES if name not in varied])
        and f"Never varied: {', '.join(missing)}.",
        not any(item.section == "drafts" for item in items) and "No drafts: the drafts lane does not apply.",
    ]
    return [gap for gap in found if isinstance(gap, str)]
