"""The command seqpar-import."""

import argparse
import os
import sys
import warnings
from pathlib import Path
from typing import NoReturn

import torch

from seqpar._errors import Error
from seqpar._importer.folder import import_folder

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        sys.exit(f"{self.prog}: error: {message}")


def write_whole(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        path.write_text(text)
        return
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
        help="of the weights, if the folder has none; f32 by default",
    )
    warnings.formatwarning = lambda text, *_, **__: f"{parser.prog}: warning: {text}\n"
    options = parser.parse_args(words)
    try:
        text = import_folder(options.folder, options.example, DTYPES.get(options.dtype))
        write_whole(options.output, text)
    except Error as error:
        parser.error(str(error))
    except OSError as error:
        parser.error(f"cannot write '{options.output}': {error.strerror}")
