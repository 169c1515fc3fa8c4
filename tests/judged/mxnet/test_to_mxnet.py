import json

import numpy as np
import onnx
import pytest

from judges.marks import needs_mxnet, needs_shared
from judges.models.corpus import corpus_models
from judges.mxnet.checkpoints import convert
from judges.mxnet.corpus import CORPUS
from judges.mxnet.exports import Export, serve
from judges.program import nnferry

# Each graph is run with N=3, H=7 and W=6. A weight is an input whose name starts with w.
GRAPHS = {
    "unary": """(float[N,4] x) {
        half = Constant<value_float=0.5>()  one = Constant<value_float=1.0>()
        u = Tanh(x)  a = Abs(x)  p = Add(a, one)
        y0 = Acos(u)  y1 = Acosh(p)  y2 = Asin(u)  y3 = Asinh(x)  y4 = Atan(x)  y5 = Atanh(u)  y6 = Ceil(x)
        y7 = Cos(x)  y8 = Cosh(x)  y9 = Elu<alpha=0.3>(x)  y10 = Erf(x)  y11 = Exp(x)  y12 = Floor(x)
        y13 = HardSigmoid<alpha=0.7>(x)  y14 = Identity(x)  y15 = LeakyRelu(x)  y16 = Log(p)  y17 = Neg(x)
        y18 = Reciprocal(p)  y19 = Relu(x)  y20 = Selu(x)  y21 = Sigmoid(x)  y22 = Sign(x)  y23 = Sin(x)
        y24 = Sinh(x)  y25 = Softplus(x)  y26 = Softsign(x)  y27 = Sqrt(p)  y28 = Tan(u)  y29 = Dropout(x)
        y30 = Clip(x, half, one)  y31 = Clip(x, , half)  y32 = HardSwish(x)  y33 = Pow(p, x)
        most = Constant<value_float=3.4028234663852886e38>()  zero = Sub(x, x)  infinite = Div(p, zero)
        y34 = Clip(infinite, one, most)  six = Constant<value_float=6.0>()  y35 = Clip(x, one, six)
        y36 = Clip(infinite, one) }""",
    "broadcasting": """(float[N,3,4] x, float[4] v, float s, bool[3,1] c, float[3,1] w, float[4] w2) {
        y0 = Sub(v, x)  y1 = Mul(x, s)  y2 = Div(s, v)  y3 = Max(x, v, w)  y4 = Min(x, s)  y5 = Mean(x, v, s)
        y6 = Sum(x, v)  y7 = Less(x, v)  y8 = Greater(x, s)  y9 = And(y7, c)  y10 = Or(y7, y8)
        y11 = Xor(c, y8)
        y12 = Not(c)  y13 = Where(c, x, s)  y14 = Equal(y3, x)  y15 = LessOrEqual(y3, x)
        y16 = GreaterOrEqual(y4, x)  y17 = PRelu(x, w)  y18 = PRelu(x, w2)  y19 = Cast<to=7>(x)
        y20 = Cast<to=9>(y19)  y21 = CastLike(c, x)  two = Constant<value_int=2>()  y22 = Mod(y19, two)
        y23 = Mod<fmod=1>(x, v) }""",
    "movement": """(float[N,4,H,W] x, float[2,4,2,6] f) {
        zero = Constant<value_ints=[0]>()  one = Constant<value_ints=[1]>()
        last = Constant<value_ints=[-1]>()
        far = Constant<value_ints=[99]>()  back = Constant<value_ints=[-2]>()
        least = Constant<value_ints=[-99]>()
        y0 = Shape(x)  n = Slice(y0, zero, one)  target = Concat<axis=0>(n, last)  y1 = Reshape(x, target)
        y2 = Flatten<axis=3>(f)  y3 = Transpose<perm=[0,2,3,1]>(x)  y4 = Concat<axis=-1>(x, x)
        y5, y6 = Split<axis=1>(x)  y7 = Slice(x, one, far, last)  y8 = Slice(f, last, least, last, back)
        i = Constant<value=int64[2,2]{-1,0,2,-4}>()  y9 = Gather<axis=1>(x, i)
        k = Constant<value_int=-1>()  y10 = Gather<axis=2>(x, k)  y11 = Unsqueeze(x, one)
        y12 = Squeeze(y11, one)
        y13 = ConstantOfShape<value=float[1]{2.5}>(y0)  row = ReduceMax<axes=[0,2]>(x)  y14 = Expand(row, y0)
        reps = Constant<value_ints=[1,2,1,2]>()  y15 = Tile(f, reps)  y16 = Size(x)
        pads = Constant<value_ints=[0,1,0,2,1,0,-1,1]>()  y17 = Pad(x, pads)
        y18 = Pad<mode="reflect">(f, pads)
        y19 = DepthToSpace<blocksize=2>(f)  y20 = DepthToSpace<blocksize=2, mode="CRD">(f)
        y21 = SpaceToDepth<blocksize=2>(f)  flat = Flatten<axis=0>(x)  y22 = Reshape(flat, y0)
        width = Gather(y0, k)  from = Constant<value_int=0>()  by = Constant<value_int=1>()
        y23 = Range(from, width, by) }""",
    "reductions": """(float[N,4,5] x) {
        axes = Constant<value_ints=[-1,0]>()  k = Constant<value_ints=[2]>()  r = Floor(x)
        y0 = ReduceSum<keepdims=0>(x)  y1 = ReduceSum(x, axes)  y2 = ReduceMean<axes=[1], keepdims=0>(x)
        y3 = ReduceMax(x)  y4 = ReduceMin<axes=[2]>(x)  y5 = ReduceProd<axes=[1]>(x)
        y6 = ReduceL1<axes=[1]>(x)
        y7 = ReduceL2(x)  y8 = ReduceLogSumExp<axes=[1]>(x)  y9 = ReduceSumSquare(x)  y10 = ReduceLogSum(y6)
        y11 = ArgMax<axis=1>(r)  y12 = ArgMin<axis=-1, keepdims=0, select_last_index=1>(r)
        y13 = Hardmax<axis=1>(r)  y14 = Softmax<axis=1>(x)  y15 = LogSoftmax(x)
        y16, y17 = TopK<axis=1, largest=0>(x, k)  y18 = LpNormalization(x) }""",
    "layers": """(float[N,4,5,6] x, float[N,4] m, float[4] w, float[4] w1, float[6] w2, float[6,2] w3,
                  float[4,4] w4) {
        variance = Abs(w1)  y0 = BatchNormalization<epsilon=0.1>(x, w, w1, w, variance)
        y1 = InstanceNormalization(x, w, w1)  y2 = LayerNormalization(x, w2)
        y3 = LayerNormalization<axis=2>(x, w2, w2)  y4 = LRN<size=3, alpha=0.5>(x)  y5 = MatMul(x, w3)
        y6 = MatMul(x, w2)  t = Transpose<perm=[0,1,3,2]>(x)  y7 = MatMul(x, t)  y8 = Gemm(m, w4, w)
        y9 = Gemm<transB=1, alpha=0.5, beta=2.0>(m, w4, w)  y10 = Gemm<transA=1>(m, m)
        y11 = MatMul(w2, t) }""",
    "windows": """(float[N,4,7,6] x, float[N,4,H,W] f, float[4,2,3,2] w, float[4] w1, float[N,4,7] l,
                  float[2,4,2] w2) {
        y0 = Conv<group=2, pads=[1,1,1,1], dilations=[2,1]>(f, w, w1)
        y1 = Conv<group=2, pads=[0,1,2,0]>(f, w)
        y2 = Conv<group=2, auto_pad="SAME_LOWER", strides=[2,2]>(x, w)
        y3 = Conv<auto_pad="SAME_UPPER">(l, w2)
        y4 = ConvTranspose<group=2, strides=[2,2], pads=[1,1,1,1], output_padding=[1,0]>(f, w, w1)
        y5 = ConvTranspose<group=2, strides=[2,2], pads=[0,1,2,0], output_padding=[0,1]>(f, w, w1)
        y6 = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(f)
        y7 = MaxPool<kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)
        y8 = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(f)
        y9 = AveragePool<kernel_shape=[3,2], pads=[0,1,2,0]>(f)
        y10 = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1,
                          count_include_pad=1>(f)
        y11 = AveragePool<kernel_shape=[3,3], strides=[3,3], pads=[1,1,0,0], ceil_mode=1,
                          count_include_pad=1>(x)
        y12 = LpPool<kernel_shape=[2,2], p=3>(f)  y13 = GlobalAveragePool(f)  y14 = GlobalMaxPool(l)
        y15 = GlobalLpPool(f)  boxes = Constant<value=float[2,5]{0,0,0,4,5, 1,1,2,5,6}>()
        y16 = MaxRoiPool<pooled_shape=[2,2]>(x, boxes)
        y17 = MaxPool<kernel_shape=[2,3], dilations=[3,2], strides=[2,1], pads=[1,0,0,1]>(f) }""",
    "resize": """(float[N,2,H,W] x, float[N,2,4,5] f) {
        twice = Constant<value_floats=[1.0,1.0,2.0,2.0]>()
        y0 = Resize(x, , twice)  y1 = Resize<mode="linear">(x, , twice)
        y2 = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , twice) }""",
    "resize_by_gathering": """(float[N,2,4,5] x) {
        odd = Constant<value_floats=[1.0,1.0,1.5,0.6]>()
        y0 = Resize(x, , odd)  y1 = Resize<mode="linear">(x, , odd)  y2 = Resize<mode="cubic">(x, , odd) }""",
    "recurrent": """(float[H,N,3] x, float[2,N,2] h, float[2,8,3] w, float[2,8,2] w1, float[2,16] w2,
                     float[1,6,3] w3, float[1,6,2] w4, float[1,12] w5, float[1,2,3] w6, float[1,2,2] w7) {
        y0, y1, y2 = LSTM<hidden_size=2, direction="bidirectional">(x, w, w1, w2, , h)
        y3, y4 = GRU<hidden_size=2, direction="reverse", linear_before_reset=1>(x, w3, w4, w5)
        y5 = RNN<hidden_size=2, activations=["Relu"]>(x, w6, w7) }""",
    "idle_inputs": "(float[2,3] x, bool[N] unused) { y = Shape(x) }",
    "unrolled": """(float[3,N,3] x, float[1,6,3] w, float[1,6,2] w1, float[1,12] w2) {
        y0, y1 = GRU<hidden_size=2>(x, w, w1, w2) }""",
}
SIZES = {"N": 3, "H": 7, "W": 6}
CORPUS_MODELS = ["mnist_cntk", "dtln_1", "fastestdet"]
CLASSIFIERS = {
    "lenet": (1, 28, 28),
    "mnist-cnn-batchnorm": (1, 28, 28),
    "insightface-gender-age": (3, 112, 112),
}


def export_of(name, text, root):
    """The values whose names start with y are the outputs."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g ' + text.replace(") {", ") => () {", 1)
    )
    graph, rng, feeds = model.graph, np.random.default_rng(0), {}
    for info in list(graph.input):
        tensor = info.type.tensor_type
        values = rng.standard_normal([dim.dim_value or SIZES[dim.dim_param] for dim in tensor.shape.dim])
        array = np.asarray(
            values > 0 if tensor.elem_type == onnx.TensorProto.BOOL else values.astype(np.float32)
        )
        if info.name.startswith("w"):
            graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
            graph.input.remove(info)
        else:
            feeds[info.name] = array
    outputs = [output for node in graph.node for output in node.output if output.startswith("y")]
    graph.output.extend(onnx.ValueInfoProto(name=output) for output in outputs)
    onnx.save(model, root / f"{name}.onnx")
    return Export(root / name, root / f"{name}.onnx", feeds)


def round_trip(name, root):
    """Our own conversion of a checkpoint, with a free batch."""
    sizes, folder = CLASSIFIERS[name], root / name
    folder.mkdir()
    (symbol,) = (CORPUS / name).glob("*-symbol.json")
    model = convert(symbol, folder, ["data=batch," + ",".join(map(str, sizes))], "--no-verify")
    return Export(folder, model, {"data": np.random.default_rng(0).random((2, *sizes), np.float32)})


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    exports = {name: export_of(name, text, root) for name, text in GRAPHS.items()}
    for model in corpus_models():
        if model.name in CORPUS_MODELS:
            exports[model.name] = Export(root / model.name, model.path, model.feeds(), ("--no-verify",))
    if CORPUS.is_dir():
        exports |= {name: round_trip(name, root) for name in CLASSIFIERS}
    exports["samplers"] = export_of("samplers", SAMPLERS, root)
    conversions = {name: export.convert(status=None) for name, export in exports.items()}
    serve(exports.values())

    def export_named(name):
        assert conversions[name].returncode == 0, conversions[name].stderr
        return exports[name]

    return export_named


@needs_mxnet
@pytest.mark.parametrize(
    "name", [*GRAPHS, *(pytest.param(name, marks=needs_shared) for name in [*CORPUS_MODELS, *CLASSIFIERS])]
)
def test_mxnet_gives_the_numbers_of_onnxruntime(served, name):
    served(name).assert_agrees()


SAMPLERS = """(float[N,2000] x) {
    y0 = RandomUniform<shape=[6000], low=2.0, high=4.0>()  y1 = RandomUniformLike<low=2.0, high=4.0>(x)
    y2 = RandomNormal<shape=[6000], mean=3.0, scale=2.0>()  y3 = RandomNormalLike<mean=3.0, scale=2.0>(x)
    logits = Constant<value=float[1,2]{0.0, 1.0986}>()  y4 = Multinomial<sample_size=6000>(logits) }"""


@needs_mxnet
def test_samplers_keep_their_distribution(served):
    moments = [(3, 3**-0.5), (3, 3**-0.5), (3, 2), (3, 2), (0.75, 3**0.5 / 4)]
    for outputs in served("samplers").results():
        for draws, (mean, deviation) in zip(outputs.values(), moments, strict=True):
            assert draws.size == 6000
            assert (draws.mean(), draws.std()) == pytest.approx((mean, deviation), abs=0.1 * deviation)


def test_every_translation_has_a_graph():
    operators = json.loads(nnferry("ops", "onnx", "--json").stdout)["onnx"]
    text = " ".join([*GRAPHS.values(), SAMPLERS]).replace("<", "(")
    assert [op["name"] for op in operators if op["to_mxnet"] and f"= {op['name']}(" not in text] == []


def test_the_report_names_the_outputs_and_what_was_not_run(tmp_path):
    result = export_of("g", "(float[N,2] x) { y = ReduceSum<keepdims=0>(x) }", tmp_path).convert()
    report = result.stdout + result.stderr
    for words in (
        "not verified: how MXNet itself runs it",
        "--python",
        "'y_output'",
        "'y' has shape (1,)",
    ):
        assert words in report
    assert {path.name for path in (tmp_path / "g").iterdir()} == {
        "feeds.npz",
        "net-symbol.json",
        "net-0000.params",
    }


def test_a_refusal_lists_every_node_and_writes_nothing(tmp_path):
    export = export_of("g", "(float[4] x) { y0 = NonZero(x)  y1 = Unique(x) }", tmp_path)
    errors = export.convert(status=3).stderr
    assert "NonZero" in errors and "Unique" in errors
    assert not list(export.folder.glob("net*"))


def test_a_refusal_says_when_fixed_sizes_would_work(tmp_path):
    text = '(float[N,1,H,W] x, float[1,1,3,3] w) { y = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(x, w) }'
    assert "--shape" in export_of("g", text, tmp_path).convert(status=3).stderr


def test_neither_file_is_written_if_one_cannot_be(tmp_path):
    export = export_of("g", "(float[4] x) { y = Relu(x) }", tmp_path)
    (export.folder / "net-0000.params").mkdir(parents=True)
    export.convert(status=2)
    assert not (export.folder / "net-symbol.json").exists()
