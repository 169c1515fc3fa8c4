#pragma once

// nnferry's C++ API. Every function reports a failure by throwing nnferry::Error, and none prints.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

namespace nnferry::v1 {

struct Access;  // the library's way to the private members below

std::string_view version();

// The values are the program's exit statuses.
enum class ErrorKind { kCheckFailed = 1, kBadInput = 2, kUnsupported = 3, kNotVerified = 4 };

// An option of the command line, such as "--opset". The value is empty where the user must choose it.
struct Setting {
  std::string option;
  std::string value;
};

struct Problem {
  std::string message;               // where, what was found, and what would work
  std::string node;                  // empty unless a named node is at fault
  std::string op;                    // that node's operator
  std::string code = {};             // what it is about, such as "cannot-move"
  std::vector<Setting> remedy = {};  // the options that would work, where they are known
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::vector<Problem> problems);
  ~Error() override;

  ErrorKind kind() const { return kind_; }
  const std::vector<Problem>& problems() const { return problems_; }
  // The first node among the problems, or empty.
  std::string node() const;

 private:
  ErrorKind kind_;
  std::vector<Problem> problems_;
};

// Numbered as in ONNX's TensorProto. Its other numbers may be cast to this type.
enum class ElementType {
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
};

constexpr ElementType element_type(const float*) { return ElementType::kFloat; }
constexpr ElementType element_type(const double*) { return ElementType::kDouble; }
constexpr ElementType element_type(const bool*) { return ElementType::kBool; }
constexpr ElementType element_type(const int8_t*) { return ElementType::kInt8; }
constexpr ElementType element_type(const int16_t*) { return ElementType::kInt16; }
constexpr ElementType element_type(const int32_t*) { return ElementType::kInt32; }
constexpr ElementType element_type(const int64_t*) { return ElementType::kInt64; }
constexpr ElementType element_type(const uint8_t*) { return ElementType::kUint8; }
constexpr ElementType element_type(const uint16_t*) { return ElementType::kUint16; }
constexpr ElementType element_type(const uint32_t*) { return ElementType::kUint32; }
constexpr ElementType element_type(const uint64_t*) { return ElementType::kUint64; }

using Shape = std::vector<int64_t>;

// A dense row-major array that never changes. Copies share their elements.
class Tensor {
 public:
  template <class T>
  Tensor(Shape shape, const std::vector<T>& values) : Tensor(borrow(std::move(shape), values).copy()) {}
  Tensor(Shape shape, std::vector<std::string> strings);

  // Without a copy: the elements must stay alive and unchanged for as long as the tensor is used. No model
  // and no output of a run refers to them.
  static Tensor borrow(ElementType type, Shape shape, std::span<const std::byte> elements);
  template <class Container>
  static Tensor borrow(Shape shape, const Container& values) {
    return borrow(element_type(std::data(values)), std::move(shape), std::as_bytes(std::span(values)));
  }
  // A tensor that owns its elements.
  Tensor copy() const;

  ElementType type() const;
  const Shape& shape() const;

  // These views last as long as the tensor or a copy of it does. They fail on another element type.
  template <class T>
  std::span<const T> values() const {
    const std::span<const std::byte> elements = bytes(element_type(static_cast<const T*>(nullptr)));
    return {reinterpret_cast<const T*>(elements.data()), elements.size() / sizeof(T)};
  }
  std::span<const std::byte> bytes(ElementType expected) const;  // narrower types take a byte each
  std::span<const std::string> strings() const;

 private:
  friend Access;
  struct State;
  explicit Tensor(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

using Tensors = std::map<std::string, Tensor>;

// The arrays of an .npz file.
Tensors load_tensors(const std::string& path);

struct Port {
  std::string name;
  std::string type;  // "float[batch,10]"
};

// An ONNX model that never changes. Copies share it, and any thread may use it.
class Model {
 public:
  std::vector<Port> inputs() const;  // those that a run must give
  std::vector<Port> outputs() const;
  int opset() const;
  int64_t node_count() const;
  // Notes from the call that made this model, such as which weights file was used.
  const std::vector<std::string>& notes() const;

 private:
  friend Access;
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

// Options mean what those of the command line do.
struct LoadOptions {
  std::string params = {};
  std::vector<std::string> shapes = {};  // "data=batch,3,224,224"
  std::vector<std::string> dtypes = {};  // "data=float16"
  std::vector<std::string> outputs = {};
};

// ONNX, ONNX text or an MXNet checkpoint, which is translated.
Model load(const std::string& path, const LoadOptions& options = {});
// The same from a file's contents. A model with external data needs its path.
Model parse(std::string contents, const LoadOptions& options = {});
// To an .onnx or .onnxtxt file, whole or not at all. Returns notes, such as where the weights went.
// `external_data` says whether they go into a file beside it; by default they stay where they were.
std::vector<std::string> save(const Model& model, const std::string& path,
                              std::optional<bool> external_data = {});
// ONNX with all weights inside. Fails above protobuf's limit of 2 GiB.
std::string serialize(const Model& model);

struct Findings {
  std::vector<Problem> violations;  // of the ONNX standard, or with the code "not-legal" of the target
  std::vector<std::string> unchecked_operators;  // of domains that the standard leaves to others
};

Findings check(const Model& model);
// `target` is a name from `targets`, or a profile's file.
Findings check(const Model& model, const std::string& target);

// A runtime's profile.
struct Target {
  std::string name;
  std::string runtime;
  std::string version;
  bool probed = false;  // measured in the real runtime
  std::string json;     // the whole profile, as a file holds it
};

std::vector<Target> targets();
// The profile that a name or a file stands for.
Target find_target(const std::string& target);

struct ProbeSettings {
  std::string output = {};                  // a file to write the profile to
  std::vector<std::string> operators = {};  // probe only these, and allow all others
};

// Measures the profile of a runtime, such as "opencv", with small models in a `python` that has it.
Target probe_target(const std::string& runtime, const std::string& python,
                    const ProbeSettings& settings = {});

enum class Verdict { kPassed, kFailed, kNotVerified };

struct Verification {
  Verdict verdict = Verdict::kNotVerified;
  std::optional<Problem> divergence = {};  // the first, where it failed
  std::vector<std::string> checked = {};
  std::vector<std::string> not_checked = {};
  std::vector<std::string> notes = {};
  std::vector<Problem> gaps = {};  // the same as `not_checked`, with codes and remedies
};

struct Result {
  Model model;
  Verification verification;  // never failed: that throws kCheckFailed
};

// Further options for verification.
struct Checks {
  std::string samples_path = {};   // as --inputs, so also a folder of many
  std::string expected_path = {};  // as --expect
  std::optional<double> tolerance = {};
  bool strict = false;  // a result that is not verified throws kNotVerified
};

// Changes for deployment. Names are those of the original's inputs and outputs.
struct Edits {
  std::vector<std::string> dtypes = {};     // "image=uint8"
  std::vector<std::string> layouts = {};    // "image=nhwc"
  std::vector<std::string> normalize = {};  // "image=124,116,104/58,57,57"
  Tensors freeze = {};
  std::map<std::string, std::string> rename = {};
  bool int32 = false;
  bool dequantize = false;
  std::optional<int> ir_version = {};
};

struct ConvertOptions {
  std::optional<int> opset = {};
  std::vector<std::string> without = {};
  std::vector<std::string> shapes = {};
  std::optional<Tensors> samples = {};  // real inputs to verify with
  bool verify = true;
  bool float16 = false;
  bool simplify = false;
  std::vector<std::string> skip = {};
  bool keep_defaults = false;
  std::vector<std::string> from = {};
  std::vector<std::string> to = {};
  Checks checks = {};
  Edits edits = {};
  std::string target = {};
};

Result convert(const Model& model, const ConvertOptions& options);
// From a file, and with a `python` that has the target's runtime or a checkpoint's MXNet. It may be empty.
Result convert(const std::string& path, const ConvertOptions& options, const std::string& python,
               const LoadOptions& loading = {});

struct SimplifyOptions {
  std::vector<std::string> skip = {};
  std::vector<std::string> shapes = {};
  std::optional<Tensors> samples = {};
  bool keep_defaults = false;
  bool verify = true;
  bool float16 = false;
  std::optional<int> opset = {};
  std::vector<std::string> without = {};
  Checks checks = {};
  Edits edits = {};
  std::string target = {};
};

// Short for `convert` with `simplify` set.
Result simplify(const Model& model, const SimplifyOptions& options = {});

// How pictures become samples.
struct Pictures {
  std::string resize = {};
  std::vector<double> mean = {};
  std::vector<double> std = {};
  std::optional<double> pixel_max = {};
  bool bgr = false;
};

struct QuantizeOptions {
  std::vector<Tensors> samples = {};  // real inputs, each with one row or many
  std::string samples_path = {};      // as --inputs, in their place
  Pictures pictures = {};
  std::string weights = {};  // "int8" or "int4" to quantize only those
  std::optional<double> tolerance = {};
  std::string measure = {};  // "classes", "embedding", "values" or "largest"; by default what suits
  std::string target = {};
  std::string python = {};
  std::string report = {};  // an HTML page to write
  std::vector<std::string> shapes = {};
  bool strict = false;  // a result that is not verified throws kNotVerified
  int threads = 0;
};

// How closely one output follows the original's, on samples that calibration did not see.
struct Fidelity {
  std::string output;
  std::string measure;
  double error = 0;
  double tolerance = 0;
  // For "classes". The expected agreement is that on new samples.
  int64_t answers = 0;
  int64_t agreeing_answers = 0;
  double expected_agreement = 1;
  // For "embedding".
  double mean_cosine = 1;
  double worst_cosine = 1;
  // For "values".
  int64_t worst_channel = 0;
};

struct Footprint {
  int64_t bytes = 0;        // of weights
  double milliseconds = 0;  // for one sample in nnferry's engine, on one thread
};

struct QuantizedLayer {
  std::string node;
  std::string op;
  std::string precision;  // "int8", "int4" or "float32"
  std::string reason;     // why it has more bits than were asked for, or empty
  // The error that quantizing only this layer causes, as a share of the tolerance. The squares add up.
  // It is measured only with `report`, or if layers must stay in float.
  std::optional<double> error_share;
  Footprint before;
  Footprint after;
};

struct Quantized : Result {
  std::string target;
  std::string scheme;
  int64_t calibration_samples = 0;
  int64_t held_out_samples = 0;
  std::vector<Fidelity> fidelity;
  Footprint before;
  Footprint after;
  bool slower = false;                 // than the original; a note says by how much
  std::vector<QuantizedLayer> layers;  // in the order in which they run
};

// Throws kCheckFailed if the tolerance cannot be met. The remedy then has one that can.
Quantized quantize(const Model& model, const QuantizeOptions& options);
// From a file, which a checkpoint must be in order to be run in the MXNet of `options.python`.
Quantized quantize(const std::string& path, const QuantizeOptions& options, const LoadOptions& loading = {});

// Whether two models compute the same, on the samples or else on generated inputs.
Verification diff(const Model& first, const Model& second, const std::optional<Tensors>& samples = {},
                  std::optional<double> tolerance = {});

// With kBfloat16, products round their factors to bfloat16, which is faster and less accurate.
enum class Precision { kFloat32, kBfloat16 };

struct CompileOptions {
  std::string name = {};  // by default from the model's file, or "model"
  std::string cpu = "native";
  std::vector<std::string> sizes = {};   // "batch=1,4,8"
  std::vector<std::string> shapes = {};  // "data=1,3,224,224"
  bool source = false;                   // also write sources and a CMake file
  Precision precision = Precision::kFloat32;
  std::optional<Tensors> samples = {};  // real inputs to verify with
  bool verify = true;
  std::string python = {};  // one that has MXNet, for a checkpoint's file
  Checks checks = {};
  Edits edits = {};
};

// The model for one choice of its sizes.
struct CompiledVariant {
  std::vector<int64_t> sizes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<double> milliseconds;  // of a run on one thread, if the library was run
};

struct Compiled {
  std::string name;
  std::vector<std::string> files;  // in the folder
  std::string instructions;        // that the processor must have
  Precision precision = Precision::kFloat32;
  std::optional<int64_t> code_bytes;  // if a library was built
  int64_t weight_bytes = 0;
  int64_t prepared_bytes = 0;  // of weights that the library transforms, once in each process
  int64_t arena_bytes = 0;     // of an instance with one thread
  std::vector<CompiledVariant> variants;
  Verification verification;  // never failed: that throws kCheckFailed
};

// Writes NAME.h, libNAME.a and libNAME.so into the folder. It needs a C toolchain.
Compiled compile(const Model& model, const std::string& folder, const CompileOptions& options = {});
Compiled compile(const std::string& path, const std::string& folder, const CompileOptions& options = {},
                 const LoadOptions& loading = {});

// Runs a model on the optimized engine. Several threads may run one session at once.
class Session {
 public:
  // `max_memory` is in bytes. For both, 0 stands for what the process may use.
  explicit Session(const Model& model, int threads = 0, std::int64_t max_memory = 0);
  Session(const Model& model, Precision precision, int threads = 0, std::int64_t max_memory = 0);

  // The one asked for, or float32 where the processor lacks the instructions.
  Precision precision() const;

  // All outputs. ZipMap's maps come as one array of [rows, sorted keys]; other sequences are refused.
  Tensors run(const Tensors& inputs) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

using Size = std::variant<int64_t, std::string>;  // a name is a dynamic dimension
using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<float>,
                               std::vector<std::string>, Tensor>;
using Attributes = std::map<std::string, Attribute>;

// Writes a graph of standard operators. Values go by the names that these functions return. Types and shapes
// are inferred on the way, so a node that cannot work fails where it is added.
class GraphBuilder {
 public:
  explicit GraphBuilder(int opset);
  ~GraphBuilder();
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  std::string input(const std::string& name, ElementType type, const std::vector<Size>& shape);
  std::string constant(const Tensor& tensor);
  // An empty name omits an optional input.
  std::string node(const std::string& op, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});
  std::vector<std::string> node_with_outputs(int count, const std::string& op,
                                             const std::vector<std::string>& inputs,
                                             const Attributes& attributes = {});
  void output(const std::string& name, const std::string& value);

  // The graph so far. Fails unless it is valid ONNX.
  Model build() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nnferry::v1

#pragma GCC visibility pop

// Inside the library, these names are those of its own types.
#ifndef NNFERRY_BUILDING_LIBRARY
namespace nnferry {
using namespace v1;
}
#endif
