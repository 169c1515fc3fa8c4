#include "api/io/wrong_file.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "formats/failed_download.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/protobuf/wire_reader.h"
#include "mxnet/files/params.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kFromPyTorch = "load it in PyTorch and export it with torch.onnx.export";
constexpr std::string_view kFromTensorFlow = "convert it to ONNX with tf2onnx";
constexpr std::string_view kFromKeras = "load it in Keras and call model.export(path, format=\"onnx\")";

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view what;
  std::string_view remedy;
};

constexpr Signature kSignatures[] = {
    {0, "\xFF\xFE", "UTF-16 text", "save it as UTF-8"},
    {0, "\xFE\xFF", "UTF-16 text", "save it as UTF-8"},
    {0, "\x89HDF\r\n\x1A\n", "an HDF5 file, as TensorFlow's Keras saves", kFromKeras},
    {0, "GGUF", "a GGUF file, which holds weights and no graph", "export the original model to ONNX"},
    {4, "TFL3", "a TensorFlow Lite (TFLite) model", kFromTensorFlow},
    {4, "ORTM", "in ONNX Runtime's own ORT format", "give the .onnx file that it was made from"},
    {8, "{\"", "a safetensors file, which holds weights and no graph",
     "load them into their model and export that to ONNX, as with torch.onnx.export"},
    {0, "node {", "a TensorFlow GraphDef in text form", kFromTensorFlow},
};

[[noreturn]] void fail_as(std::string_view what, std::string_view remedy) {
  throw Error(ErrorKind::kBadInput, fmt::format("it is {}", what), std::string(remedy));
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// onnx.save chooses these by the file's extension.
void reject_other_onnx_encoding(std::string_view contents) {
  constexpr std::string_view kRemedy = "read it with onnx.load, and save it under a name that ends in .onnx";
  const std::string_view start = significant_text(contents).substr(0, 256);
  if (start.starts_with("ir_version:")) fail_as("an ONNX model in protobuf's text format", kRemedy);
  if (start.starts_with('{') && (has(start, "\"ir_version\"") || has(start, "\"irVersion\"")))
    fail_as("an ONNX model as JSON", kRemedy);
}

void reject_pickle(std::string_view contents) {
  constexpr std::string_view kTorchMagic = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
  if (contents.size() < 2 || contents[0] != '\x80' || contents[1] < 2 || contents[1] > 5) return;
  if (has(contents.substr(0, 32), kTorchMagic))
    fail_as("a PyTorch file in the old pickle format", kFromPyTorch);
  fail_as("a Python pickle, as PyTorch and scikit-learn save",
          "export the model to ONNX with torch.onnx.export or skl2onnx");
}

void reject_mxnet_weights(const Bytes& contents) {
  if (!contents.view.starts_with("\x12\x01\0\0\0\0\0\0"sv)) return;
  // Only export() and save_checkpoint write a graph, and they mark each array with its role.
  const auto has_role = [](const mxnet::NamedArray& array) {
    return array.name.starts_with("arg:") || array.name.starts_with("aux:");
  };
  const std::vector<mxnet::NamedArray> arrays = mxnet::read_params(contents);
  if (!arrays.empty() && !arrays.front().name.empty() && std::ranges::none_of(arrays, has_role)) {
    fail(
        "it holds Gluon weights from save_parameters, with no graph; load them into their block in MXNet, "
        "call its export() and give the -symbol.json file that this writes");
  }
  fail("it holds MXNet weights, not a graph; give the -symbol.json file, and this with {}", Option::kParams);
}

// The first field of each number in a protobuf message, as far as it can be read.
class Fields {
 public:
  explicit Fields(std::string_view message) {
    constexpr FieldNumber kHighestOfInterest = 32;
    try {
      for (WireReader in(message); in.next() && in.number() <= kHighestOfInterest;)
        first_.emplace(in.number(), in.holds_bytes() ? std::optional(in.bytes()) : std::nullopt);
    } catch (const Error&) {
      is_whole_ = false;
    }
  }

  bool is_whole() const { return is_whole_; }
  bool has_number(FieldNumber number) const { return first_.contains(number) && !first_.at(number); }
  bool has_bytes(FieldNumber number) const { return first_.contains(number) && first_.at(number); }
  std::string_view bytes(FieldNumber number) const { return has_bytes(number) ? *first_.at(number) : ""; }

 private:
  std::map<FieldNumber, std::optional<std::string_view>> first_;
  bool is_whole_ = true;
};

// Its field 1 holds nodes, each with a name and an operator.
bool is_graph_def(std::string_view message) {
  const Fields node(Fields(message).bytes(1));
  return node.is_whole() && node.has_bytes(1) && node.has_bytes(2);
}

void reject_other_protobuf(std::string_view contents) {
  const Fields fields(contents);
  if (fields.has_number(proto::model::kIrVersion) && fields.has_bytes(proto::model::kGraph)) return;
  if (!fields.is_whole()) return;
  if (fields.has_number(proto::tensor::kDataType))
    fail_as("one ONNX tensor (a TensorProto), not a model",
            fmt::format("name the model first, and give the folder with {}", Option::kInputs));
  if (fields.has_bytes(proto::graph::kNode) && fields.has_bytes(proto::graph::kOutput))
    fail_as("a bare ONNX graph (a GraphProto), not a model", "wrap it with onnx.helper.make_model");
  // A schema version, then MetaGraphDefs, whose field 2 is the graph.
  if (fields.has_number(1) && is_graph_def(Fields(fields.bytes(2)).bytes(2)))
    fail_as("a TensorFlow SavedModel", kFromTensorFlow);
  if (is_graph_def(contents)) fail_as("a TensorFlow GraphDef", kFromTensorFlow);
}

}  // namespace

bool looks_binary(std::string_view contents) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r' && c != '\n'; };
  return std::ranges::any_of(contents.substr(0, 256), is_control);
}

void reject_known_non_model(const Bytes& contents) {
  const std::string_view view = contents.view;
  reject_failed_download(view);
  if (significant_text(view).starts_with("<?xml"))
    fail_as("an XML document, not a model", "give an ONNX file or an MXNet -symbol.json file");
  reject_other_onnx_encoding(view);
  reject_mxnet_weights(contents);
  // The signatures that lie past the start could be part of a text, or of an ONNX producer's name.
  const bool may_be_model = !has(view.substr(0, 8), "\0"sv);
  if (is_npy(view))
    fail_as("a NumPy array, not a model",
            fmt::format("name the model first, and give arrays with {}", Option::kInputs));
  for (const Signature& signature : kSignatures) {
    if (signature.offset > 0 && (may_be_model || view.size() < signature.offset)) continue;
    if (view.substr(signature.offset).starts_with(signature.bytes)) fail_as(signature.what, signature.remedy);
  }
  reject_pickle(view);
  if (looks_binary(view)) reject_other_protobuf(view);
}

void reject_foreign_zip(std::string_view contents) {
  if (!is_npz(contents)) return;
  constexpr size_t kDirectoryBytes = 1 << 22;  // the members' names are listed at the end
  const std::string names =
      lowercase(contents.substr(contents.size() - std::min(contents.size(), kDirectoryBytes)));
  if (has(names, ".params") || has(names, "symbol.json")) return;
  if (has(names, "model.weights.h5")) fail_as("a Keras model of TensorFlow's .keras format", kFromKeras);
  if (has(names, "/archive_format") && has(names, "/models/"))
    fail_as("a PyTorch program from torch.export", kFromPyTorch);
  if (has(names, "/data.pkl") && has(names, "/constants.pkl"))
    fail_as("a PyTorch TorchScript archive", kFromPyTorch);
  if (has(names, ".json")) return;
  if (has(names, "/data.pkl")) fail_as("a PyTorch file from torch.save", kFromPyTorch);
  if (has(names, ".npypk\5\6"))
    fail_as(
        "an .npz file of arrays, not a model",
        fmt::format("name the model first, and give arrays with {} or {}", Option::kInputs, Option::kParams));
}

}  // namespace nnferry
