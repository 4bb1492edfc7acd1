"""What Dynamo calls in place of one of its graphs.

A graph with an attention gets a recipe, and any other runs in PyTorch as it is. Each
rank traces on its own, so the ranks may find at a meeting that their programs differ.
The recipe is then given up, which is safe since it has changed no input yet. All try
again with one for these very sizes, or run the graph in PyTorch if some rank already
has.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch.fx import GraphModule

from seqpar._backend.binding import WeightBinder
from seqpar._backend.breaks import describe_break
from seqpar._backend.calls import Call
from seqpar._backend.inputs import Input, fix_sizes, read_inputs
from seqpar._backend.meetings import PartMeeting, Verdict
from seqpar._backend.numbers import evaluate
from seqpar._backend.recipe import Recipe
from seqpar._backend.recipe_cache import find_recipe
from seqpar._backend.remarks import Place, Remark
from seqpar._backend.session import Session
from seqpar._backend.tracing import may_attend
from seqpar._errors import Error, UnsupportedError, describe_error
from seqpar._progress import PROGRESS

MOST_FIXED_SIZES = 8


class Interruption(Exception):
    """Ends a recipe early. It has changed no input until its last part is over."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Runner:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.binders = [WeightBinder(it) for it in recipe.parts]
        self.remarks: list[Remark] | None = None
        """With those of the compiler, once that has run."""

    def prepare(self, session: Session) -> list[Remark]:
        if self.remarks is None:
            remarks, place = list(self.recipe.remarks), self.recipe.device
            for part in self.recipe.parts:
                assert place
                program = session.find_program(part, session.choose_device(place))
                remarks += program.list_remarks(part)
            self.remarks = remarks
        return self.remarks

    def run(self, session: Session, call: Call, values: Sequence[Any]) -> Any:
        def run_part(i: int, *given: Sequence[Any]) -> Any:
            assert recipe.device
            part, binder = recipe.parts[i], self.binders[i]
            meeting = PartMeeting(session, call, part, binder, recipe.device, given)
            if isinstance(outcome := meeting.hold(), Verdict):
                raise Interruption(outcome)
            return outcome

        recipe = self.recipe
        assert recipe.module
        # The trace has made autocast's conversions explicit.
        with torch._C._DisableAutocast(), torch.no_grad():
            return recipe.module.forward(run_part, evaluate, *values)


def find_extent(tensor: torch.Tensor) -> tuple[int, int]:
    start = tensor.data_ptr()
    if tensor.is_contiguous():
        return start, start + tensor.nbytes
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    last = sum((size - 1) * stride for size, stride in steps)
    return start, start + (last + 1) * tensor.itemsize


def changes_two_at_once(changed: list[int], values: Sequence[Any]) -> bool:
    """The trace took all inputs to be apart, and Dynamo does not guard that."""
    extents = sorted(
        (*find_extent(it), i in changed)
        for i, it in enumerate(values)
        if torch.is_tensor(it) and it.numel()
    )
    end_of_all = end_of_changed = 0
    for start, end, is_changed in extents:
        if start < (end_of_all if is_changed else end_of_changed):
            return True
        end_of_all = max(end_of_all, end)
        end_of_changed = max(end_of_changed, end * is_changed)
    return False


def needs_gradients(module: GraphModule) -> bool:
    """Without them, a result may still be an input that has a history."""
    switches = module.graph.find_nodes(
        op="call_function", target=torch._C._set_grad_enabled
    )
    results = module.graph.output_node().all_input_nodes
    return (torch.is_grad_enabled() or any(it.args[0] for it in switches)) and any(
        getattr(it.meta.get("example_value"), "requires_grad", False) for it in results
    )


class CompiledGraph:
    """It is made while Dynamo still takes guards, and does not keep a session alive."""

    def __init__(
        self,
        source: GraphModule,
        examples: Sequence[Any],
        sequence: Mapping[str, int],
        tensors: Mapping[str, torch.Tensor],
    ) -> None:
        """`tensors` are the model's arguments, whatever the graph calls them."""
        self.source = source
        reason = source.compile_subgraph_reason
        self.own_break = [describe_break(reason)] if reason.graph_break else []  # type: ignore[union-attr]
        self.inputs = read_inputs(source)
        self.sequence = {
            i: dim
            for name, dim in sequence.items()
            for i, it in enumerate(self.inputs)
            if it.is_tensor
            and (examples[i] is tensors[name] if name in tensors else it.name == name)
            and -it.value.ndim <= dim < it.value.ndim
        }
        self.needs_gradients = needs_gradients(source)
        self.runner = Runner(
            self.make_recipe(self.inputs) if may_attend(source) else Recipe()
        )
        self.fixed: dict[str, Runner] = {}

    @property
    def attends(self) -> bool:
        return bool(self.runner.recipe.parts or self.runner.recipe.remarks)

    @cached_property
    def place(self) -> Place:
        nodes = [it for it in self.source.graph.nodes if Place.of(it).line]
        attentions = [it for it in nodes if "attention" in str(it.target)]
        return Place(line=Place.of((attentions or nodes)[0]).line) if nodes else Place()

    def give_up(self, reason: str) -> Remark:
        text = f"all of this graph runs in PyTorch, on every rank, since {reason}"
        return Remark(self.place, text)

    def make_recipe(self, inputs: list[Input]) -> Recipe:
        if self.needs_gradients:
            return Recipe(remarks=[self.give_up("it needs gradients")])
        try:
            with PROGRESS.showing("lowering the graph"):
                return find_recipe(self.source, inputs, self.sequence)
        except UnsupportedError as error:
            reason = str(error)
        except (Error, MemoryError, Warning):
            raise
        except Exception as error:
            first_line = describe_error(error).partition("\n")[0]
            reason = f"it cannot be traced to ATen ops: {first_line}"
        return Recipe(remarks=[self.give_up(reason)])

    def run_fixed(self, session: Session, call: Call, values: Sequence[Any]) -> Any:
        """Ranks that traced at different times know different things of the sizes.

        A graph for these very sizes is the same on all of them.
        """
        recipe, values = self.runner.recipe, list(values)
        if not recipe.changed and not recipe.has_shared_results:
            values = [it.contiguous() if torch.is_tensor(it) else it for it in values]
        inputs = fix_sizes(self.inputs, values)
        key = str(
            [
                (it.value.shape, it.value.stride()) if it.is_tensor else it.value
                for it in inputs
            ]
        )
        if key not in self.fixed:
            if len(self.fixed) == MOST_FIXED_SIZES:
                del self.fixed[next(iter(self.fixed))]
            self.fixed[key] = Runner(self.make_recipe(inputs))
        if not (runner := self.fixed[key]).recipe.module:
            raise Error(
                f"the ranks called different programs: {runner.recipe.remarks[0]}"
            )
        results = runner.run(session, call, values)
        text = "the ranks have traced this differently, so they compile for each size"
        call.remarks.add(Remark(self.place, text, is_of_pytorch=False))
        return results

    def run_together(self, session: Session, call: Call, values: Sequence[Any]) -> Any:
        for attempt in (self.runner.run, self.run_fixed):
            try:
                return attempt(session, call, values)
            except Interruption as interruption:
                if interruption.verdict is Verdict.ALONE:
                    call.is_alone = True
                    call.remarks.add(self.give_up("another rank ran no attention"))
                    return self.source(*values)
        # Earlier calls may have taught the ranks to cut the model differently.
        call.needs_new_traces = True
        raise Error(
            "the ranks called different programs: their models differ in an attribute "
            "or a layer, or have taken different branches"
        )

    def run(self, session: Session, call: Call, values: Sequence[Any]) -> Any:
        if not self.attends:
            call.causes.add(*self.own_break)
            if self.place.line:
                text = "a graph without attention runs in PyTorch"
                call.causes.add(Remark(self.place, text))
            return self.source(*values)
        call.begin_attention(self.own_break)
        try:
            call.remarks.add(*self.runner.prepare(session))
        except UnsupportedError as error:
            self.runner = Runner(Recipe(remarks=[self.give_up(str(error))]))
            call.remarks.add(*self.runner.prepare(session))
        recipe = self.runner.recipe
        call.causes.add(*recipe.causes)
        if not recipe.module or call.is_alone:
            return self.source(*values)
        if recipe.changed and changes_two_at_once(recipe.changed, values):
            call.remarks.add(self.give_up("it changes one of two inputs that overlap"))
            return self.source(*values)
        return self.run_together(session, call, values)
