#include "api/convert.h"

#include "api/change_sizes.h"
#include "api/float16.h"
#include "api/retarget.h"
#include "api/to_mxnet.h"
#include "api/verified.h"

namespace nnferry {

ConvertReport convert(const Source& source, const ConvertOptions& options) {
  if (names_checkpoint(options.output_path)) {
    require(!options.float16, "--float16 writes only ONNX; name an .onnx file with -o");
    return convert_to_mxnet(source, options);
  }
  format_for_output(options.output_path);
  // A translation is moved here, where the move is verified.
  Source unmoved = source;
  unmoved.mxnet_opset = mxnet::kOpset;
  const Running running = options.verify ? Running::kRun : Running::kSkip;
  auto [loaded, samples, resizing] = load_and_resize(unmoved, options.inputs_path, running);
  Model& model = loaded.model;

  Verification verification = {.not_checked = {"the numbers, since no node or weight was changed"}};
  if (options.float16) verification = {.verdict = Verdict::kPassed};  // nothing has changed so far
  if (resizing) verification = *resizing;
  const bool is_translation = loaded.format == Format::kMxnet;
  if (options.opset || !options.without.empty() || is_translation) {
    const int own_opset = is_translation
                              ? source.mxnet_opset
                              : static_cast<int>(imported_opset(model.opsets).value_or(newest_opset()));
    opset::Moved moved = retarget(
        model, {options.opset.value_or(own_opset), {options.without.begin(), options.without.end()}});
    verification = after(resizing, verify_rewrite(model, moved.model, samples, running));
    model = std::move(moved.model);
    loaded.notes.insert(loaded.notes.end(), moved.notes.begin(), moved.notes.end());
  }
  // A move of a translation has been verified above, but not the translation itself.
  if (is_translation) verification = verify_translation(model, samples, running);
  if (options.float16) change_to_float16(model, samples, running, verification);

  ConvertReport report = {options.output_path, imported_opset(model.opsets).value_or(0),
                          model.graph->node_count(), loaded.notes, verification};
  report.notes.insert(report.notes.end(), verification.notes.begin(), verification.notes.end());
  for (std::string& note : save_model(model, options.output_path, source.path))
    report.notes.push_back(std::move(note));
  return report;
}

}  // namespace nnferry
