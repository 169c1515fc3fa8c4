#include "api/convert.h"

#include <algorithm>
#include <cmath>

#include "analysis/checker.h"
#include "api/retarget.h"
#include "api/run.h"
#include "base/text.h"
#include "interp/interpreter.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

bool has_nan(const Datum& datum) {
  if (!is_float(datum.dtype())) return false;
  return std::ranges::any_of(datum.tensor().as<float>(), [](float value) { return std::isnan(value); });
}

void try_running(const Model& model, std::optional<Feeds> samples, ConvertReport& report) {
  const std::string origin = samples ? "the given inputs" : "generated inputs";
  try {
    const Feeds feeds = samples ? *samples : generate_inputs(model);
    const std::vector<Datum> outputs = Interpreter(model).run(feeds);
    report.checked.push_back(fmt::format("it runs on {}, {}", origin, describe(feeds)));
    if (std::ranges::any_of(outputs, has_nan)) report.notes.push_back("the outputs hold NaN on " + origin);
  } catch (const Error& error) {
    if (samples) throw;
    report.not_checked.push_back(fmt::format("that it runs: {}", error.what()));
  }
}

// There is no original to run, so all that can be shown is that the result is valid and runs.
void check_translation(Model& model, std::optional<Feeds> samples, bool run, ConvertReport& report) {
  CheckReport check = check_model(model);
  if (!check.violations.empty()) throw Error(ErrorKind::kCheckFailed, std::move(check.violations));
  report.checked.emplace_back("it is valid ONNX, with types and shapes that fit throughout");
  if (run) try_running(model, std::move(samples), report);
  report.not_checked.emplace_back(
      "the numbers, since there is no MXNet here to run the original; record MXNet's outputs and compare "
      "them with "
      "`nnferry run --inputs IN.npz --expect OUT.npz`");
}

}  // namespace

ConvertReport convert(const Source& source, const ConvertOptions& options) {
  format_for_output(options.output_path);
  auto [loaded, samples] = load_with_inputs(source, options.inputs_path, ShapesFromInputs::kNo);
  Model& model = loaded.model;

  const bool moves = options.opset || !options.without.empty();
  if (moves) {
    const int own_opset = static_cast<int>(imported_opset(model.opsets).value_or(newest_opset()));
    opset::Moved moved = retarget(
        model, {options.opset.value_or(own_opset), {options.without.begin(), options.without.end()}});
    model = std::move(moved.model);
    loaded.notes.insert(loaded.notes.end(), moved.notes.begin(), moved.notes.end());
  }
  ConvertReport report = {options.output_path, imported_opset(model.opsets).value_or(0),
                          model.graph->node_count(), loaded.notes};
  if (loaded.format == Format::kMxnet) {
    check_translation(model, std::move(samples), options.verify, report);
  } else {
    report.not_checked.emplace_back(moves ? "the numbers"
                                          : "the numbers, since no node or weight was changed");
  }
  for (std::string& note : save_model(model, options.output_path, source.path))
    report.notes.push_back(std::move(note));
  return report;
}

}  // namespace nnferry
