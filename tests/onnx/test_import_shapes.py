"""Named axes, shape arithmetic, and inputs that decide a shape."""

import numpy as np
import pytest
from onnx import helper
from text_models import agrees, int64, load, normal, parse, run

import fusejit as fj
from fusejit.onnx import Unsupported

BATCHES = [{"x": normal(*shape)} for shape in [(1, 1, 4), (3, 5, 4), (1, 7, 4), (2, 1, 4)]]


def test_an_exporters_shape_arithmetic_costs_no_launch_and_no_second_compilation():
    proto = parse("""
      g (float[b, n, 4] x) => (float[?, ?, ?] y)
      <int64 one = {1}, int64[1] zero = {0}, int64[1] at = {1}, int64[1] two = {2},
       int64[1] open = {-1}, int64[1] three = {3}> {
        s = Shape(x)
        n = Gather(s, one)
        twice = Add(n, n)
        rows = Unsqueeze(twice, zero)
        batch = Slice(s, zero, at)
        target = Concat<axis = 0>(batch, rows, two)
        halves = Reshape(x, target)
        wanted = Concat<axis = 0>(batch, open, two)
        ones = ConstantOfShape<value = int64[1] {1}>(three)
        opens = Mul(ones, open)
        is_open = Equal(wanted, opens)
        sizes = Where(is_open, ones, wanted)
        narrow = Cast<to = 6>(sizes)
        wide = Cast<to = 7>(narrow)
        start = Sub(one, one)
        steps = Range(start, twice, one)
        column = Unsqueeze(steps, at)
        ramp = Cast<to = 1>(column)
        spread = Expand(ramp, wide)
        y = Add(halves, spread)
      }""")
    report = agrees(proto, *BATCHES)
    assert (report.compilations, report.launches) == (1, 1)


def test_sizes_stay_symbolic_as_results_and_through_operators_that_only_move_them():
    proto = parse("""
      g (float[b, n, 4] x) => (int64[3] s, float count, float[?, ?, ?] y)
      <int64[1] last = {-1}, int64[1] before = {-4}, int64[1] zero = {0}> {
        s = Shape(x)
        size = Size(x)
        count = Cast<to = 1>(size)
        backwards = Slice(s, last, before, zero, last)
        first, rest = Split<num_outputs = 2>(backwards)
        target = Concat<axis = 0>(rest, first)
        y = Reshape(x, target)
      }""")
    assert agrees(proto, *BATCHES).compilations == 1


def test_an_exact_quotient_of_sizes_is_the_size_that_remains():
    model = load(
        parse("""
      g (float[b, n] x) => (int64[?] y) <int64 zero = {0}, int64 one = {1}> {
        s = Shape(x)
        rows = Gather(s, zero)
        size = Size(x)
        columns = Div(size, rows)
        y = Range(zero, columns, one)
      }""")
    )
    assert run(model, x=normal(2, 3))[0].tolist() == [0, 1, 2]
    assert "pointwise, [n]" in model.explain()
    assert run(model, x=normal(0, 3))[0].tolist() == []


def test_a_size_that_passes_through_floats_is_fixed():
    proto = parse("""
      g (float[n] x) => (float[?] y) <float[1] share = {0.6}, int64[1] zero = {0}> {
        s = Shape(x)
        real = Cast<to = 1>(s)
        part = Mul(real, share)
        whole = Floor(part)
        end = Cast<to = 7>(whole)
        y = Slice(x, zero, end)
      }""")
    assert agrees(proto, *({"x": normal(n)} for n in (5, 10, 5))).compilations == 2


@pytest.mark.parametrize(("onnx_type", "lowest"), [("int64", -(2**63)), ("int32", -(2**31))])
def test_folding_gives_what_running_would(onnx_type, lowest):
    nodes = {
        "Add": "a, b", "Sub": "a, b", "Mul": "a, b", "Div": "a, b", "Mod": "a, b",
        "Mod<fmod = 1>": "a, b", "Max": "a, b", "Min": "a, b", "Neg": "a", "Abs": "a",
        "ReduceSum": "b", "ReduceProd<keepdims = 0>": "b",
    }  # fmt: skip
    body = "\n".join(f"y{i} = {op}({x})" for i, (op, x) in enumerate(nodes.items()))
    outputs = ", ".join(f"y{i}" for i in range(len(nodes)))
    for last in (0, lowest + 1):
        a = np.array([7, -7, 7, -7, last], onnx_type)
        b = np.array([2, 2, -2, -2, -5], onnx_type)
        ports = [f"{onnx_type}[5] {name}" for name in "ab"]
        held = [
            f"{port} = {{{str(x.tolist())[1:-1]}}}" for port, x in zip(ports, (a, b), strict=True)
        ]
        folded = run(load(parse(f"g () => ({outputs}) <{', '.join(held)}> {{ {body} }}")))
        ran = run(load(parse(f"g ({', '.join(ports)}) => ({outputs}) {{ {body} }}")), a=a, b=b)
        for op, got, wanted in zip(nodes, folded, ran, strict=True):
            np.testing.assert_array_equal(got, wanted, op, strict=True)


def test_another_value_of_a_deciding_input_gives_another_answer():
    proto = parse("""
      g (float[2, 3, 4] x, int64[1] axes, float scale) => (y) {
        negated = Neg(axes)
        total = ReduceSum<keepdims = 0>(x, negated)
        y = Mul(total, scale)
      }""")
    calls = [
        {"x": normal(2, 3, 4), "axes": int64([axis]), "scale": np.array(scale, np.float32)}
        for axis, scale in [(1, 1), (2, 2), (1, 3)]
    ]
    report = agrees(proto, *calls)
    assert report.compilations == 2
    assert "{2}" in report.recompile_reasons[0]


def test_a_shape_may_be_computed_from_small_data_but_not_from_large():
    proto = parse("""
      g (int64[n] mask, float[4] x) => (float[?] y) <int64[1] zero = {0}> {
        length = ReduceSum(mask)
        y = Slice(x, zero, length)
      }""")
    agrees(proto, *({"mask": int64(m), "x": normal(4)} for m in ([1, 1, 0], [1, 0, 0], [1, 0])))
    with pytest.raises(Unsupported, match=r"Slice.*'mask', which has more than 256 elements"):
        run(load(proto), mask=int64([0] * 257), x=normal(4))


def test_a_huge_tensor_is_not_made_to_learn_a_shape():
    proto = parse("""
      g (float[1] x) => (y) <int64[1] huge = {1000000000000}> {
        ones = ConstantOfShape<value = int64[1] {1}>(huge)
        most = ReduceMax(ones)
        y = Reshape(x, most)
      }""")
    with pytest.raises(Unsupported, match="more than 1048576 elements"):
        run(load(proto), x=normal(1))


def test_a_named_axis_of_size_one_broadcasts():
    proto = parse("g (float[m, 2] a, float[n, 2] b) => (float[?, 2] y) { y = Add(a, b) }")
    sizes = [(1, 3), (3, 3), (3, 1), (1, 1), (1, 4)]
    agrees(proto, *({"a": normal(m, 2), "b": normal(n, 2)} for m, n in sizes))


def test_an_initializer_that_is_an_input_is_a_default():
    proto = parse("g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Mul(x, w) }")
    assert [port.name for port in load(proto).inputs] == ["x"]
    agrees(proto, {"x": normal(2)}, {"x": normal(2), "w": normal(2)}, {"x": normal(2)})


def test_a_deep_graph_in_any_order_needs_no_deep_stack():
    proto = parse("g (float[2] v0) => (float[2] v50000) {}")
    chain = [helper.make_node("Identity", [f"v{i}"], [f"v{i + 1}"]) for i in range(50000)]
    chain[7].op_type = "Neg"
    proto.graph.node.extend(reversed(chain))
    np.testing.assert_array_equal(run(load(proto), v0=normal(2))[0], -normal(2))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": normal(3, 2), "c": normal(3)}, "it has no input 'c'; it needs 'a', 'b'"),
        ({"a": normal(3, 2)}, "the input 'b' is missing"),
        ({"a": normal(3, 5), "b": normal(3)}, r"'a' must be f32\[n, 2\], got f32\[3, 5\]"),
        ({"a": normal(2), "b": normal(3)}, r"'a' must be f32\[n, 2\], got f32\[2\]"),
        ({"a": normal(3, 2), "b": int64([1, 2, 3])}, r"'b' must be f32\[n\], got i64\[3\]"),
        ({"a": normal(3, 2), "b": normal(4)}, "the axes named 'n' must be equal, but are 3 and 4"),
    ],
)
def test_a_wrong_input_is_named_and_the_model_stays_usable(inputs, message):
    model = load(parse("g (float[n, 2] a, float[n] b) => (float[n] y) { y = Neg(b) }"))
    with pytest.raises(fj.Error, match=message):
        run(model, **inputs)
    np.testing.assert_array_equal(run(model, a=normal(3, 2), b=normal(3))[0], -normal(3))
