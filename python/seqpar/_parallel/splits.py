"""Turns a plan in the form of diffusers' `_cp_plan` into hooks.

The plan maps patterns of module names to what is split or gathered there. In a mapping,
a string names an argument to split before the module runs, and an integer a result to
split after it. Any other entry lists the dimensions along which results are gathered.
Each tensor that the plan splits is a *stream*, and is numbered in the plan's order, so
all ranks number them alike without a message. The hooks only find the tensors, and
leave the work to the running `Forward`. Without one they change nothing, so the model
can still run whole.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import torch

from seqpar._errors import Error
from seqpar._parallel.forward import Forward, Site
from seqpar._parallel.sites import Sites, name_module


class Split(NamedTuple):
    dim: int
    ndim: int | None = None
    """A tensor with another number of dimensions stays whole."""
    may_broadcast: bool = False
    """Whether a size of 1 stands for all rows."""


class Stream(NamedTuple):
    split: Split
    number: int
    is_shared: bool
    """By the modules that a `*` names."""


Rule = Stream | tuple[Stream | None, ...]
"""For an argument or a result. A single stream also serves each tensor of a list."""


def list_parameters(module: torch.nn.Module) -> list[str]:
    """The names of the arguments that can be passed by position."""
    parameters = inspect.signature(type(module).forward).parameters.values()
    return [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD][1:]


def takes_keyword(module: torch.nn.Module, name: str) -> bool:
    parameters = inspect.signature(type(module).forward).parameters
    return name in parameters or any(
        it.kind == it.VAR_KEYWORD for it in parameters.values()
    )


def find_modules(
    model: torch.nn.Module, pattern: str
) -> list[tuple[str, torch.nn.Module]]:
    """A `*` stands for each member of a list."""
    found = [("", model)]
    for atom in pattern.split(".") if pattern else ():
        found = [
            (f"{name}.{key}".lstrip("."), child)
            for name, module in found
            for key, child in list_children(module)
            if atom in ("*", key)
        ]
    return found


def list_children(module: torch.nn.Module) -> Iterator[tuple[str, torch.nn.Module]]:
    """Looks through the wrappers of `torch.compile` and of checkpointing."""
    for key, child in module.named_children():
        if key in ("_orig_mod", "_checkpoint_wrapped_module"):
            yield from list_children(child)
        else:
            yield key, child


def unwrap(module: torch.nn.Module) -> torch.nn.Module:
    for key, child in module.named_children():
        if key in ("_orig_mod", "_checkpoint_wrapped_module"):
            return unwrap(child)
    return module


def split_value(forward: Forward, value: Any, rule: Rule | None) -> Any:
    if rule is None or value is None:
        return value
    if isinstance(value, list | tuple):
        rules = [rule] * len(value) if isinstance(rule, Stream) else rule
        if len(rules) != len(value):
            raise Error(
                f"the plan splits {len(rules)} tensors of a list of {len(value)}"
            )
        pieces = [split_value(forward, it, rules[i]) for i, it in enumerate(value)]
        return pieces if isinstance(value, list) else tuple(pieces)
    if not isinstance(rule, Stream):
        raise Error(f"the plan splits a list, but gets a {type(value).__name__}")
    split = rule.split
    if not isinstance(value, torch.Tensor) or split.ndim not in (None, value.ndim):
        return value
    if not -value.ndim <= split.dim < value.ndim:
        raise Error(f"the plan splits dimension {split.dim} of {list(value.shape)}")
    if split.may_broadcast and value.shape[split.dim] == 1:
        return value
    return forward.split(value, split.dim, rule.number, rule.is_shared)


class SplitArguments:
    def __init__(self, sites: Sites, names: list[str], rules: dict[str, Rule]) -> None:
        self.sites, self.names, self.rules = sites, names, rules

    def __call__(
        self, _: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if (forward := self.sites.forward) is None:
            return args, kwargs
        positional, kwargs = list(args), dict(kwargs)
        for name, rule in self.rules.items():
            if name in kwargs:
                kwargs[name] = split_value(forward, kwargs[name], rule)
            elif name in self.names[: len(args)]:
                place = self.names.index(name)
                positional[place] = split_value(forward, args[place], rule)
        return tuple(positional), kwargs


def list_results(output: Any, least: int, name: str) -> list[Any]:
    results = list(output) if isinstance(output, list | tuple) else [output]
    if len(results) < least or isinstance(output, dict):
        raise Error(
            f"the plan takes {least} results of {name}, which gives a "
            f"{type(output).__name__} of {len(results)}"
        )
    return results


def pack_results(results: list[Any], like: Any) -> Any:
    if isinstance(like, tuple):
        return type(like)(*results) if hasattr(like, "_fields") else tuple(results)
    return results if isinstance(like, list) else results[0]


class SplitResults:
    def __init__(self, sites: Sites, name: str, rules: dict[int, Rule]) -> None:
        self.sites, self.name, self.rules = sites, name, rules

    def __call__(self, _: torch.nn.Module, args: Any, output: Any) -> Any:
        if (forward := self.sites.forward) is None:
            return output
        results = list_results(output, max(self.rules) + 1, self.name)
        for place, rule in self.rules.items():
            results[place] = split_value(forward, results[place], rule)
        return pack_results(results, output)


class GatherResults:
    def __init__(
        self, sites: Sites, name: str, dims: list[int | None], siblings: list[Site]
    ) -> None:
        """A forward may run any one of the `siblings`, which a `*` has named."""
        self.sites, self.site, self.dims = sites, Site(name), dims
        self.siblings = siblings
        siblings.append(self.site)

    def __call__(self, _: torch.nn.Module, args: Any, output: Any) -> Any:
        if (forward := self.sites.forward) is None:
            return output
        results, call = list_results(output, len(self.dims), self.site.name), 0
        site = self.site
        if not site.records and not forward.tracker:
            site = next((it for it in self.siblings if it.records), site)
        for place, dim in enumerate(self.dims):
            if dim is not None and isinstance(results[place], torch.Tensor):
                results[place] = forward.gather(site, call, results[place], dim)
                call += 1
        return pack_results(results, output)


def read_split(entry: Any) -> Split:
    if isinstance(entry, Split):
        return entry
    if isinstance(entry, int):
        return Split(entry)
    if not hasattr(entry, "split_dim"):
        raise Error(
            f"a split must be a dimension or a ContextParallelInput, not {entry!r}"
        )
    return Split(entry.split_dim, entry.expected_dims)


def read_gather(entry: Any) -> int | None:
    if entry is None or isinstance(entry, int):
        return entry
    if not hasattr(entry, "gather_dim"):
        raise Error(
            f"a gather must be a dimension or a ContextParallelOutput, not {entry!r}"
        )
    return int(entry.gather_dim)


def apply_plan(
    sites: Sites,
    plan: Iterable[tuple[str, Any]],
    needs_all_modules: bool,
    hook_root: Callable[..., None] | None = None,
) -> None:
    """Hooks the submodules, or with `hook_root` only the model itself."""
    numbers = count()

    def read_rule(entry: Any, is_shared: bool) -> Rule:
        if isinstance(entry, Sequence) and not isinstance(entry, Split | str):
            return tuple(
                None if it is None else Stream(read_split(it), next(numbers), is_shared)
                for it in entry
            )
        return Stream(read_split(entry), next(numbers), is_shared)

    for pattern, entries in plan:
        modules = find_modules(sites.model, pattern)
        if not modules and needs_all_modules:
            raise Error(f"the plan names '{pattern}', which is no submodule")
        is_split = isinstance(entries, Mapping)
        rules = (
            {key: read_rule(it, "*" in pattern) for key, it in entries.items()}
            if is_split
            else {}
        )
        of_arguments = {key: it for key, it in rules.items() if isinstance(key, str)}
        of_results = {key: it for key, it in rules.items() if isinstance(key, int)}
        siblings: list[Site] = []
        for path, module in modules if bool(pattern) != bool(hook_root) else ():
            name, hook = name_module(path), hook_root or partial(sites.hook, module)
            for key in of_arguments if needs_all_modules else ():
                if not takes_keyword(unwrap(module), key):
                    raise Error(f"the plan splits '{key}', which {name} does not take")
            if of_arguments:
                names = list_parameters(unwrap(module))
                hook(before=SplitArguments(sites, names, of_arguments))
            if of_results:
                hook(after=SplitResults(sites, name, of_results))
            if not is_split:
                listed = entries if isinstance(entries, list | tuple) else [entries]
                dims = [read_gather(it) for it in listed]
                hook(after=GatherResults(sites, name, dims, siblings))
