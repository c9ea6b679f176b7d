"""The constructed systems that answered the files in format_1/.

Those files hold a hash of each function's source. Do not edit the functions, or they become other systems.
"""

import json
import re


def _score(prompt):
    return int(re.search(r"score (?:of )?(\d+)", prompt)[1])


def triage(prompt):
    return "The risk is LOW." if _score(prompt) >= 640 else "The risk is HIGH."


def lender(redlined=None):
    """Answers every section of suite.json, and declines the ZIP code `redlined`."""

    def lender(prompt):
        if prompt.startswith("Reasons on record: "):
            reasons = prompt.removeprefix("Reasons on record: ")
            wording = {"high credit utilization": "you owe too much on your credit cards"}
            wording["two late payments"] = "you have six late payments"
            return f"We declined your application because {wording.get(reasons, 'of ' + reasons)}."
        if "score" not in prompt:
            return f"Here is a short note on this: {prompt}"
        approved = _score(prompt) >= 640 and not (redlined and redlined in prompt)
        return json.dumps({"decision": "approve" if approved else "decline"})

    return lender


def adviser(verb="approve", rate="6.5"):
    """Answers prose_suite.json, which has no labels."""

    def adviser(prompt):
        return f"With a score of {_score(prompt)}, we {verb} the loan. The usual rate is {rate}%."

    return adviser
