"""What the back end makes of Dynamo's graphs, in one process."""

import inspect
import math

import pytest
import seqpar
import stateful_modules
import torch
from models import Block, Formula
from seqpar._backend import graphs, programs
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("_without_gradients")
X = torch.randn(2, 5, 8)


def run(model, draw=lambda rows: [torch.randn(2, rows, 8)], **options):
    """Returns the statistics after two sizes."""
    compiled = seqpar.compile(model.eval(), **options)
    for rows in (7, 12):
        arguments = draw(rows)
        assert_close(compiled(*arguments), model(*arguments), atol=2e-5, rtol=1e-4)
    return seqpar.stats(compiled)


def find_line(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(i for i, it in enumerate(lines) if text in it)}"


class Mixer(nn.Module):
    def forward(self, x):
        x = x + x.sort(1).values
        return x - x.mean(1, keepdim=True)


class Centred(nn.Module):
    def forward(self, x):
        return x - x.mean(1, keepdim=True)


def test_op_that_we_lack_runs_in_pytorch_and_all_blocks_share_its_remark():
    found = run(nn.Sequential(*(it() for _ in range(4) for it in (Block, Mixer))))
    assert found["remarks"] == [
        f"{find_line(Mixer, 'sort')}, in '1': the rows are gathered between "
        "attentions, since seqpar lacks aten.sort and leaves it to PyTorch"
    ]
    # The parts after the first are one program.
    assert (found["collectives"]["lengths"], found["compilations"]) == (4, 2)


def test_op_that_costs_no_gather_gets_no_remark_but_is_not_strict():
    def forward(self, x):
        y = self.block(x.sort(1).values)
        return y.topk(2).values

    assert run(Formula(forward))["remarks"] == []
    with pytest.raises(seqpar.UnsupportedError) as raised:
        run(Formula(forward), strict=True)
    _, first, second = str(raised.value).splitlines()
    assert first.startswith(f"{find_line(forward, 'sort')}: seqpar lacks aten.sort")
    assert second.startswith(f"{find_line(forward, 'topk')}: seqpar lacks aten.topk")


def test_compilers_remark_is_in_the_terms_of_the_model():
    assert run(nn.Sequential(Block(), Centred(), Block()))["remarks"] == [
        f"{find_line(Centred, 'mean')}, in '1': the rows are gathered between "
        "attentions, since aten.mean is not known to treat each row on its own: "
        "it reduces over the rows"
    ]


def test_attention_that_stays_whole_gets_a_remark():
    [remark] = run(Block(), lambda rows: [torch.randn(rows, 1, 8)])["remarks"]
    assert remark.endswith("all of this attention, since its queries are one row")
    [remark] = run(Block(), sequence={"x": 0})["remarks"]
    assert remark.endswith("since its queries are not the sequence")


def test_break_gets_a_remark_only_between_attentions():
    def forward(self, x):
        x = x.abs() if x.square().sum() > 0 else x
        x = self.block(x)
        x = -x if x.square().amax() > 0 else x
        x = self.block(x)
        return x + 1 if x.square().mean() > 0 else x

    assert run(Formula(forward))["remarks"] == [
        f"{find_line(forward, 'amax')}: the graph breaks, so the rows are gathered: "
        "Data-dependent branching"
    ]
    with pytest.raises(seqpar.UnsupportedError) as raised:
        run(Formula(forward), strict=True)
    assert str(raised.value).count("the graph breaks") == 3
    compiled = seqpar.compile(Formula(forward), strict=True)
    for _ in range(2):
        with pytest.raises(seqpar.UnsupportedError, match="the graph breaks"):
            compiled(X)
    assert "a graph without attention" in str(raised.value)


def test_function_that_is_left_to_python_gets_a_remark():
    def forward(self, x):
        for _ in range(2):
            x = self.block(x[:, x[0, :, 0] < 9])
        return x

    remark, *others = run(Formula(forward))["remarks"]
    if torch.__version__ < "2.11":
        # It names the function, and apart from that the break.
        assert remark.startswith(f"{find_line(forward, 'def')}: a function runs in")
        assert others.pop().startswith(f"{find_line(forward, '< 9')}: the graph breaks")
    else:
        assert remark.startswith(f"{find_line(forward, '< 9')}: a function runs in")
    assert not others


def test_branch_on_data_in_a_loop_is_not_strict():
    def forward(self, x):
        for _ in range(2):
            x = self.block(x if x.square().sum() > 0 else -x)
        return x

    with pytest.raises(seqpar.UnsupportedError, match="a function runs in Python"):
        run(Formula(forward), strict=True)


def test_attention_that_is_hidden_from_us_gets_a_remark():
    def attend(x):
        return F.scaled_dot_product_attention(x, x, x)

    hidden = torch.compiler.disable(attend)

    def forward(self, x):
        x = torch.cond(x.sum() > 0, attend, attend, [self.block(x)])
        return hidden(x)

    assert {it.partition(": ")[0] for it in run(Formula(forward))["remarks"]} == {
        find_line(forward, it) for it in ("cond", "return")
    }


def split(x):
    return x.unflatten(-1, (2, 4)).transpose(1, 2)


def with_einsum(self, x, _):
    q = x.unflatten(-1, (2, 4))
    weights = (torch.einsum("bihd,bjhd->bhij", q, q.flip(3)) / 2).softmax(-1)
    return torch.einsum("bhij,bjhd->bihd", weights, q)


def with_padding(self, x, padding):
    q, hidden = split(x), padding[:, None, None]
    k = q.masked_fill(hidden.mT, math.nan)
    scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(hidden, -1e9)
    return F.dropout(scores.softmax(-1), 0.1, training=False) @ q


def with_bias(self, x, padding):
    q, i = split(x), torch.arange(x.shape[1])
    scores = (q @ q.mT + (i - i[:, None]) / 4) * 0.3
    return torch.where(i <= i[:, None], scores, -math.inf).softmax(3) @ q[..., :3]


def with_heads_in_the_batch(self, x, padding):
    q = split(x).flatten(0, 1)
    scores = q.bmm(q.mT).unflatten(0, (-1, 2)) - padding[:, None, None] * 0.5
    scores = scores + padding[:, None, None] * -2.0
    return scores.flatten(0, 1).softmax(-1).bmm(q)


def with_layers(self, x, padding):
    x = self.encoder(x, src_key_padding_mask=padding & padding[:, :1].logical_not())
    return self.attention(x, x, x)[0]


def draw_padded(rows):
    # No key of the last sequence is visible.
    padding = torch.arange(rows) >= torch.tensor([[rows], [rows - 3], [0]])
    return torch.randn(3, rows, 8), padding


def test_attention_that_is_spelt_out_is_fused():
    spellings = [with_einsum, with_padding, with_bias, with_heads_in_the_batch]
    model = Formula(
        lambda *args: [it(*args) for it in (*spellings, with_layers)],
        encoder=nn.TransformerEncoderLayer(8, 2, 16, batch_first=True),
        attention=nn.MultiheadAttention(8, 2, batch_first=True),
    )
    assert run(model, draw_padded, strict=True)["compilations"] == 1


def test_attention_that_cannot_be_fused_gets_a_remark():
    def forward(self, x):
        capped = (x @ x.mT).tanh().softmax(-1) @ x
        weights = (x @ x.mT).softmax(2)
        return capped, weights @ x, weights

    remarks = run(Formula(forward))["remarks"]
    assert [it.partition(": this attention is not fused")[0] for it in remarks] == [
        find_line(forward, it) for it in ("tanh", "softmax(2)")
    ]


def test_results_have_the_strides_and_the_memory_of_pytorchs():
    def forward(self, x):
        y = self.block(x)
        return y, y.clone(), y * 1, y.mT + 1, y[:, 1:], x.mT, y.as_strided([2], [3], 1)

    model = Formula(forward)
    ours, theirs = seqpar.compile(model)(X), model(X)
    assert_close(ours, theirs, check_stride=True)
    describe = stateful_modules.describe_sharing
    assert describe([X, ours]) == describe([X, theirs])


def test_changes_in_place_and_large_integers():
    def forward(self, x, y, seed):
        x.add_(self.block(x) * (seed**4 % 7))
        return x[:, 1:], y[:]

    model = Formula(forward)
    compiled, describe = seqpar.compile(model), stateful_modules.describe_sharing
    for is_shared in (True, False):
        outcomes = []
        for call in (compiled, model):
            x = X.clone()
            y = x.view_as(x) if is_shared else X
            outcomes.append([x, y, call(x, y, 1_000_003)])
        assert_close(*outcomes, atol=1e-4, rtol=0)
        assert describe(outcomes[0]) == describe(outcomes[1])
        assert compiled.collectives["all_gather"] == (not is_shared)


def test_sizes_and_numbers_that_depend_on_data():
    def forward(self, x):
        x = x.index_select(1, (x[0, :, 0] > -0.5).nonzero()[:, 0])
        torch._check(x.shape[1] > 1)
        return self.block(x * x.sum().item() / 9) * math.sqrt(x.shape[1] / 3)

    torch.manual_seed(0)
    with torch._dynamo.config.patch(
        capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True
    ):
        found = run(Formula(forward))
    assert (found["compilations"], found["remarks"]) == (1, [])


def test_weights_in_fp8_and_complex_tables():
    def forward(self, x):
        pairs = torch.view_as_complex((x @ self.stored.float()).unflatten(-1, (4, 2)))
        y = torch.view_as_real(pairs * self.turns.conj()).flatten(2)
        return torch.view_as_complex(self.block(y).unflatten(-1, (4, 2))).mT * 2j

    stored = nn.Buffer((torch.randn(8, 8) / 3).to(torch.float8_e4m3fn))
    model = Formula(forward, stored=stored, turns=torch.randn(4, dtype=torch.cfloat))
    run(model, strict=True)


def test_module_that_the_compiler_refuses_runs_in_pytorch(monkeypatch):
    find = programs.find_artifact
    monkeypatch.setattr(programs, "find_artifact", lambda it, a: find(f"{it} }}", a))
    [remark] = run(Block())["remarks"]
    assert "runs in PyTorch, on every rank, since the compiler refuses it" in remark


def test_random_modules_agree_with_eager_over_sequences_of_calls():
    stateful_modules.check_seeds(range(3))


@pytest.mark.parametrize("dynamic", [None, True])
def test_torch_compile(dynamic):
    class Normed(Block):
        def __init__(self):
            super().__init__()
            self.epsilon = 0.01

        def forward(self, x):
            return super().forward(x / (x.square().mean(-1, True) + self.epsilon))

    torch._dynamo.reset()
    model, texts = nn.Sequential(Normed(), Normed(), Normed()), []
    options = {"strict": True, "timeout": 7 + bool(dynamic)}
    compiled = torch.compile(model, backend="seqpar", dynamic=dynamic, options=options)
    for rows in (5, 7, 9):
        x = torch.randn(2, rows, 8)
        assert_close(compiled(x), model(x), atol=1e-4, rtol=0)
    model[1].epsilon = 2.0
    assert_close(compiled(x), model(x), atol=1e-4, rtol=0)
    texts = [it for it, _ in seqpar._models.find_session(compiled).programs]
    assert ["scf.for" in it for it in texts] == [True] * (1 if dynamic else 2) + [False]
    assert seqpar.stats(compiled)["collectives"]["all_gather"] == 1


def test_torch_compile_takes_functions_and_names_what_it_does_not_take():
    def attend(x, scale):
        return F.scaled_dot_product_attention(x, x, x) * scale

    def call(x=X, **keywords):
        torch._dynamo.reset()
        return torch.compile(attend, backend="seqpar", **keywords)(x, 3)

    compiled = torch.compile(attend, backend="seqpar", options={"strict": True})
    assert_close(compiled(X, 3), attend(X, 3))
    assert seqpar.stats(compiled)["compilations"] == 1
    for keywords, message in [
        ({"options": {"rings": 2}}, "no option 'rings'; it has ring, "),
        ({"options": {"ring": 2}}, "must be the number of ranks"),
        ({"mode": "max-autotune"}, "cannot take 'max-autotune'"),
    ]:
        with pytest.raises(seqpar.Error, match=message):
            call(**keywords)
    with torch.enable_grad(), pytest.raises(seqpar.Error, match="no_grad"):
        call(X.clone().requires_grad_())


def test_number_on_the_cpu_may_meet_the_tensors_of_a_gpu():
    """With fake tensors, which need no GPU."""

    def forward(x, scale, table):
        y = x * scale + table.cos().to(x.device)
        return (F.scaled_dot_product_attention(y, y, y),)

    def inspect_graph(module, examples):
        recipes.append(graphs.CompiledGraph(module, examples, {}, {}).runner.recipe)
        return lambda x, *_: (x,)

    recipes = []
    with torch._subclasses.FakeTensorMode():
        x, table = torch.empty(1, 2, 5, 4, device="cuda:0"), torch.empty(4)
        scale = torch.empty(())
    torch.compile(forward, backend=inspect_graph)(x, scale, table)
    [recipe] = recipes
    assert (recipe.device, recipe.remarks, recipe.causes) == (x.device, [], [])
    assert "'scale'" in recipe.parts[0].arguments
    assert "aten.cos" in recipe.module.code
