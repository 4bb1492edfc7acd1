"""Runs the real tools on real ranks."""

import json
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import ml_dtypes  # noqa: F401 (lets safetensors read bf16)
import numpy as np
from host_kernels import build_host_kernels
from safetensors.numpy import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK_LOOP = EXAMPLES / "block-loop.mlir"
TOOLS = Path(os.environ.get("SEQPAR_TOOLS", ROOT / "build" / "bin"))

DOUBLES = TOOLS.parent / "test" / "cuda" / "doubles"
HAS_CUDA = (TOOLS.parent / "lib" / "libSeqparRuntimeCuda.so").exists()

# A read of undefined memory then shows as a NaN.
os.environ["SEQPAR_POISON_MEMORY"] = "1"

# Only a hang takes this long.
PATIENCE = 300


def execute(*command, **options):
    return subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        **options,
    )


def tool(name, *arguments, **options):
    return execute(TOOLS / name, *arguments, **options)


def mpirun(*commands, **options):
    """Starts one rank of seqpar-run for each list of arguments."""
    words = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
    words += ["--mca", "mca_base_param_files", ROOT / "test" / "openmpi.conf"]
    for arguments in commands:
        words += ["-n", "1", TOOLS / "seqpar-run", *arguments, ":"]
    return execute(*words[:-1], **options)


def use_doubles(**settings):
    """Returns an environment in which the doubles stand in for CUDA."""
    variables = {f"SEQPAR_DOUBLES_{it.upper()}": str(settings[it]) for it in settings}
    return {**os.environ, "LD_LIBRARY_PATH": str(DOUBLES), **variables}


def find_processes(text):
    """The words of each command that has `text`, by the id of its process."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if text in (command := path.read_text(errors="replace")):
                found[int(path.parent.name)] = command.split("\0")
    return found


def find_blocks(page, language):
    """A manual page's code, but for that below a comment on why it is not run."""
    pattern = rf"(?ms)^(<!-- not run: [^\n]+ -->\n)?```{language}\n(.*?)^```"
    blocks = re.findall(pattern, (ROOT / page).read_text())
    return [text for reason, text in blocks if not reason]


def add_mesh(source, axes):
    mesh = ", ".join(f"{axis} = ?" for axis in axes)
    header = f"module attributes {{seqpar.mesh = #seqpar.mesh<{mesh}>}}"
    aliases, _, functions = source.partition("func.func")
    return f"{aliases}{header} {{\nfunc.func{functions}\n}}"


def assert_fails(result, *texts):
    assert result.returncode == 1, result.stderr
    for text in texts:
        assert text in result.stderr


def save(path, tensors):
    save_file({name: np.asarray(it, order="C") for name, it in tensors.items()}, path)
    return path


def random(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def find_visible(
    shape,
    causal=False,
    documents=None,
    key_mask=None,
    window=(None, None),
    bias=None,
    block_mask=None,
    block_size=None,
):
    """Returns which scores count, as [batch, heads, queries, keys]."""
    query, key = np.indices(shape[2:])
    visible = np.ones(shape, bool)
    if causal:
        visible &= key <= query
    if documents is not None:
        of_query, of_key = np.searchsorted(documents, [query, key], side="right")
        visible &= of_query == of_key
    if key_mask is not None:
        visible &= key_mask[:, None, None, :]
    for bound, distance in zip(window, (query - key, key - query), strict=True):
        visible &= bound is None or distance <= bound
    if bias is not None:
        visible &= bias if bias.dtype == bool else bias != -np.inf
    if block_mask is not None:
        visible &= block_mask[:, :, query // block_size, key // block_size]
    return visible


def attend(q, k, v, scale=None, *masks, bias=None, **options):
    """Plain attention in f64, on [batch, rows, heads, head size]."""
    q, k, v = (it.astype(np.float64).transpose(0, 2, 1, 3) for it in (q, k, v))
    k, v = (np.repeat(it, q.shape[1] // it.shape[1], axis=1) for it in (k, v))
    scores = q @ k.swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
    visible = find_visible(scores.shape, *masks, bias=bias, **options)
    if bias is not None and bias.dtype != bool:
        scores += bias.astype(np.float64)
    largest = scores.max(axis=3, keepdims=True, initial=-1e300, where=visible)
    weights = np.exp(np.where(visible, scores - largest, -np.inf))
    sums = weights.sum(axis=3, keepdims=True)
    return (weights / np.where(sums == 0, 1, sums) @ v).transpose(0, 2, 1, 3)


def compute_block_loop(x, layers):
    for _ in range(layers):
        x = x + attend(x, -x, np.tanh(x))
    return x


@dataclass
class Forward:
    """What one forward gave: each rank's results, or the error."""

    ranks: list
    error: str | None
    collectives: dict

    def __getitem__(self, name):
        assert self.error is None, self.error
        return self.ranks[0][name]

    def on_each_rank(self, name):
        assert self.error is None, self.error
        return [results[name] for results in self.ranks]


class Program:
    """A module, compiled for one mesh."""

    def __init__(self, folder, source, *options, **mesh):
        self.folder = folder
        self.size = int(np.prod(list(mesh.values())))
        self.artifact = folder / "program.so"
        self.numbers = count()
        if isinstance(source, str):
            (folder / "program.mlir").write_text(
                add_mesh(source, mesh) if mesh else source
            )
            source = folder / "program.mlir"
        sizes = [f"--mesh={axis}={size}" for axis, size in mesh.items()]
        result = tool("seqpar-compile", source, "-o", self.artifact, *sizes, *options)
        assert result.returncode == 0, result.stderr

        self.environment = dict(os.environ)
        if "--device=cuda" in options:
            kernels = folder / "kernels.so"
            pipeline = [
                f"{it}=false" for it in ("hoist", "pack") if f"--no-{it}" in options
            ]
            if mesh:
                pipeline.append(f"mesh={','.join(f'{it}={mesh[it]}' for it in mesh)}")
            build_host_kernels(TOOLS, source, kernels, pipeline)
            self.environment = use_doubles(
                kernels=kernels, log=folder / "log", folder=folder
            )

    def read_log(self, rank=0):
        """What the doubles saw in the last run, as (stream, event)."""
        lines = (self.folder / f"log.{rank}").read_text().splitlines()
        return [tuple(line.split(maxsplit=1)) for line in lines]

    def save_input(self, tensors):
        """Takes the tensors of all ranks, or a list with those of each."""
        stem = self.folder / f"in{next(self.numbers)}"
        if isinstance(tensors, dict):
            return save(stem, tensors)
        for rank, own in enumerate(tensors):
            save(f"{stem}.{rank}", own)
        return f"{stem}.{{rank}}"

    def start(self, *words, **settings):
        changed = use_doubles(**settings) if settings else {}
        return tool("seqpar-run", *words, env=self.environment | changed)

    def run_all(self, inputs, *options, **settings):
        """Runs the forwards in the same processes. `settings` are for the doubles."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        outputs = [f"{self.folder}/out{next(self.numbers)}" for _ in inputs]
        files = []
        for tensors, output in zip(inputs, outputs, strict=True):
            files += ["--input", self.save_input(tensors)]
            files += ["--output", f"{output}.{{rank}}"]
        words = [self.artifact, "--report", report, *files, *options]
        self.result = result = self.start(*words, **settings)
        assert report.exists(), result.stderr
        calls = json.loads(report.read_text())["calls"]
        assert calls, result.stderr
        assert result.returncode == any(call["error"] for call in calls), result.stderr

        forwards = []
        for call, output in zip(calls, outputs, strict=False):
            paths = [Path(f"{output}.{rank}") for rank in range(self.size)]
            if call["error"]:
                assert call["error"] in result.stderr
                assert not any(path.exists() for path in paths)
                paths = []
            ranks = [load_file(path) for path in paths]
            forwards.append(Forward(ranks, call["error"], call["collectives"]))
        return forwards

    def run(self, tensors, *options, **settings):
        return self.run_all([tensors], *options, **settings)[0]

    def __call__(self, *arguments, options=()):
        """Runs an entry whose arguments have their default names."""
        return self.run({f"arg{i}": it for i, it in enumerate(arguments)}, *options)


def assert_same_bits(forwards, others):
    for forward, other in zip(forwards, others, strict=True):
        assert forward.error is None, forward.error
        for ours, theirs in zip(forward.ranks, other.ranks, strict=True):
            assert {name: (it.shape, it.tobytes()) for name, it in ours.items()} == {
                name: (it.shape, it.tobytes()) for name, it in theirs.items()
            }
