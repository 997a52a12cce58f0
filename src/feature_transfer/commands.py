"""The commands `predict`, `pretrain` and `evaluate`: their arguments, and what they print.

Nothing heavy is loaded until the arguments have been read, so that `--help` answers at once.
"""

import argparse
import logging
import os
import shutil
import signal
import sys
import textwrap
import warnings
from pathlib import Path
from typing import Any, NoReturn

from feature_transfer.errors import InputError

#: Each command's purpose, and its default output.
COMMANDS = {
    "predict": (
        "Write every row of a table back, with a prediction and an interval. It learns from the "
        "labels that the table has, or starts from a saved prior.",
        "predictions.csv",
    ),
    "pretrain": ("Learn a prior from a table's tasks, and save it for later tables.", "prior.npz"),
    "evaluate": (
        "Measure on held-out tasks whether transfer beats its rivals, and draw what was learnt.",
        "evaluation",
    ),
}
EXAMPLES = """\
a long table:  feature-transfer {command} sales.csv --task store --targets sales
a wide table:  feature-transfer {command} crops.xlsx --targets "yield_*"
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See {self.prog} --help.\n")


def parser_for(command: str) -> argparse.ArgumentParser:
    """Return a command's parser. An option that is not given is left out of its result."""
    purpose, output = COMMANDS[command]
    parser = _Parser(
        prog=f"feature-transfer {command}",
        usage="%(prog)s TABLE [--task COLUMN] --targets COLUMN ... [-o OUTPUT] [options]",
        description=textwrap.fill(purpose, 78),
        epilog=EXAMPLES.format(command=command),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("table", metavar="TABLE", type=Path, help="a CSV, Excel, Parquet or NPZ file, or a folder")
    add("-o", "--output", type=Path, default=Path(output), help=f"default: {output}")
    if command == "predict":
        add("--prior", metavar="FILE", type=Path, default=None, help="which pretrain has saved")
        add("--level", type=float, default=0.9, help="of the intervals (default: 0.9)")
    if command == "evaluate":
        add("--n", nargs="+", help="the numbers of labels to try (default: 2 to 200)")
        add("--split", help="auto, random, or order to hold out the last rows")
        add("--held-out", metavar="SHARE", help="of rows that tasks have in common (default: 0.4)")
        add("--folds", help="tasks are held out in this many groups (default: 4)")
        add("--draws", help="of labels, for each task and n (default: 10)")
        add("--ridgeless", action="store_true", help="also try the paper's RP, OFP and EEP")
        add("--seed", type=int, default=0, help="default: 0")

    add = parser.add_argument_group("columns (names may hold * and ?)").add_argument
    several: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+", "action": "extend"}
    add("--task", metavar="COLUMN", help="names each row's task, in a long table")
    add("--targets", "--target", **several, help="the labels, of which any may be blank")
    add("--ignore", **several, help="columns that are not features")
    add("--features", **several, help="default: all others, but ids and free text")
    add("--categories", **several, help="columns whose numbers are codes")

    add = parser.add_argument_group("cells").add_argument
    add("--missing", metavar="TEXT", nargs="+", action="extend", help="more marks for a gap")
    add("--separator", metavar="MARK", help="default: found from the header")
    add("--decimal", metavar="MARK", help="default: found from the numbers")
    add("--thousands", metavar="MARK", help="as in 1,009")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    add("--sheet", metavar="NAME", help="of a workbook")
    return parser


def run(command: str, arguments: list[str]) -> None:
    """Run a command. Bad input ends it with one message."""
    options = vars(parser_for(command).parse_args(arguments))
    _print_notes()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no partial file stays
    status = 0
    try:
        from feature_transfer import own_data

        getattr(own_data, command)(**options)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        status = 1
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr, flush=True)
        status = 130
    # Unloading torch would take half a second, and Arrow's reading threads may still be at work.
    os._exit(status)


class _Notes(logging.Handler):
    """Prints each message once, wrapped to the terminal. A table is read several times."""

    def __init__(self) -> None:
        super().__init__()
        self.printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message in self.printed:
            return
        self.printed.add(message)
        if sys.stdout.isatty():
            indent = "    " if message.startswith(" ") else ""
            width = min(shutil.get_terminal_size().columns, 100)
            message = textwrap.fill(
                message, width, subsequent_indent=indent, break_on_hyphens=False
            )
            message = f"\r\x1b[K{message}"  # in place of a progress bar
        print(message, flush=True)


def _print_notes() -> None:
    log = logging.getLogger("feature_transfer")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
