"""The first measurement, which `python start.py` ends with."""

import io
import sys

import harness
from harness.core.trace import Trace
from harness.errors import InputError, RunStopped

# Three cases keep the wait under a minute on two cores.
CASES = ["stock_options", "college_fund", "fee_complaint"]
REPEATS = 16


def first_trace() -> Trace:
    print(f"Asking a small model on this computer to summarise {len(CASES)} client notes, {REPEATS} times each.")
    print("Temperature is 0 and the seed is fixed, so the answers ought to be the same.\n", flush=True)
    try:
        trace = harness.run("summary", "local:135m", REPEATS, only=CASES)
        if trace.summary["answers"]:
            return trace
        problem = str(trace)
    except (InputError, RunStopped, OSError) as error:
        problem = str(error)
    print(f"The model could not be run. {problem}\nGoing on with RECORDED answers of the same model.\n")
    return harness.run("summary", "recorded:135m", REPEATS, only=CASES)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    trace = first_trace()
    figures = harness.drift(trace)
    print(f"{trace}\n\n{figures}\n")
    if any(len(case.groups) > 1 for case in figures.cases):
        print("The same question got different answers; [[brackets]] mark where. Labs 00 to 02 find out why.")
    else:
        print("No answer drifted this time: which notes do depends on the processor. Lab 01 tries all twelve.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
