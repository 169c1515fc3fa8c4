#include "probe/model_traits.h"

#include <algorithm>

#include "base/progress.h"
#include "formats/onnx_text/onnx_text.h"
#include "opset/target.h"
#include "probe/seeded_values.h"

namespace nnferry::probe {
namespace {

constexpr int kWidelySupportedOpset = 13;

constexpr std::string_view kPlainModel =
    "Reshape(Conv<kernel_shape=[3,3]>([1,4,6,8], const [8,4,3,3]), {1,8,24})";

// Two samples of different sizes must pass through one model.
constexpr std::string_view kFreeSizesModel = R"(
  <ir_version: 7, opset_import: ["" : 13]>
  probe (float[N,4,H,W] x) => (float[N,1,H,W] y) <float[1,4,1,1] w = {1, -2, 0.5, 3}> {
    y = Conv <kernel_shape = [1,1]> (x, w)
  })";

constexpr std::string_view kUnusedInputModel = R"(
  <ir_version: 7, opset_import: ["" : 13]>
  probe (float[1,4] unused, float[1,4,6,8] x) => (float[1,4,6,8] y) { y = Relu (x) })";

constexpr std::string_view kChainModel = R"(
  <ir_version: 7, opset_import: ["" : 13, "{0}" : 1]>
  probe (float[4,3] x) => (float[4,3] y) {{
    a = {0}.{1} (x)
    b = {0}.{1} (a)
    y = Neg (b)
  }})";

// What exporters write for x.view(x.size(0), x.size(2) * 2, -1).
constexpr std::string_view kShapeArithmeticModel = R"(
  <ir_version: 7, opset_import: ["" : 13]>
  probe (float[{0},4,{1},{2}] x) => (float[{0},?,?] y)
    <int64 zero = {{0}}, int64 two = {{2}}, int64[1] first = {{0}}, int64[1] rest = {{-1}}> {{
    r = Relu (x)
    shape = Shape (r)
    batch = Gather (shape, zero)
    height = Gather (shape, two)
    rows = Mul (height, two)
    batch_list = Unsqueeze (batch, first)
    rows_list = Unsqueeze (rows, first)
    sizes = Concat <axis = 0> (batch_list, rows_list, rest)
    y = Reshape (r, sizes)
  }})";

std::unique_ptr<Trial> trial_of(std::string_view expression, int opset, DType dtype = DType::kFloat) {
  const Row row = {.opset = newest_opset(), .expression = std::string(expression)};
  return make_trial(row, {.placeholders = {.dtype = dtype}}, opset, opset);
}

// Whether the runtime computes any of these expressions.
bool computes_any(Session& session, std::initializer_list<std::string_view> expressions, DType dtype) {
  return std::ranges::any_of(expressions, [&](std::string_view expression) {
    const std::unique_ptr<Trial> trial = trial_of(expression, session.usual_opset(), dtype);
    if (trial != nullptr) session.run("probing types", {trial.get()});
    return trial != nullptr && trial->passed();
  });
}

FedModel plain_model(const Session& session, int opset) {
  const std::unique_ptr<Trial> trial = trial_of(kPlainModel, opset);
  return session.merged(std::vector{trial.get()});
}

bool computes(Session& session, const FedModel& fed) { return session.computes(fed.model, {&fed.feeds, 1}); }

void require_plain_model(Session& session) {
  const std::unique_ptr<Trial> trial = trial_of(kPlainModel, kWidelySupportedOpset);
  session.run("probing", {trial.get()});
  if (trial->failure) {
    unsupported(
        "the runtime fails on a plain convolution, so nothing can be probed ({}: {}); check its installation",
        trial->failure->kind, trial->failure->detail);
  }
}

int highest_ir_version(Session& session) {
  FedModel plain = plain_model(session, kWidelySupportedOpset);
  const int64_t known_to_work = plain.model.ir_version;
  plain.model.ir_version = newest_ir_version();
  while (plain.model.ir_version > known_to_work && !computes(session, plain)) --plain.model.ir_version;
  return static_cast<int>(plain.model.ir_version);
}

target::Interval standard_opsets(Session& session) {
  target::Interval opsets = {opset::kOldestTarget, newest_opset()};
  const auto fails = [&](int opset) {
    return opset != kWidelySupportedOpset && !computes(session, plain_model(session, opset));
  };
  while (fails(opsets.first)) ++opsets.first;
  while (fails(opsets.last)) --opsets.last;
  return opsets;
}

bool reads_external_data(Session& session) {
  const FedModel plain = plain_model(session, session.usual_opset());
  for (Value* weight : plain.model.graph->initializers()) {
    if (weight->fact.dtype != DType::kFloat) continue;  // exporters keep shapes inside the file
    plain.model.graph->set_initializer(weight, StoredTensor{.tensor = weight->initial_tensor(),
                                                            .encoding = StoredTensor::Encoding::kExternal});
  }
  return computes(session, plain);
}

Feeds image_sample(const Ints& shape) { return {{"x", seeded_values(DType::kFloat, shape, {}, 0)}}; }

bool takes_unused_inputs(Session& session) {
  Feeds sample = image_sample({1, 4, 6, 8});
  sample.push_back({"unused", seeded_values(DType::kFloat, {1, 4}, {}, 0)});
  return session.computes(parse_onnx_text(kUnusedInputModel), {&sample, 1});
}

void probe_sizes(Session& session, target::Profile& profile) {
  const std::vector<Feeds> samples = {image_sample({1, 4, 6, 8}), image_sample({2, 4, 5, 3})};
  profile.free_sizes = session.computes(parse_onnx_text(kFreeSizesModel), samples);
  const std::string text = profile.free_sizes ? fmt::format(kShapeArithmeticModel, "N", "H", "W")
                                              : fmt::format(kShapeArithmeticModel, 1, 6, 8);
  profile.folds_shapes =
      session.computes(parse_onnx_text(text), std::span(samples).first(profile.free_sizes ? 2 : 1));
}

// How many of `probed_types` each operator gets. The rare ones would double the time.
size_t varied_type_count(const Session& session) {
  if (session.is_onnxruntime()) return probed_types().size();
  const DType first_left_out = session.is_slow() ? DType::kFloat16 : DType::kInt16;
  return std::ranges::find(probed_types(), first_left_out) - probed_types().begin();
}

// Several ways are tried for each type, so that a missing Cast is not taken for a missing type.
target::DTypes probe_port_types(Session& session, target::Profile& profile) {
  target::DTypes inputs = {DType::kFloat};
  target::DTypes outputs = inputs;
  target::DTypes usable = inputs;
  for (size_t position = 1; position < probed_types().size(); ++position) {
    const DType dtype = probed_types()[position];
    const bool is_bool = dtype == DType::kBool;
    const bool is_index = dtype == DType::kInt64 || dtype == DType::kInt32;
    const bool is_cast = computes_any(session, {"Neg(Cast<to=1>(T[1,4,6,8]~0..9))"}, dtype);
    const bool is_input = is_cast ||
                          (is_bool && computes_any(session, {"Where(T[1,8], [1,8], [1,8])"}, dtype)) ||
                          (is_index && computes_any(session, {"Gather(const [12,8], T[1,6]~0..9)"}, dtype));
    const bool is_output =
        computes_any(session, {"Cast<to=$T>(Abs([1,4,6,8]~-9..9))"}, dtype) ||
        (is_bool && computes_any(session, {"Greater([1,8], 0.5)"}, dtype)) ||
        (dtype == DType::kInt64 &&
         computes_any(session, {"ArgMax<axis=1>([1,4,6,8])", "TopK:2([1,8], {3})"}, dtype));
    if (is_input) inputs.push_back(dtype);
    if (is_output) outputs.push_back(dtype);
    // Otherwise no result of that type can be read, and every trial would fail.
    if (position < varied_type_count(session) && (is_cast || is_output)) usable.push_back(dtype);
  }
  if (inputs != probed_types()) profile.input_types = inputs;
  if (outputs != probed_types()) profile.output_types = outputs;
  return usable;
}

}  // namespace

const target::DTypes& probed_types() {
  using enum DType;
  static const target::DTypes types = {kFloat, kInt64, kInt32,  kBool,   kFloat16, kDouble, kUint8,
                                       kInt8,  kInt16, kUint16, kUint32, kUint64,  kString};
  return types;
}

bool computes_chain(Session& session, std::string_view domain, std::string_view op_type) {
  const Feeds sample = {{"x", seeded_values(DType::kFloat, {4, 3}, {0.5, 2}, 0)}};
  return session.computes(parse_onnx_text(fmt::format(kChainModel, domain, op_type)), {&sample, 1});
}

target::DTypes probe_model_traits(Session& session, target::Profile& profile) {
  Progress progress("probing opsets and types", 4);
  require_plain_model(session);
  profile.ir_version = highest_ir_version(session);
  progress.advance();
  profile.opsets[""] = standard_opsets(session);
  progress.advance();
  profile.external_data = reads_external_data(session);
  profile.unused_inputs = takes_unused_inputs(session);
  probe_sizes(session, profile);
  session.feeding = {
      .scalars_as_vectors = !computes_any(session, {"Mul([1,8], fed 0.5)"}, DType::kFloat),
      .volumes_through_convolution = !computes_any(session, {"Relu([1,2,4,6,8])"}, DType::kFloat)};
  progress.advance();
  return probe_port_types(session, profile);
}

}  // namespace nnferry::probe
