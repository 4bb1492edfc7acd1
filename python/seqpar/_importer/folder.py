"""Imports a diffusers model folder, without reading its weights."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from seqpar import _native
from seqpar._dtypes import DTYPES
from seqpar._errors import Error
from seqpar._importer.examples import EXAMPLES
from seqpar._importer.export import export, name_arguments
from seqpar._importer.module import write_module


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


def read_header(path: Path) -> dict[str, torch.Tensor]:
    """Returns each tensor of a safetensors file on the meta device."""
    try:
        with safe_open(path, "pt") as file:
            slices = {it: file.get_slice(it) for it in file.keys()}  # noqa: SIM118
            kinds = {
                name: (it.get_dtype(), it.get_shape()) for name, it in slices.items()
            }
    except (OSError, SafetensorError) as error:
        raise explain(path, error) from None
    for name, (dtype, _) in kinds.items():
        if dtype not in DTYPES:
            raise Error(f"'{name}' in '{path}' has the unsupported dtype {dtype}")
    return {
        name: torch.empty(shape, dtype=DTYPES[dtype], device="meta")
        for name, (dtype, shape) in kinds.items()
    }


def read_checkpoint(folder: Path) -> dict[str, torch.Tensor]:
    if any(folder.glob("[!.]*.safetensors")) or any(
        folder.glob("[!.]*.safetensors.index.json")
    ):
        files = _native.find_checkpoint_files(folder)
        shards = [it for it in files if it.suffix != ".json"]
        if not shards:
            raise Error(f"'{files[0]}' names no shard")
        return {name: it for file in shards for name, it in read_header(file).items()}
    if others := [*folder.glob("*.bin"), *folder.glob("*.gguf")]:
        raise Error(f"'{others[0]}' is not supported; convert it to safetensors")
    return {}


def build_model(folder: Path) -> Any:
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
    try:
        with accelerate.init_empty_weights(include_buffers=False):
            return create.from_config(config).eval()
    except Exception as error:
        raise Error(
            f"diffusers cannot build a model from '{folder}/config.json': {error}"
        ) from None


def choose_weights(
    model: Any, folder: Path, dtype: torch.dtype | None
) -> dict[str, torch.Tensor]:
    stored, own = read_checkpoint(folder), model.state_dict()
    if stored and dtype:
        raise Error(
            f"the checkpoint in '{folder}' decides the dtypes; leave out --dtype"
        )
    exempt = set(getattr(model, "_keep_in_fp32_modules", None) or [])
    chosen = {}
    for name, tensor in own.items():
        if stored and name not in stored:
            raise Error(f"the checkpoint in '{folder}' has no tensor '{name}'")
        if stored and stored[name].shape != tensor.shape:
            raise Error(
                f"'{name}' has the shape {list(stored[name].shape)} in the checkpoint, "
                f"but {list(tensor.shape)} by config.json"
            )
        if stored and stored[name].is_floating_point() != tensor.is_floating_point():
            raise Error(f"'{name}' has the unsupported dtype {stored[name].dtype}")
        converts = (
            dtype and tensor.is_floating_point() and not exempt & set(name.split("."))
        )
        chosen[name] = stored.get(name, tensor.to("meta", dtype if converts else None))
    return chosen


def import_folder(
    folder: Path, example: Path | None = None, dtype: torch.dtype | None = None
) -> str:
    model = build_model(folder)
    buffers = dict(model.named_buffers(remove_duplicate=False))
    model.load_state_dict(choose_weights(model, folder, dtype), assign=True)
    model.to("meta")
    name = type(model).__name__
    if not example and name not in EXAMPLES:
        raise Error(f"the arguments of {name} are not known; give them with --example")
    try:
        tensors = read_header(example) if example else EXAMPLES[name](model)
    except (TypeError, ValueError) as error:
        raise Error(f"'{folder}/config.json' gives no working model: {error}") from None
    try:
        arguments = name_arguments(model, (), tensors)
    except TypeError as error:
        raise Error(
            f"'{example}' does not fit the arguments of {name}: {error}"
        ) from None
    return write_module(export(model, arguments, buffers), None)
