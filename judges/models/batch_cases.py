"""Graphs from x, float[1,3,4], to y. Each either keeps the samples of a batch apart or mixes them."""

import re

import onnx

# Each graph gets the initializers that it uses.
CONSTANTS = """
    int64 i0 = {0}; int64 i1 = {1}; int64 i2 = {2}; int64 i3 = {3}; int64 last = {-1}; bool yes = {1}
    int64[1] v0 = {0}; int64[1] v1 = {1}; int64[1] v2 = {2}; int64[1] v3 = {3}; int64[1] v4 = {4}
    int64[1] flat = {-1}; int64[2] rows = {-1,4}; int64[2] row = {1,12}; int64[4] image = {1,3,2,2}
    int64[3] turned = {3,1,4}; int64[3] whole = {1,3,4}; int64[3] picks = {2,0,0}; int64[1,2,1] pair = {2,0}
    int64[1,1,4] firsts = {2,0,1,1}; int64[1,3,4] zeros = {0,0,0,0,0,0,0,0,0,0,0,0}; int64[1,1] origin = {0}
    int64[6] around = {0,1,0,0,0,2}; int64[6] shifted = {1,0,0,-1,0,0}; int64[3] twice = {1,1,2}
    int64[3] heads = {3,2,2}; int64[4] one_head = {1,-1,3,4}; int64[3] column = {1,3,1}
    int64[1,2,2] places = {0,-1,0,1}
    float half = {0.5}; float[2] off_on = {0,1}; float[4] bias = {1,-2,3,0.5}; float[3] gains = {1,-2,3}
    float[1,4] start = {1,2,3,4}; float[1,3,4] table = {1,2,3,4,5,6,7,8,9,8,7,6}; float[3] larger = {1,1,2}
    float[4,2] w = {1,-2,3,0.5,2,1,-1,4}; float[3,3,1] taps = {1,2,3,-1,0,1,2,2,-3}; bool[3] keep = {1,0,1}
    float[1,1,4] wx = {1,-2,0.5,1}; float[1,1,1] wh = {0.5}; float step = {0.01}; uint8 code = {3}
"""
DECLARED = {line.split()[1]: line.strip() for line in re.split("[;\n]", CONSTANTS) if line.strip()}


def build(nodes, opset=18, inputs="float[1,3,4] x", functions=""):
    names = set(re.findall(r"\w+", nodes))
    constants = ", ".join(line for name, line in DECLARED.items() if name in names)
    imports = f'"": {opset}, "ai.onnx.ml": 3, "com.microsoft": 1, "local": 1'
    header = f"<ir_version: 10, opset_import: [{imports}]>"
    weights = f"<{constants}>" if constants else ""
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (y) {weights} {{ {nodes} }} {functions}")


def branches(then_nodes, else_nodes, condition="c"):
    """The two branches of an If, with the outputs `p` and `q`."""
    one = f"then_branch = one () => (p) {{ {then_nodes} }}"
    return f"y = If({condition}) <{one}, else_branch = other () => (q) {{ {else_nodes} }}>"


def loop(results, operands, nodes, states="", outputs="o"):
    inputs = f"int64 i, bool go{', ' if states else ''}{states}"
    body = f"body = b ({inputs}) => (bool on, {outputs}) {{ on = Identity(go) {nodes} }}"
    return f" {results} = Loop({operands}) <{body}> "


def scan(results, operands, inputs, outputs, nodes, axis=0):
    body = f"body = b ({inputs}) => ({outputs}) {{ {nodes} }}"
    return f" {results} = Scan({operands}) <num_scan_inputs = 1, scan_input_axes = [{axis}], {body}> "


SIZE = "s = Shape(x) n = Gather(s, i0) "
POSITIONS = SIZE + "r = Range(i0, n, i1) "
BEST = "m = ReduceMax<keepdims=0>(x, v2) k = ArgMax<axis=1, keepdims=0>(m) "
ORDER = "top, k = TopK<axis=1>(x, v3) "
MATRIX = "m = Reshape(x, row) "
TIME_FIRST = "t = Transpose<perm=[1,0,2]>(x) "
SQUEEZED = "a = Squeeze(x, v0) "
FLAG = "c = Cast<to=9>(flag) "  # an input that all samples share, and that is 1 in the test
PEAK = "k = ReduceMax<keepdims=0>(x) q = Div(x, k)"

APART = {
    "reductions": "a = ReduceSum<keepdims=0>(x, v1) b = ReduceL2(a, flat) y = Div(a, b)",
    "reduction before the batch": "t = Transpose<perm=[1,0,2]>(x) y = ReduceMax<keepdims=0>(t, v0)",
    "running sum": "y = CumSum(x, i2)",
    "normalizations": "a = LayerNormalization(x, bias) b = InstanceNormalization(a, gains, gains) "
    "y = LpNormalization<axis=1>(b)",
    "products": "a = MatMul(x, w) t = Transpose<perm=[0,2,1]>(a) b = MatMul(t, x) "
    'y = Einsum<equation="bij,bkj->bik">(b, x)',
    "weights first": "t = Transpose<perm=[0,2,1]>(x) u = Transpose(w) y = MatMul(u, t)",
    "product with a vector": "y = MatMul(x, bias)",
    "samples as columns": "a = ReduceSum<keepdims=0>(x, v1) g = Gemm<transA=1, transB=1>(w, a) "
    "y = Transpose(g)",
    "convolution": "a = Conv(x, taps) y = MaxPool<kernel_shape=[2]>(a)",
    "unpooling": "p, k = MaxPool<kernel_shape=[2], strides=[2]>(x) "
    "y = MaxUnpool<kernel_shape=[2], strides=[2]>(p, k)",
    "gather": "y = Gather<axis=1>(x, picks)",
    "embedding": "k = ArgMax<axis=2>(x) y = Gather(w, k)",
    "gather elements": ORDER + "y = GatherElements<axis=1>(x, k)",
    "gather elements at fixed indices": "y = GatherElements<axis=1>(x, firsts)",
    "gather elements of a table": ORDER + "y = GatherElements<axis=1>(table, k)",
    "gather nd with a batch": "y = GatherND<batch_dims=1>(x, pair)",
    "scatter into a table": ORDER + "y = ScatterElements<axis=1>(table, k, x)",
    "one hot": "k = ArgMax<axis=2>(x) y = OneHot(k, v4, off_on)",
    "pad, tile, resize": 'a = Pad(x, around) b = Tile(a, twice) y = Resize(b, "", larger)',
    "split and compress": "a, b = Split<axis=2, num_outputs=2>(x) c = Mul(a, b) "
    "y = Compress<axis=1>(c, keep)",
    "triangle": "y = Trilu(x)",
    "reversed sequences": "y = ReverseSequence<batch_axis=0, time_axis=1>(x, v2)",
    "recurrent": "t = Transpose<perm=[1,0,2]>(x) all = RNN<hidden_size=1>(t, wx, wh) "
    "y = Transpose<perm=[2,0,1,3]>(all)",
    "quantized": "q = QuantizeLinear(x, step, code) y = DequantizeLinear(q, step, code)",
    "vendor's": "a = com.microsoft.BiasGelu(x, bias) "
    "y = com.microsoft.SkipLayerNormalization<epsilon=0.01>(a, x, bias)",
    "features": MATRIX
    + 'a = ai.onnx.ml.Normalizer<norm="L1">(m) y = ai.onnx.ml.ArrayFeatureExtractor(a, picks)',
    "another size as a number": "s = Shape(x) f = Cast<to=1>(s) n = Gather(f, i2) y = Div(x, n)",
    "zeros of its shape": "s = Shape(x) z = ConstantOfShape(s) y = Concat<axis=1>(z, x)",
    "own positions, flattened": POSITIONS
    + BEST
    + "o = Mul(r, i3) j = Add(k, o) f = Reshape(x, rows) y = Gather(f, j)",
    "own positions as coordinates": POSITIONS
    + BEST
    + "a = Unsqueeze(r, v1) b = Unsqueeze(k, v1) j = Concat<axis=1>(a, b) y = GatherND(x, j)",
    "indices of one sample": BEST + "f = Reshape(x, rows) y = Gather(f, k)",
    "fixed indices into the flattened sample": "f = Reshape(x, flat) y = Gather(f, pair)",
    "indices from the end of a sample": BEST + "j = Sub(k, i2) f = Reshape(x, rows) y = Gather(f, j)",
    "indices merged with the batch": "f = Reshape(x, rows) g = Gather(f, picks) y = Reshape(g, row)",
    "fixed coordinates": "y = GatherND(x, places)",
    "coordinates beside a column of zeros": BEST
    + "b = Unsqueeze(k, v1) j = Concat<axis=1>(origin, b) y = GatherND(x, j)",
    "assignment to a slice": "a = Slice(x, v0, v2, v1) b = Neg(a) y = ScatterND(x, places, b)",
    "assignment of a constant": "b = Slice(table, v0, v2, v1) y = ScatterND(x, places, b)",
    "assignment into a constant": "a = Slice(x, v0, v2, v1) y = ScatterND(table, places, a)",
    "heads behind time": TIME_FIRST
    + "h = Reshape(t, heads) q = Transpose<perm=[1,0,2]>(h) k = Transpose<perm=[1,2,0]>(h) "
    "a = MatMul(q, k) o = MatMul(a, q) u = Transpose<perm=[1,0,2]>(o) r = Reshape(u, turned) "
    "y = Transpose<perm=[1,0,2]>(r)",
    "time merged, then split features": TIME_FIRST
    + "h = Reshape(t, heads) s = Softmax<axis=1>(h) r = Reshape(s, turned) y = Transpose<perm=[1,0,2]>(r)",
    "a single head that is left open": "a = Unsqueeze(x, v1) b = Reshape(a, one_head) "
    "c = Transpose<perm=[0,2,1,3]>(b) d = Reshape(c, whole) y = Add(d, x)",
    "a reshape for a transposition": "t = Reshape(x, turned) all = RNN<hidden_size=1>(t, wx, wh) "
    "r = Reshape(all, column) y = Add(r, x)",
    "a squeeze for a reshape": SQUEEZED + "g = Gemm(a, w) u = Unsqueeze(g, v0) y = Concat<axis=2>(u, x)",
    "squeezed, reduced": SQUEEZED + "b = ReduceSum<keepdims=0>(a, v0) y = Unsqueeze(b, v0)",
    "squeezed, sliced": SQUEEZED + "b = Slice(a, v1, v3) y = Unsqueeze(b, v0)",
    "squeezed, measured": SQUEEZED + "s = Shape(a) n = Gather(s, i1) f = Cast<to=1>(n) y = Div(x, f)",
    "branches": FLAG + branches("p = Reshape(x, row)", "a = Neg(x) q = Flatten(a)"),
    "a constant branch": FLAG + branches("p = Identity(table)", "q = Neg(x)"),
    "a test of the batch size": SIZE + "c = Equal(n, i1) " + branches("p = Relu(x)", "q = Neg(x)"),
    "loop": loop("y", "i3, yes, start", "a = Gather<axis=1>(x, i) t = Tanh(h) o = Add(t, a)", "float[1,4] h"),
    "loop with slices": loop("z", "i3, yes", "a = Reshape(x, row) o = Softmax(a)")
    + "y = Transpose<perm=[1,0,2]>(z)",
    "loop over the samples": SIZE + loop("y", "n, yes", "a = Gather(x, i) k = ReduceMax(a) o = Div(a, k)"),
    "scan over time": scan(
        "y", "start, x", "float[1,4] h, float[1,4] a", "o", "t = Tanh(h) o = Add(t, a)", 1
    ),
    "scan over the samples": scan("y", "x", "float[3,4] a", "o", "k = ReduceMax(a) o = Div(a, k)"),
    "sequences": "s = SplitToSequence<axis=1>(x) a = SequenceAt(s, i1) t = SequenceInsert(s, a) "
    "y = ConcatFromSequence<axis=2>(t)",
    "a sequence filled in a loop": "e = SequenceEmpty() "
    + loop("s", "i3, yes, e", "a = Gather<axis=1>(x, i) o = SequenceInsert(h, a)", "seq(float) h")
    + "y = ConcatFromSequence<axis=1>(s)",
    "a map over parts": "s = SplitToSequence<axis=1>(x) "
    "t = SequenceMap(s) <body = b (float[1,1,4] a) => (float[?,?,?] o) { o = Softmax(a) }> "
    "y = ConcatFromSequence<axis=1>(t)",
    "a map over the samples": "s = SplitToSequence(x) "
    "t = SequenceMap(s) <body = b (float[1,3,4] a) => (float[?,?,?] o) { k = ReduceMax(a) o = Div(a, k) }> "
    "y = ConcatFromSequence<axis=0>(t)",
}

# Keyed by the operator that the refusal must name.
MIXING = {
    "Div: size": "n = Size(x) f = Cast<to=1>(n) y = Div(x, f)",
    "Div: batch size": "s = Shape(x) f = Cast<to=1>(s) n = Gather(f, i0) y = Div(x, n)",
    "Mul: a test of the batch size": SIZE + "c = Greater(n, i3) f = Cast<to=1>(c) y = Mul(x, f)",
    "Cast: position in the batch": POSITIONS
    + "f = Cast<to=1>(r) u = Unsqueeze(f, v1) "
    + MATRIX
    + "y = Add(m, u)",
    "Shape: as an output": "y = Shape(x)",
    "Einsum: sum": 'a = Einsum<equation="bij->ij">(x) y = Add(x, a)',
    "Einsum: pairs": 'y = Einsum<equation="bij,cij->bij">(x, x)',
    "Gemm: samples as the depth": MATRIX + "g = Gemm<transA=1>(m, m) y = MatMul(m, g)",
    "CumSum: flattened": "f = Reshape(x, flat) c = CumSum(f, i0) y = Reshape(c, whole)",
    "TopK: flattened": "f = Reshape(x, flat) y, k = TopK(f, v3)",
    "ArgMax: default axis": "k = ArgMax(x) y = Cast<to=1>(k)",
    "MeanVarianceNormalization: default axes": "a = Reshape(x, image) y = MeanVarianceNormalization(a)",
    "LayerNormalization: all axes": "y = LayerNormalization<axis=0>(x, table)",
    "BatchNormalization: training": "y, a, "
    "b = BatchNormalization<training_mode=1>(x, gains, gains, gains, gains)",
    "NonZero: all": "k = NonZero(x) y = Cast<to=1>(k)",
    "Unique: rows": "y = Unique<axis=0>(x)",
    "Compress: flattened": "y = Compress(x, keep)",
    "Gather: first sample": "a = Gather(x, v0) y = Add(x, a)",
    "Gather: wrong stride": POSITIONS
    + BEST
    + "o = Mul(r, i2) j = Add(k, o) f = Reshape(x, rows) y = Gather(f, j)",
    "Add: an index from the end": POSITIONS
    + "o = Mul(r, i3) j = Add(o, last) f = Reshape(x, rows) y = Gather(f, j)",
    "GatherElements: first sample": "y = GatherElements(x, zeros)",
    "GatherND: first sample": "a = GatherND(x, origin) y = Add(x, a)",
    "ScatterElements: first sample": "a = Neg(x) y = ScatterElements(x, zeros, a)",
    "ScatterND: first sample": "y = ScatterND(x, origin, table)",
    "Cast: pooling indices": "p, k = MaxPool<kernel_shape=[2]>(x) y = Cast<to=1>(k)",
    "Pad: shifts the samples": "y = Pad(x, shifted)",
    "Slice: backwards": "far = Constant<value_ints=[-99]>() y = Slice(x, flat, far, v0, flat)",
    "Slice: all but the last": SIZE + "u = Unsqueeze(n, v0) e = Mul(u, v1) y = Slice(x, v0, e, v2)",
    "ReverseSequence: samples as time": "t = Constant<value_ints=[1,1,1]>() y = ReverseSequence(x, t)",
    "Reshape: for a transposition": "t = Transpose<perm=[1,0,2]>(x) s = Shape(x) y = Reshape(t, s)",
    "RNN: samples as time": "all, y = RNN<hidden_size=1>(x, wx, wh)",
    "MaxPool: samples as width": "t = Transpose(x) p = MaxPool<kernel_shape=[3], pads=[1,1]>(t) "
    "y = Transpose(p)",
    "Trilu: samples as rows": MATRIX + "y = Trilu(m)",
    "Normalizer: samples as features": MATRIX
    + 't = Transpose(m) a = ai.onnx.ml.Normalizer<norm="L1">(t) y = Transpose(a)',
    "DynamicQuantizeMatMul: one range": "q = QuantizeLinear(w, step, code) "
    "y = com.microsoft.DynamicQuantizeMatMul(x, q, step)",
    "ReduceMax: in the branch not taken": FLAG + branches("p = Neg(x)", PEAK),
    "If: decided by a sample": "k = ReduceMax<keepdims=0>(x, v1) m = ReduceMax(k, v1) c = Greater(m, half) "
    + branches("p = Neg(x)", "q = Relu(x)"),
    "ReduceMean: in a loop": loop("y", "i3, yes, x", "k = ReduceMean(h) o = Sub(h, k)", "float[1,3,4] h"),
    "Softmax: of a state that starts without samples": loop(
        "y", "i3, yes, start", "a = Gather<axis=1>(x, i) t = Softmax<axis=0>(h) o = Add(t, a)", "float[1,4] h"
    ),
    "Loop: from sample to sample": SIZE
    + loop(
        "e, y",
        "n, yes, half",
        "a = Gather(x, i) t = ReduceSum<keepdims=0>(a) o = Mul(a, h)",
        "float h",
        "t, o",
    ),
    "Loop: reads its counter": SIZE + loop("y", "n, yes", "a = Gather(x, i) f = Cast<to=1>(i) o = Add(a, f)"),
    "Scan: from sample to sample": scan(
        "e, y", "half, x", "float h, float[3,4] a", "t, o", "t = ReduceSum<keepdims=0>(a) o = Mul(a, h)"
    ),
    "SequenceAt: first sample": "s = SplitToSequence(x) a = SequenceAt(s, i0) y = Add(x, a)",
    "Softmax: of an item": "s = SequenceConstruct(x, x) a = SequenceAt(s, i1) y = Softmax<axis=0>(a)",
    "ReduceMax: in a map": "s = SequenceConstruct(x, x) "
    "t = SequenceMap(s) <body = b (float[1,3,4] a) => (float[?,?,?] o) { k = ReduceMax(a) o = Div(a, k) }> "
    "y = ConcatFromSequence<axis=1>(t)",
}
