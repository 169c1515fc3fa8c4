"""Every command, snippet and link of the manual. docs/contributing.md gives the conventions."""

import functools
import re
import shlex
import subprocess
from contextlib import closing

import pytest

from judges.manual.pages import (
    PAGES,
    Block,
    anchors_of,
    blocks_of,
    code_spans_of,
    links_of,
    page_name,
    prose_of,
    shows,
)
from judges.manual.reader import Reader, assert_shows
from judges.paths import MXNET_PYTHON, ROOT
from judges.program import nnferry

FOLDERS = ("bench", "examples", "include", "judges", "python", "src", "tests", "tools")

each_page = pytest.mark.parametrize("page", PAGES, ids=page_name)

# Runs a module, given as `-m NAME`, until it has parsed its arguments.
PARSE_ONLY = """
import argparse, runpy, sys
parse = argparse.ArgumentParser.parse_args
argparse.ArgumentParser.parse_args = lambda parser: (parse(parser), sys.exit(0))
assert sys.argv[1] == "-m"
del sys.argv[:2]
runpy.run_module(sys.argv[0], run_name="__main__")
sys.exit("it parsed no arguments")
"""


def commands_of(block):
    lines = block.code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@functools.cache
def options_of(command):
    assert re.search(rf"^ +{command} ", nnferry("--help").stdout, re.MULTILINE), f"no command {command}"
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", nnferry(command, "--help").stdout))


def assert_usage(usage):
    _, command, rest = f"{usage} ".split(" ", 2)
    assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", rest)) <= options_of(command), usage


def assert_make_accepts(words):
    subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def run(reader, block):
    if block.language == "console":
        return reader.run_console(block.code)
    if block.language == "pycon":
        return reader.run_doctest(block.code)
    assert block.language in ("sh", "python"), f"a {block.language!r} block needs a <!-- test: ... --> rule"
    printed = reader.run_shell(block.code) if block.language == "sh" else reader.run_python(block.code)
    if block.output:
        assert_shows(block.output, printed)


def run_with_mxnet(reader, block):
    if not MXNET_PYTHON:
        pytest.skip(f"from {block.place} on: NNFERRY_MXNET_PYTHON names no Python with MXNet")
    python = ["env", "-u", "PYTHONPATH", MXNET_PYTHON]
    if block.language == "python":
        return reader.run_shell(shlex.join([*python, "-c", block.code]))
    wrapper = reader.folder / "mxnet-env" / "bin" / "python"
    wrapper.parent.mkdir(parents=True, exist_ok=True)
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(python)} "$@"\n')
    wrapper.chmod(0o755)
    run(reader, block)


def run_in_checkout(reader, block):
    reader.run_shell(f"{block.code.rstrip()} {block.argument or ''}", ROOT)


def parse_arguments(reader, block):
    for program, *arguments in commands_of(block):
        if program == "make":
            assert_make_accepts([program, *arguments])
        else:
            assert program.endswith("python"), f"cannot parse the arguments of {program}"
            reader.run_shell(shlex.join(["python", "-c", PARSE_ONLY, *arguments]), ROOT)


def check_usage(_, block):
    for usage in re.split(r"\n(?=\S)", block.code.strip()):
        assert_usage(usage)


def check_excerpt(_, block):
    excerpt = re.sub(r"^ *(//|#) \.\.\.$", "...", block.code, flags=re.MULTILINE)
    assert shows(f"...\n{excerpt}\n...", (ROOT / block.argument).read_text()), f"not in {block.argument}"


def check_other_runner(_, block):
    for runner in block.argument.split(", "):
        path, _, name = runner.partition("::")
        assert name in (ROOT / path).read_text(), f"{path} has no {name}"
    for words in commands_of(block):
        if words[0] == "make":
            assert_make_accepts(words)


RULES = {
    None: run,
    "with MXNet": run_with_mxnet,
    "in the checkout": run_in_checkout,
    "arguments only": parse_arguments,
    "usage": check_usage,
    "lines of": check_excerpt,
    "run by": check_other_runner,
}


def follow(blocks, scratch):
    with closing(Reader(scratch)) as reader:
        for block in blocks:
            try:
                assert block.rule is None or block.output is None, "no test compares this block's output"
                RULES[block.rule](reader, block)
            except Exception as error:
                error.add_note(f"in the block at {block.place}")
                raise


@each_page
def test_blocks(page, tmp_path):
    unfenced = re.findall(r"\n\n {4}.*|```.*|\n *<!-- test.*", prose_of(page))
    assert not unfenced, "code goes between fences, with a language, and a rule right before them"
    follow(blocks_of(page), tmp_path)


@each_page
def test_commands_and_paths_in_the_prose(page):
    for span in code_spans_of(page):
        if re.match(r"nnferry [a-z]", span):
            assert_usage(span)
        elif span.startswith("make "):
            assert_make_accepts(span.split())
        elif module := re.match(r"python -m ((bench|judges|tools)\.[\w.]+)", span):
            assert (ROOT / f"{module[1].replace('.', '/')}.py").exists(), span
        elif path := re.match(rf"(python )?(({'|'.join(FOLDERS)})/[\w./-]*)( |$)", span):
            assert (ROOT / path[2]).exists(), span


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("examples/**/README.md"))], ids=page_name)
def test_links(page):
    for link in links_of(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\|.*?\]\((docs/[\w-]+\.md)\)", prose_of(ROOT / "README.md"), re.MULTILINE)
    assert {page_name(page) for page in ROOT.glob("docs/*.md")} <= set(listed)


def test_the_readmes_figures_are_those_of_the_pages():
    def numbers(text):
        return set(re.findall(r"(?<![\w.,-])\d+(?:[.,]\d+)*%?", text))

    headlines = re.search(r"## Beside the peers\n(.*?)\n## ", prose_of(ROOT / "README.md"), re.DOTALL)[1]
    table = "\n".join(line for line in headlines.splitlines() if line.startswith("|"))
    measured = prose_of(ROOT / "docs/correctness.md") + prose_of(ROOT / "docs/performance.md")
    assert numbers(table) and numbers(table) <= numbers(measured)


def test_pages_that_the_sources_name_exist():
    sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
    for source in sources:
        if source.suffix in (".cpp", ".h", ".py", ".pyi", ".sh"):
            for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", source.read_text()):
                assert (ROOT / name).exists(), f"{source} names {name}"


@pytest.mark.parametrize(
    ("language", "code", "rule", "argument", "output"),
    [
        ("sh", "false\ntrue\n", None, None, None),
        ("console", "$ false\n", None, None, None),
        ("console", "$ true\n$ echo $?\n3\n", None, None, None),
        ("console", "$ echo took 3 s\ntook ... ms\n", None, None, None),
        ("console", "$ seq 2\n1\n", None, None, None),
        ("python", "1 / 0\n", None, None, None),
        ("python", "print(1)\n", None, None, "2\n"),
        ("pycon", ">>> 1 + 1\n3\n", None, None, None),
        ("cpp", "int x;\n", None, None, None),
        ("cpp", "int x;\n", "lines of", "src/ops/nn/softmax.cpp", None),
        ("text", "nnferry check IN [--unheard]\n", "usage", None, None),
        ("sh", "pip install .\n", "run by", "Makefile::unheard", None),
        ("sh", "python -m bench.conversion --unheard\n", "arguments only", None, None),
    ],
)
def test_a_wrong_block_is_noticed(language, code, rule, argument, output, tmp_path):
    with pytest.raises(AssertionError):
        follow([Block("here", language, code, rule, argument, output)], tmp_path)
