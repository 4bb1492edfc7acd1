"""Imports a diffusers model folder, without reading its weights."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open

from seqpar import _native
from seqpar._dtypes import DTYPES
from seqpar._errors import Error
from seqpar._importer.conversions import convert_parameters
from seqpar._importer.examples import EXAMPLES
from seqpar._importer.export import export, name_arguments
from seqpar._importer.module import write_module


class Stored(NamedTuple):
    """A tensor in a file, whose dtype matters only if the tensor is used."""

    name: str
    path: Path
    dtype: str
    shape: list[int]

    def make_meta(self) -> torch.Tensor:
        if self.dtype not in DTYPES:
            raise Error(
                f"'{self.name}' in '{self.path}' has the unsupported dtype {self.dtype}"
            )
        return torch.empty(self.shape, dtype=DTYPES[self.dtype], device="meta")


def explain(path: Path, error: Exception) -> Error:
    with suppress(OSError), path.open("rb") as file:
        if file.read(23) == b"version https://git-lfs":
            return Error(f"'{path}' is a Git LFS pointer; run 'git lfs pull'")
    return Error(f"cannot read '{path}': {error}")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, RecursionError, ValueError) as error:
        raise explain(path, error) from None


def read_header(path: Path) -> dict[str, Stored]:
    try:
        with safe_open(path, "pt") as file:
            slices = {it: file.get_slice(it) for it in file.keys()}  # noqa: SIM118
            return {
                name: Stored(name, path, it.get_dtype(), it.get_shape())
                for name, it in slices.items()
            }
    except (OSError, SafetensorError) as error:
        raise explain(path, error) from None


def read_example(path: Path) -> dict[str, torch.Tensor]:
    return {name: it.make_meta() for name, it in read_header(path).items()}


def find_checkpoint(folder: Path, variant: str) -> list[Path]:
    """Returns its files, of which the first names it. There may be none."""
    patterns = ["[!.]*.safetensors", "[!.]*.safetensors*.index.*json"]
    if any(file for it in patterns for file in folder.glob(it)):
        return _native.find_checkpoint_files(folder, variant)
    if others := [*folder.glob("*.bin"), *folder.glob("*.gguf")]:
        raise Error(f"'{others[0]}' is not supported; convert it to safetensors")
    if variant:
        raise Error(f"'{folder}' holds no checkpoint, and so no variant '{variant}'")
    return []


def read_checkpoint(files: list[Path]) -> dict[str, Stored]:
    shards = [it for it in files if it.suffix != ".json"]
    if files and not shards:
        raise Error(f"'{files[0]}' names no shard")
    return {name: it for file in shards for name, it in read_header(file).items()}


def build_model(folder: Path, dtype: torch.dtype | None) -> Any:
    """Only the buffers get memory, since the checkpoint may lack them."""
    try:
        import accelerate
        import diffusers
    except ImportError as error:
        raise Error(f"{error}; install seqpar[diffusers]") from None
    config = read_json(folder / "config.json")
    name = config.get("_class_name") if isinstance(config, dict) else None
    kind: Any = getattr(diffusers, str(name), None)
    if not (isinstance(kind, type) and issubclass(kind, torch.nn.Module)):
        raise Error(f"'{folder}/config.json' names no model of diffusers: {name}")
    create: Any = kind
    usual = torch.get_default_dtype()
    try:
        # As in from_pretrained, where this decides the dtypes of some buffers.
        torch.set_default_dtype(dtype or usual)
        with accelerate.init_empty_weights(include_buffers=False):
            return create.from_config(config).eval()
    except Exception as error:
        raise Error(
            f"diffusers cannot build a model from '{folder}/config.json': {error}"
        ) from None
    finally:
        torch.set_default_dtype(usual)


def match_weights(
    model: Any, stored: dict[str, Stored], folder: Path
) -> dict[str, torch.Tensor]:
    weights = {}
    for name, tensor in model.state_dict().items():
        if name not in stored:
            raise Error(f"the checkpoint in '{folder}' has no tensor '{name}'")
        weights[name] = weight = stored[name].make_meta()
        if weight.shape != tensor.shape:
            raise Error(
                f"'{name}' has the shape {list(weight.shape)} in the checkpoint, "
                f"but {list(tensor.shape)} by config.json"
            )
        if weight.is_floating_point() != tensor.is_floating_point():
            raise Error(f"'{name}' has the unsupported dtype {weight.dtype}")
    return weights


def cast_weights(
    model: Any, weights: dict[str, torch.Tensor], dtype: torch.dtype | None
) -> dict[str, torch.Tensor]:
    exempt = set(getattr(model, "_keep_in_fp32_modules", None) or [])

    def choose_dtype(name: str, weight: torch.Tensor) -> torch.dtype:
        if not dtype or not weight.is_floating_point():
            return weight.dtype
        return torch.float32 if exempt & set(name.split(".")) else dtype

    return {name: it.to("meta", choose_dtype(name, it)) for name, it in weights.items()}


def import_folder(
    folder: Path,
    checkpoint: list[Path],
    example: Path | None = None,
    dtype: torch.dtype | None = None,
) -> str:
    stored = read_checkpoint(checkpoint)
    model = build_model(folder, dtype if checkpoint else None)
    buffers = dict(model.named_buffers(remove_duplicate=False))
    weights = match_weights(model, stored, folder) if checkpoint else model.state_dict()
    model.load_state_dict(cast_weights(model, weights, dtype), assign=True)
    model.to("meta")
    name = type(model).__name__
    if not example and name not in EXAMPLES:
        raise Error(f"the arguments of {name} are not known; give them with --example")
    try:
        tensors = read_example(example) if example else EXAMPLES[name](model)
    except (TypeError, ValueError) as error:
        raise Error(f"'{folder}/config.json' gives no working model: {error}") from None
    try:
        arguments = name_arguments(model, (), tensors)
    except TypeError as error:
        raise Error(
            f"'{example}' does not fit the arguments of {name}: {error}"
        ) from None
    graph = export(model, arguments, buffers)
    if checkpoint:
        convert_parameters(graph, {name: it.dtype for name, it in weights.items()})
    return write_module(graph, None)
