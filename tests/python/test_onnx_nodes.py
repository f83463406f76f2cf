"""ONNX's own node tests, from the installed package."""

import re

import onnx
import onnx_nodes
import pytest
from onnx_cases import IS_SAMPLED

import fusejit as fj

DEVICE = str(fj.default_device()).upper()


def nodes_in(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def names_in(model):
    """Its operators, and the types of its inputs and outputs."""
    yield from (node.op_type for node in nodes_in(model.graph))
    for port in (*model.graph.input, *model.graph.output):
        yield port.type.WhichOneof("value").removesuffix("_type")
        yield onnx.TensorProto.DataType.Name(port.type.tensor_type.elem_type)


@pytest.fixture(scope="module")
def outcomes():
    """Of every case; or of a sample, in which each operator passes once if it ever does."""
    found = {}
    covered = set()
    for case in onnx_nodes.cases():
        model = onnx_nodes.model_of(case)
        operators = {node.op_type for node in nodes_in(model.graph)}
        if IS_SAMPLED and operators <= covered:
            continue
        outcome = onnx_nodes.run(case, DEVICE)
        found[case.name] = (outcome, set(names_in(model)) - {"tensor"})
        if outcome.kind == "pass":
            covered |= operators
    return found


def test_none_is_wrong(outcomes):
    assert {
        name: outcome for name, (outcome, _) in outcomes.items() if outcome.kind.isupper()
    } == {}


def test_enough_pass(outcomes):
    assert len(onnx_nodes.cases()) == 1678
    passed = sum(outcome.kind == "pass" for outcome, _ in outcomes.values())
    assert passed >= (100 if IS_SAMPLED else 1325)


def test_the_rest_are_refused_by_name(outcomes):
    unnamed = {
        name: detail
        for name, ((kind, detail), names) in outcomes.items()
        if kind == "refused" and not re.search(rf"\b({'|'.join(names)})\b", detail, re.IGNORECASE)
    }
    assert unnamed == {}
