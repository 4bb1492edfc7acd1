"""The manual's commands and examples, on an installed copy."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import (
    BLOCK_LOOP,
    HAS_CUDA,
    PAGES,
    ROOT,
    TOOLS,
    compute_block_loop,
    execute,
    find_blocks,
    random,
    save,
    tool,
)
from host_kernels import LLVM_TOOLS

BLOCK = re.compile(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$")
# The suite of the Python package runs the commands of pytorch.md, and all Python.
PAGES_WITH_COMMANDS = [
    it for it in PAGES if find_blocks(it, "sh") and it.name != "pytorch.md"
]
HAND_WRITTEN = [it for it in PAGES if not it.read_text().startswith("<!-- Written by")]


@pytest.mark.parametrize("page", HAND_WRITTEN, ids=lambda it: it.name)
def test_each_command_of_the_manual_is_run_or_says_why_not(page):
    """The other tests find code by its language, so none may hide under another."""
    prose = BLOCK.sub("", page.read_text())
    assert not re.findall(r".*(?:```|~~~|<!-- not run).*|\n\n {4,}.*", prose)

    is_checked = {"sh": True, "python": True, "output": page in PAGES_WITH_COMMANDS}
    is_checked |= dict.fromkeys(["c", "cpp"], page.name == "embedding.md")
    command = r"(?m)^(\$|seqpar-\w+|pip|python3?|torchrun|cmake) |^(scripts|build)/"
    for reason, language, text in BLOCK.findall(page.read_text()):
        if not reason and not is_checked.get(language):
            assert language in ("cmake", "json", "mlir", "text"), text
            assert not re.search(command, text), text


@pytest.mark.parametrize("page", PAGES_WITH_COMMANDS, ids=lambda it: it.name)
def test_commands_of_the_manual_run_and_print_what_it_says(prefix, tmp_path, page):
    if page.name == "gpu.md" and not HAS_CUDA:
        pytest.skip("seqpar was built without CUDA")
    for name, target in [
        ("seqpar", prefix),
        ("examples", prefix / "share" / "seqpar" / "examples"),
        ("build", TOOLS.parent),
    ]:
        # That page makes its own copy.
        if (page.name, name) != ("getting-started.md", "seqpar"):
            (tmp_path / name).symlink_to(target)
    path = os.pathsep.join([str(prefix / "bin"), str(LLVM_TOOLS), os.environ["PATH"]])
    script = "".join(find_blocks(page, "sh"))
    variables = {**os.environ, "HOME": str(tmp_path), "PATH": path}
    result = execute(
        "bash", "-euo", "pipefail", "-c", script, cwd=tmp_path, env=variables
    )
    assert result.returncode == 0, result.stdout + result.stderr
    for text in find_blocks(page, "output"):
        assert text in result.stdout + result.stderr


def test_c_example_of_the_manual_lowers_a_module_and_writes_an_artifact(
    prefix, tmp_path
):
    [source] = find_blocks("docs/embedding.md", "c")
    (tmp_path / "main.c").write_text(source)
    (tmp_path / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.25)
        project(lower C)
        find_package(Seqpar REQUIRED)
        add_executable(lower main.c)
        target_link_libraries(lower Seqpar::CAPI)"""
    )
    for command in [
        ["cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["cmake", "--build", "."],
        ["./lower", BLOCK_LOOP, "a.so"],
    ]:
        result = execute(*command, cwd=tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
    assert "llvm.call @seqparPlan" in result.stdout

    x = random(1, 3, 6, 8)
    given = save(tmp_path / "in", {"x": x, "layers": 2})
    # Both ranks pass these rows, and a key that is there twice changes nothing.
    expected = save(tmp_path / "out", {"y": compute_block_loop(x, 2)})
    artifact = tmp_path / "a.so"
    for _ in ("as written", "rebuilt"):
        result = tool("seqpar-run", artifact, "--input", given, "--expect", expected)
        assert result.returncode == 0, result.stderr
        assert tool("seqpar-compile", artifact, "-o", artifact).returncode == 0


def test_cpp_of_the_manual_is_that_of_the_example_compiler():
    source = (ROOT / "examples" / "compiler" / "main.cpp").read_text()
    interface, attachment = find_blocks("docs/embedding.md", "cpp")
    assert interface in source
    assert attachment in source


def test_sums_of_the_example_server_are_right():
    for rows in (9, 10, 11):
        x = (np.arange(rows * 48) % 7 / 8).reshape(1, rows, 6, 8)
        line = f"{rows} rows: y sums to {compute_block_loop(x, 3).sum():.1f}"
        assert line in "".join(find_blocks("docs/runtime.md", "output"))


def test_modules_of_the_manual_are_valid():
    blocks = [it for page in PAGES for it in find_blocks(page, "mlir")]
    modules = [it for it in blocks if it.startswith("module")]
    assert len(modules) > 2
    for text in modules:
        result = tool("seqpar-opt", "--seqpar-check-collectives", input=text)
        assert result.returncode == 0, result.stderr


def test_links_of_the_manual_lead_somewhere():
    for page in PAGES:
        prose = BLOCK.sub("", page.read_text())
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                slugs = [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in titles]
                assert anchor in slugs, (page, path, anchor)


def test_readme_links_to_each_page():
    readme, *others = PAGES
    for page in others:
        assert f"(docs/{page.name})" in readme.read_text(), page.name


def test_reference_is_not_stale(tmp_path):
    result = execute(sys.executable, ROOT / "scripts" / "write_reference.py", tmp_path)
    assert result.returncode == 0, result.stderr
    for name in ("ops.md", "passes.md"):
        stored = Path(ROOT, "docs", name).read_text()
        assert stored == (tmp_path / name).read_text(), "run scripts/write_reference.py"


def test_example_of_hoisting():
    before, after = find_blocks("docs/hoisting.md", "mlir")
    result = tool("seqpar-opt", "--seqpar-hoist-lengths", "--cse", input=before)
    assert result.stdout == tool("seqpar-opt", input=after).stdout != ""
