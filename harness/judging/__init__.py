"""Judge RAG answers sentence by sentence, and keep an audit file from which every score can be worked out again."""

from harness.judging.audit import Audit, load_audit
from harness.judging.evaluation import judge
from harness.judging.resending import resend
from harness.judging.verification import verify_audit

__all__ = ["Audit", "judge", "load_audit", "resend", "verify_audit"]
