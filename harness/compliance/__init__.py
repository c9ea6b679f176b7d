"""Checks of credit explanations, notices and access replies against ECOA, FCRA, GDPR and a firm's own rules.

`validation` runs the rules that `frameworks` lists. `ecoa`, `notices` and `gdpr` hold the built-in ones, helped
by `record` and `deadlines`, and `house_rules` a firm's own. All of them judge a text as `reading` has read it.
"""

from harness.compliance.context import Context
from harness.compliance.frameworks import add_check
from harness.compliance.reading.reasons import Reason, read_reasons
from harness.compliance.validation import Validator, grade_draft, prepare, validate

__all__ = ["Context", "Reason", "Validator", "add_check", "grade_draft", "prepare", "read_reasons", "validate"]
