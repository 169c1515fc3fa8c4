#include "api/convert.h"

#include <utility>

#include "api/change_sizes.h"
#include "api/float16.h"
#include "api/report_parts.h"
#include "api/retarget.h"
#include "api/save_model.h"
#include "api/to_mxnet.h"
#include "api/verified.h"
#include "ir/model_limits.h"

namespace nnferry {
namespace {

// Nothing where the model stays at its opset with all its operators.
std::optional<opset::Target> target_for(const LoadedModel& loaded, const Source& source,
                                        const ConvertOptions& options) {
  const bool is_checkpoint = loaded.format == Format::kMxnet;
  if (!options.opset && options.without.empty() && !is_checkpoint) return std::nullopt;
  const int own_opset = is_checkpoint
                            ? source.mxnet_opset
                            : static_cast<int>(imported_opset(loaded.model.opsets).value_or(newest_opset()));
  return opset::Target{options.opset.value_or(own_opset), {options.without.begin(), options.without.end()}};
}

Verification move_to(const opset::Target& target, LoadedModel& loaded, const std::optional<Feeds>& samples,
                     Running running) {
  opset::Moved moved = retarget(loaded.model, target);
  Verification report = verify_rewrite(loaded.model, moved.model, samples, running);
  loaded.model = std::move(moved.model);
  append(loaded.notes, moved.notes);
  // A translation's move must hold too, but it compares two models that the user never sees.
  return loaded.format == Format::kMxnet ? verify_translation(loaded.model, samples, running) : report;
}

// A translation is left where it was written, so that its move is verified.
Source unmoved(Source source) {
  source.mxnet_opset = mxnet::kOpset;
  return source;
}

}  // namespace

ConvertReport convert(const Source& source, const ConvertOptions& options) {
  if (names_checkpoint(options.output_path)) {
    require(!options.float16, "--float16 writes only ONNX; name an .onnx file with -o");
    return convert_to_mxnet(source, options);
  }
  check_model_output(options.output_path, source, options.samples.path);
  if (options.opset) {
    require(*options.opset >= opset::kOldestTarget && *options.opset <= newest_opset(),
            "cannot write opset {}; choose one from {} to {}", *options.opset, opset::kOldestTarget,
            newest_opset());
  }
  const Running running = running_if(options.verify);

  auto [loaded, samples, steps] = load_and_resize(unmoved(source), options.samples, running);
  require_within_limits(loaded.model);
  if (const std::optional<opset::Target> target = target_for(loaded, source, options))
    steps = after(steps, move_to(*target, loaded, samples, running));
  if (options.float16) steps = after(steps, change_to_float16(loaded.model, samples, running));

  const Verification unchanged = {.not_checked = {kNothingChanged}};
  ConvertReport report = {options.output_path, imported_opset(loaded.model.opsets).value_or(0),
                          loaded.model.graph->node_count(), loaded.notes, steps.value_or(unchanged)};
  report.is_translation = loaded.is_translation;
  if (source.is_translation) leave_translation_open(report.verification);
  append(report.notes, report.verification.notes);
  report.model = deliver(std::move(loaded.model), options.output_path, report.notes);
  return report;
}

}  // namespace nnferry
