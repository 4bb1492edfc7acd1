"""The command seqpar-import."""

import argparse
import os
import shlex
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from seqpar._errors import Error
from seqpar._progress import draw, has_terminal

DTYPES = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        sys.exit(f"{self.prog}: error: {message}")


def write_whole(path: Path, text: str) -> None:
    if str(path) == "-":
        sys.stdout.write(text)
        return
    if path.exists() and not path.is_file():
        path.write_text(text)
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def show_progress(step: str) -> None:
    if has_terminal():
        draw(step)


def run_import(options: argparse.Namespace) -> tuple[str, list[Path]]:
    """Returns the module, and the files of the checkpoint that it fits."""
    try:
        show_progress("seqpar-import: loading PyTorch")
        try:
            import torch

            from seqpar._importer.folder import find_checkpoint, import_folder
        except ImportError as error:
            raise Error(f"{error}; install seqpar[diffusers]") from None
        show_progress("seqpar-import: tracing the model")
        dtype = getattr(torch, DTYPES[options.dtype]) if options.dtype else None
        checkpoint = find_checkpoint(options.folder, options.variant)
        module = import_folder(options.folder, checkpoint, options.example, dtype)
        return module, checkpoint
    finally:
        show_progress("")


def main(words: list[str] | None = None) -> None:
    parser = Parser(
        prog="seqpar-import",
        description="Turns a diffusers model folder into a module for seqpar-compile.",
        epilog="example: seqpar-import MiniMax-H3/transformer -o h3.mlir",
    )
    parser.add_argument("folder", type=Path, metavar="MODEL_DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODULE")
    parser.add_argument(
        "--example",
        type=Path,
        metavar="FILE",
        help="a safetensors file of arguments, of which the shapes and dtypes are read",
    )
    parser.add_argument(
        "--dtype",
        choices=DTYPES,
        help="to compute in; by default that of each weight, or f32 if there are none",
    )
    parser.add_argument(
        "--variant",
        default="",
        metavar="NAME",
        help="of the checkpoint, such as fp16; by default the plain or the only one",
    )
    parser.add_argument(
        "--version", action="version", version=f"seqpar {version('seqpar')}"
    )
    warnings.formatwarning = lambda text, *_, **__: f"{parser.prog}: warning: {text}\n"
    options = parser.parse_args(words)
    try:
        module, checkpoint = run_import(options)
        write_whole(options.output, module)
    except KeyboardInterrupt:
        parser.error("interrupted")
    except Error as error:
        parser.error(str(error))
    except OSError as error:
        parser.error(f"cannot write '{options.output}': {error.strerror}")
    if options.variant:
        option = f"--weights {shlex.quote(str(checkpoint[0]))}"
        print(f"{parser.prog}: note: run the module with {option}", file=sys.stderr)
