"""A person labels a sample of answers, blind, and the labels measure the judge or the checks. See docs/judge.md.

answers      a trace or an audit, as the distinct answers that can be labelled
sampling     which of them are drawn, and what their labels say of the rest
sheet        the spreadsheet, written and read back
findings     the result, and its verdict
workflow     `review`
"""

from harness.reviewing.findings import Review
from harness.reviewing.sheet import ReviewSheet
from harness.reviewing.workflow import load_review, review

__all__ = ["Review", "ReviewSheet", "load_review", "review"]
