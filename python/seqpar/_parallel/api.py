"""`seqpar.parallelize`, and finding a model's library."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import torch

from seqpar._attention import Plan
from seqpar._errors import Error
from seqpar._link import Link
from seqpar._ops.exchange import split_length
from seqpar._ops.plan import make_table
from seqpar._parallel.library import Library
from seqpar._parallel.model import ParallelModel
from seqpar._parallel.splits import apply_plan, list_parameters, unwrap
from seqpar._users import User, choose_degrees

M = TypeVar("M", bound=torch.nn.Module)


def is_from(library: str, kind: str, model: torch.nn.Module) -> bool:
    return library in sys.modules and isinstance(
        model, getattr(sys.modules[library], kind)
    )


def find_root(model: torch.nn.Module) -> torch.nn.Module:
    model = unwrap(model)
    is_wrapper = isinstance(model, torch.nn.parallel.DistributedDataParallel)
    return find_root(model.module) if is_wrapper else model  # type: ignore[arg-type]


def find_base(root: Any) -> Any:
    """PEFT calls the `forward` of this directly, past its hooks."""
    return root.get_base_model() if is_from("peft", "PeftModel", root) else root


def find_parallel_model(model: torch.nn.Module) -> ParallelModel | None:
    if not isinstance(model, torch.nn.Module):
        return None
    found: ParallelModel | None = vars(find_base(find_root(model))).get("_seqpar")
    return found


def attach(parallel: ParallelModel, root: torch.nn.Module, splits: Any) -> None:
    sites = parallel.sites
    model = sites.model
    if is_from("transformers", "PreTrainedModel", model):
        from seqpar._parallel.for_transformers import (
            Transformers,
            find_plain_stack,
            keep_all_tokens,
        )

        if splits is not None:
            raise Error("a model of transformers takes no 'splits'")
        owner, _ = find_plain_stack(model)
        names, parts = list_parameters(owner), partial(Transformers, sites)
        with parallel.attaching(owner, names, parts) as hook_root:
            hook_root(before=keep_all_tokens)
        return
    plan = getattr(model, "_cp_plan", None) if splits is None else splits
    if plan is None:
        raise Error(
            f"a {type(model).__name__} has no _cp_plan that says where its rows are "
            "split; pass one as 'splits', or use seqpar.compile, which needs none"
        )
    if not isinstance(plan, Mapping):
        raise Error(
            f"'splits' must be a dict by submodule, not a {type(plan).__name__}"
        )
    make_library: Callable[[], Library] = Library
    if "diffusers" in sys.modules:
        from seqpar._parallel.for_diffusers import Diffusers, amend_plan

        make_library = partial(Diffusers, sites, has_own_plan=splits is None)
        plan = amend_plan(model) if splits is None else plan
    apply = partial(apply_plan, sites, list(plan.items()), splits is not None)

    def attach_parts() -> Library:
        library = make_library()
        sites.calls_pytorch = not sites.known
        apply()
        return library

    with parallel.attaching(root, list_parameters(model), attach_parts) as hook_root:
        apply(hook_root)


def parallelize(
    model: M,
    *,
    ring: int = 1,
    ulysses: int | None = None,
    group: Any = None,
    splits: Mapping[str, Any] | None = None,
    attention: Callable[..., torch.Tensor] | str | None = None,
    timeout: float = 600,
    check_inputs: bool = True,
) -> M:
    """Has `model` split its rows over all ranks of `group`, in place, and returns it.

    Every rank passes the same whole arguments, and gets the whole results. `splits`
    says where rows are split and gathered, in the form of diffusers' `_cp_plan`, which
    is the default. `attention` is the kernel on each rank: by default the model's own,
    or a function like `scaled_dot_product_attention`, or "seqpar" for our engines.
    With `check_inputs`, ranks whose arguments or weights differ get an error. The
    other options are as for `seqpar.compile`.
    """
    # Among our engines, "seqpar" leaves the choice open.
    is_named = attention not in (None, "seqpar") and not callable(attention)
    user = User(group, timeout, attention if is_named else "auto")  # type: ignore[arg-type]
    with user.refusing("first call"):
        degrees = choose_degrees(ring, ulysses, user.ranks.size)
        if callable(attention) and ring > 1:
            raise Error(
                "a ring runs on our engines, and takes no function as 'attention'"
            )
        if not isinstance(model, torch.nn.Module):
            raise Error(f"expected a torch.nn.Module, and got a {type(model).__name__}")
        if find_parallel_model(model):
            raise Error("the model is parallelized already; call seqpar.release first")
        root = find_root(model)
        base = find_base(root)
        link = Link(user, *degrees, type(base).__name__)
        parallel = ParallelModel(base, link, attention, check_inputs)
        try:
            attach(parallel, root, splits)
            vars(base)["_seqpar"] = parallel
            parallel.undo.callback(vars(base).pop, "_seqpar")
        except BaseException:
            parallel.undo.close()
            raise
    return model


def get_plan(model: torch.nn.Module) -> Plan:
    """Returns the plan of the forward that a parallelized `model` is running.

    Its rows are those of the longest tensor that has been split so far.
    """
    parallel = find_parallel_model(model)
    if not parallel or not (forward := parallel.sites.forward):
        raise Error("only a parallelized model has a plan, and only within its forward")
    longest = max((len(it) for it in forward.streams.values()), default=0)
    rows = split_length(longest, parallel.link.size)
    return Plan(
        parallel.link, make_table(max(parallel.link.blocks, default=0), rows, rows)
    )
