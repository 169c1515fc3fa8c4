"""Both sides of every change to an operator have a case: a row of a unit test's table, or a backend case."""

import itertools
import re
from collections import defaultdict

import onnx

from judges.backend.suite import suite_cases
from judges.paths import ROOT

OLDEST_OPSET = 7

# Versions that compute something else under the same signature.
NEW_MEANINGS = {
    ("Max", 8),
    ("Mean", 8),
    ("Min", 8),
    ("Sum", 8),
    ("Cast", 9),
    ("Pad", 19),
    ("Resize", 19),
    ("ScatterElements", 18),
    ("ScatterND", 18),
    ("OneHot", 11),
    ("Mod", 28),
}

# {"name", opset, "nodes" "more nodes", ...
ROW = re.compile(r'\{\s*"[^"]*",\s*(\d+),\s*((?:R"\(.*?\)"\s*|"(?:[^"\\]|\\.)*"\s*)+)', re.DOTALL)


def signature(schema):
    operands = [(operand.name, operand.option) for operand in (*schema.inputs, *schema.outputs)]
    attributes = {name: (each.required, each.default_value) for name, each in schema.attributes.items()}
    return operands, attributes


def unchanged_spans():
    """For each operator, the ranges of opsets between its changes."""
    history = defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        if schema.domain == "":
            history[schema.name].append(schema)
    for name, schemas in history.items():
        changes = [
            new.since_version
            for old, new in itertools.pairwise(schemas)
            if signature(old) != signature(new) or (name, new.since_version) in NEW_MEANINGS
        ]
        if not changes:
            continue
        bounds = [schemas[0].since_version, *changes, onnx.defs.onnx_opset_version() + 1]
        yield from ((name, range(*pair)) for pair in itertools.pairwise(bounds) if pair[1] > OLDEST_OPSET)


def opsets_with_cases():
    opsets = defaultdict(set)
    for path in (ROOT / "tests" / "unit" / "ops").rglob("*.cpp"):
        for opset, nodes in ROW.findall(path.read_text()):
            for name in re.findall(r"=\s*(\w+)\s*[<(]", nodes):
                opsets[name].add(int(opset))
    for case in suite_cases():
        model = case.model()
        for node in model.graph.node:
            opsets[node.op_type] |= {each.version for each in model.opset_import if each.domain == ""}
    return opsets


def test_each_changed_version_has_a_case():
    covered = opsets_with_cases()
    assert [
        f"{name}-{span.start}" for name, span in unchanged_spans() if covered[name].isdisjoint(span)
    ] == []
