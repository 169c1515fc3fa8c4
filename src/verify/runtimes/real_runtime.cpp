#include "verify/runtimes/real_runtime.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/options.h"
#include "base/process/python_child.h"
#include "base/process/signal_hold.h"
#include "base/text.h"
#include "formats/numpy/npy.h"
#include "formats/onnx/onnx_binary.h"
#include "ops/tensor/movement.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

constexpr std::string_view kHarness =
#include "real_runtime.py.inc"
    ;

constexpr double kFloat32Error = 2e-3;
constexpr double kFloat16Error = 3e-2;

struct Driver {
  std::string_view name;
  std::string_view title;
  std::string_view packages;
  DType precision;
  std::string_view script;
};

constexpr Driver kDrivers[] = {
    {
        "onnxruntime",
        "ONNX Runtime",
        "onnxruntime",
        DType::kFloat,
#include "drive_onnxruntime.py.inc"
    },
    {
        "opencv",
        "OpenCV",
        "opencv-python-headless",
        DType::kFloat,
#include "drive_opencv.py.inc"
    },
    {
        "tract",
        "tract",
        "tract",
        DType::kFloat,
#include "drive_tract.py.inc"
    },
    {
        "openvino",
        "OpenVINO",
        "openvino",
        DType::kFloat,
#include "drive_openvino.py.inc"
    },
    {
        "mnn",
        "MNN",
        "mnn",
        DType::kFloat,
#include "drive_mnn.py.inc"
    },
    {
        "ncnn",
        "ncnn",
        "ncnn pnnx",
        DType::kFloat,
#include "drive_ncnn.py.inc"
    },
    {
        "rknn",
        "RKNN",
        "rknn-toolkit2",
        DType::kFloat16,
#include "drive_rknn.py.inc"
    },
};

const Driver& driver_named(std::string_view name) {
  const auto* found = std::ranges::find(kDrivers, name, &Driver::name);
  if (found != std::end(kDrivers)) return *found;
  throw Error(ErrorKind::kBadInput, fmt::format("nnferry cannot run the runtime {}", quote(name)),
              advise("{} works with " + join(RealRuntime::names()), Option::kPython));
}

// Ctrl-C takes effect only once the folder is gone.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code error;
    const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
    if (!error) path_ = std::filesystem::absolute(parent / "nnferry-XXXXXX");
    require(!error && mkdtemp(path_.data()) != nullptr,
            "cannot make a temporary folder; set TMPDIR to a folder that can be written");
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  SignalHold hold_;
  std::string path_;
};

// The arguments of `run` in real_runtime.py, which describes them.
std::vector<std::string> run_request(const std::string& path, const Graph& graph,
                                     std::span<const Feeds> samples) {
  const Values inputs = graph.required_inputs();
  std::vector<std::string> parts = {path, std::to_string(inputs.size()),
                                    std::to_string(graph.outputs().size()), std::to_string(samples.size())};
  for (const Value* input : inputs) parts.push_back(input->name());
  for (const Port& output : graph.outputs()) parts.push_back(output.value->name());
  for (const Feeds& sample : samples) {
    for (const Value* input : inputs) {
      const Datum* given = find_named(sample, input->name());
      require(given != nullptr, "the input {} has no value", quote(input->name()));
      parts.push_back(to_npy(given->tensor()));
    }
  }
  return parts;
}

RuntimeRun read_run_reply(const std::vector<Bytes>& reply, size_t output_count) {
  using enum RuntimeRun::Ending;
  const std::string_view ending = reply.at(0).view;
  if (ending != "ran") return {ending == "refused" ? kRefused : kCrashed, printable(reply.at(1).view)};
  RuntimeRun run;
  for (size_t part = 1; part < reply.size(); ++part) {
    if ((part - 1) % output_count == 0) run.outputs.emplace_back();
    run.outputs.back().push_back(read_npy(reply[part]));
  }
  return run;
}

Ints without_unit_axes(Ints shape) {
  std::erase(shape, 1);
  return shape;
}

double finite_peak(std::span<const double> values) {
  double peak = 0;
  for (const double value : values) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  }
  return peak;
}

}  // namespace

std::vector<std::string> RealRuntime::names() {
  std::vector<std::string> names;
  for (const Driver& driver : kDrivers) names.emplace_back(driver.name);
  return names;
}

RealRuntime::RealRuntime(std::string_view name, std::string python)
    : name_(name), python_(std::move(python)) {
  start();
}

RealRuntime::~RealRuntime() = default;

std::string RealRuntime::title() const { return fmt::format("{} {}", driver_named(name_).title, version_); }

DType RealRuntime::precision() const { return driver_named(name_).precision; }

double RealRuntime::tolerance() const {
  return precision() == DType::kFloat16 ? kFloat16Error : kFloat32Error;
}

void RealRuntime::start() {
  constexpr std::chrono::minutes kTimeToImport(5);
  const Driver& driver = driver_named(name_);
  try {
    child_ = std::make_unique<PythonChild>(python_, kHarness);
    version_ = printable(child_->call("start", {driver.script}, kTimeToImport).at(0).view);
  } catch (const Error& error) {
    throw Error(
        ErrorKind::kBadInput,
        fmt::format("{} cannot run {}: {}", quote(python_), driver.title, error.problems().front().what),
        advise(fmt::format("give {{}} the path of a Python 3 that has it, as after `pip install {}`",
                           driver.packages),
               Option::kPython));
  }
}

RuntimeRun RealRuntime::run(const Model& model, std::span<const Feeds> samples,
                            std::chrono::seconds time_limit) {
  if (child_ == nullptr || child_->has_ended()) start();
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/model.onnx";
  // Users rename models, so a runtime must find the data file by the name that the model gives.
  const std::string written = folder.path() + "/written.onnx";
  write_onnx(model, written);
  std::filesystem::rename(written, path);
  const std::vector<std::string> request = run_request(path, *model.graph, samples);
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  try {
    return read_run_reply(child_->call("run", {request.begin(), request.end()}, time_limit),
                          model.graph->outputs().size());
  } catch (const Error& error) {
    using enum RuntimeRun::Ending;
    const bool is_late = std::chrono::steady_clock::now() >= deadline;
    return {is_late ? kTimedOut : child_->has_ended() ? kCrashed : kRefused, error.problems().front().what};
  } catch (...) {
    child_.reset();  // after an interrupt, before the deferred signal ends this process
    throw;
  }
}

Tensor as_runtime_output(const Datum& datum) {
  if (datum.kind() == Kind::kTensor || datum.kind() == Kind::kMap) return as_array(datum);
  const std::vector<Datum> items = datum.items();
  if (items.empty()) return {};
  if (datum.kind() == Kind::kOptional) return as_runtime_output(items.front());
  if (items.front().kind() == Kind::kMap) return as_array(datum);
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors_in(datum)) parts.push_back(tensor.reshaped({tensor.size()}));
  return concatenate(parts, 0);
}

std::string runtime_mismatch(const Datum& expected, const Tensor& actual, double tolerance) {
  const Tensor wanted = as_runtime_output(expected);
  if (wanted.size() == 0 && actual.size() == 0) return {};
  const bool is_text = wanted.dtype() == DType::kString;
  if (without_unit_axes(wanted.shape()) != without_unit_axes(actual.shape()) ||
      is_text != (actual.dtype() == DType::kString))
    return fmt::format("it is {} instead of {}", actual.type_text(), wanted.type_text());
  if (is_text) return compare(wanted, actual.reshaped(wanted.shape())).mismatch;
  // Doubles would hide a difference between large integers.
  if (is_integer(wanted.dtype()) && is_integer(actual.dtype()))
    return compare(wanted.cast(DType::kInt64), actual.cast(DType::kInt64).reshaped(wanted.shape())).mismatch;

  const Elements<double> right = real_parts(wanted).as<double>();
  const Elements<double> got = real_parts(actual).as<double>();
  if (right.size() != got.size())
    return fmt::format("it is {} instead of {}", actual.type_text(), wanted.type_text());
  const bool is_exact = is_integer(wanted.dtype()) || wanted.dtype() == DType::kBool;
  const double peak = finite_peak(right);
  // Zeros have no magnitude to measure an error by.
  const double allowed = is_exact ? 0 : tolerance * (peak > 0 ? peak : 1e-3);
  int64_t wrong = 0;
  size_t worst = 0;
  for (size_t i = 0; i < right.size(); ++i) {
    if (is_same_number(right[i], got[i]) || std::abs(right[i] - got[i]) <= allowed) continue;
    if (wrong++ == 0 || std::abs(right[i] - got[i]) > std::abs(right[worst] - got[worst])) worst = i;
  }
  if (wrong == 0) return {};
  return fmt::format("{} of {} values differ, such as {:.6g} instead of {:.6g}", wrong, right.size(),
                     got[worst], right[worst]);
}

}  // namespace nnferry
