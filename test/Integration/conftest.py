import pytest

pytest.register_assert_rewrite("harness")

from harness import Program, assert_same_bits  # noqa: E402


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a module, given as text or as a path, once for each mesh."""
    programs = {}

    def get_program(source, *options, **mesh):
        key = (source, options, tuple(mesh.items()))
        if key not in programs:
            folder = tmp_path_factory.mktemp("program")
            programs[key] = Program(folder, source, *options, **mesh)
        return programs[key]

    return get_program


@pytest.fixture(scope="session")
def run_both_ways(build):
    """Runs forwards with and without hoisting, which must change no bit."""

    def run(source, inputs, *options, **mesh):
        hoisted = build(source, **mesh).run_all(inputs, *options)
        plain = build(source, "--no-hoist", **mesh).run_all(inputs, *options)
        assert len(hoisted) == len(inputs), hoisted[-1].error
        assert_same_bits(hoisted, plain)
        return hoisted, plain

    return run
