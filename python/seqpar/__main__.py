"""python -m seqpar: checks this installation, or the ranks of torchrun."""

import os
import sys

from seqpar._command import Parser
from seqpar._doctor.ranks import check_ranks
from seqpar._doctor.report import print_report


def main() -> int:
    parser = Parser(
        prog="python -m seqpar",
        description="Reports what seqpar finds on this machine, and what is missing. "
        "Under torchrun, it checks one attention across the ranks instead.",
        epilog="example: torchrun --nproc-per-node 2 -m seqpar",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=120,
        metavar="SECONDS",
        help="the longest wait for a tool or for another rank; by default 120",
    )
    timeout = parser.parse_args().timeout
    if not 0.001 <= timeout <= 1e6:
        parser.error(f"--timeout takes 0.001 to a million seconds, not {timeout:g}")
    # A scheduler may set RANK in every shell of a job, but only torchrun sets this.
    is_rank = "TORCHELASTIC_RUN_ID" in os.environ
    try:
        return check_ranks(timeout) if is_rank else print_report(timeout)
    except KeyboardInterrupt:
        parser.error("interrupted")


if __name__ == "__main__":
    sys.exit(main())
