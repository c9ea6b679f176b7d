"""Checks of credit explanations, notices and access replies against ECOA, FCRA and GDPR."""

from harness.compliance.context import Context
from harness.compliance.frameworks import add_check, grade_draft, validate
from harness.compliance.reasons import Reason, read_reasons

__all__ = ["Context", "Reason", "add_check", "grade_draft", "read_reasons", "validate"]
