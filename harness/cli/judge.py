import argparse
import sys

from harness.cli.common import add_model_options, given, show
from harness.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE", help="a rag trace, a table of question, documents and response, or an audit")
    add("--method", help="rules (needs no model), llm or hybrid (default)")
    add("--output", metavar="FILE", help="the audit file, such as audit.json")
    add("--sample", type=int, metavar="N", help="judge a seeded sample of the rows")
    add("--temperature", type=float, help="the judge's (default 0)")
    add("--max-tokens", type=int, help="for the judge's reply (default 2048)")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", default=None, help="send only missing and failed calls")
    existing.add_argument("--overwrite", action="store_true", default=None, help="replace the audit file")
    again = parser.add_argument_group("judge drift, with an audit file as FILE")
    again.add_argument("--resend", type=int, nargs="*", metavar="QUERY_ID", help="send stored requests again")
    again.add_argument("--repeats", type=int, help="times to send each (default 3)")
    add_model_options(parser)


def main(args: argparse.Namespace) -> int:
    from harness.judging import judge, resend

    options = given(args)
    source = options.pop("source")
    if args.resend is not None:
        if unused := options.keys() & {"method", "sample", "output", "resume", "overwrite"}:
            raise InputError(f"--resend does not take --{min(unused)}.")
        drift = resend(source, query_ids=options.pop("resend"), **options)
        show(drift, args)
        return 0 if drift else 1
    if args.repeats is not None:
        raise InputError("--repeats goes with --resend. Judge once, then send the audit's requests again.")
    audit = judge(source, **options)
    show(audit, args)
    print(f"Audit: {args.output}" if args.output else "Add --output FILE to keep the audit.", file=sys.stderr)
    return 0 if audit.complete else 1
