import pytest

pytest.register_assert_rewrite("harness", "h3_reference")

from harness import HAS_CUDA, TOOLS, Program, assert_same_bits, execute  # noqa: E402


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not HAS_CUDA:
        pytest.skip("seqpar was built without CUDA")


@pytest.fixture(scope="session")
def programs():
    return {}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def each_device(request):
    """Has a test run once on the CPU, and once on the doubles of CUDA."""
    return request.param


@pytest.fixture
def build(request, programs, tmp_path_factory):
    """Compiles a module, given as text or as a path, once for each mesh."""
    device = ["--device=cuda"] if request.node.get_closest_marker("cuda") else []

    def get_program(source, *options, **mesh):
        options = (*options, *device)
        key = (source, options, tuple(mesh.items()))
        if key not in programs:
            folder = tmp_path_factory.mktemp("program")
            programs[key] = Program(folder, source, *options, **mesh)
        return programs[key]

    return get_program


@pytest.fixture
def run_both_ways(build):
    """Runs forwards with and without hoisting, which must change no bit."""

    def run(source, inputs, *options, **mesh):
        hoisted = build(source, **mesh).run_all(inputs, *options)
        plain = build(source, "--no-hoist", **mesh).run_all(inputs, *options)
        assert len(hoisted) == len(inputs), hoisted[-1].error
        assert_same_bits(hoisted, plain)
        return hoisted, plain

    return run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed copy, which has been moved since."""
    first = tmp_path_factory.mktemp("installed") / "first"
    result = execute("cmake", "--install", TOOLS.parent, "--prefix", first)
    assert result.returncode == 0, result.stderr
    return first.rename(first.with_name("moved here"))
