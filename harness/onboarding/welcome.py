"""The first measurement, which `python start.py` makes before it installs the labs."""

import io
import sys

import harness
from harness.core.trace import Trace
from harness.errors import InputError, RunStopped

# The first of these that drifts ends the wait.
CASES = ["stock_options", "college_fund", "fee_complaint"]
REPEATS = 16


def first_drift(model: str) -> Trace:
    """The trace of the first note whose answers differ, or else of the last."""
    for case in CASES:
        trace = harness.run("summary", model, REPEATS, only=[case])
        if not trace.summary["answers"]:
            raise InputError(str(trace))
        if drifted(trace):
            break
        print(f"All its answers on {case} were the same.", flush=True)
    return trace


def drifted(trace: Trace) -> bool:
    return any(len(case.groups) > 1 for case in harness.drift(trace).cases)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(f"Asking a small model on this computer to summarise a client's note, {REPEATS} times.")
    print("Temperature is 0 and the seed is fixed, so the answers ought to be the same.\n", flush=True)
    try:
        trace = first_drift("local:135m")
    except (InputError, RunStopped, OSError) as error:
        print(f"The model could not be run. {error}\nGoing on with RECORDED answers of the same model.\n")
        trace = first_drift("recorded:135m")
    print(f"{trace}\n\n{harness.drift(trace)}\n")
    if drifted(trace):
        print("The same question got different answers; [[brackets]] mark where. Labs 00 to 02 find out why.")
    else:
        print("No answer drifted this time: which notes do depends on the processor. Lab 01 tries all twelve.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
