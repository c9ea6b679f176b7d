"""Judge RAG answers sentence by sentence, and keep an audit file from which every score can be worked out again.

layout, rows, splitting            the answers to judge, cut into sentences
rules, words, figures, context     rules read each claim,
hybrid, closed                     a judge is asked about the doubtful ones,
labelling                          or a model labels them all
asking                             either is asked through the runner
support, labels, scoring, totals   labels give a row's support and four measures, and rows give the totals
audit, explanation                 the file, its verdict, and how it shows itself
workflow, verification, resending  `judge`, `verify_audit` and `resend`
"""

from harness.judging.audit import Audit, load_audit, verify_audit
from harness.judging.resending import resend
from harness.judging.workflow import judge

__all__ = ["Audit", "judge", "load_audit", "resend", "verify_audit"]
