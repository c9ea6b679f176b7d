"""Judge RAG answers sentence by sentence, and keep an audit file from which every score can be worked out again.

rows, sentences            the answers to judge, cut into sentences
prompt, asking             a model labels the sentences,
rules, figures             or rules do, or both
labels, scoring, totals    labels give a row's four measures, and rows give the totals
audit, layout              the file, and how it shows itself
workflow, verification, resending    `judge`, `verify_audit` and `resend`
"""

from harness.judging.audit import Audit, load_audit
from harness.judging.resending import resend
from harness.judging.verification import verify_audit
from harness.judging.workflow import judge

__all__ = ["Audit", "judge", "load_audit", "resend", "verify_audit"]
