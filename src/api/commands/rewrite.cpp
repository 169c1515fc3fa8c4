#include "api/commands/rewrite.h"

#include <utility>

#include "api/io/save_model.h"
#include "api/pipeline/checkpoint_destination.h"
#include "api/pipeline/pipeline.h"
#include "api/transforms/legalize.h"
#include "api/transforms/repair.h"
#include "api/transforms/runtime_check.h"
#include "api/transforms/transforms.h"
#include "base/files/atomic_file.h"
#include "base/files/pipe_cache.h"
#include "opset/target.h"

namespace nnferry {
namespace {

void check_edits(const RewriteOptions& options) {
  const edits::Options& edits = options.edits;
  require(!edits.ir_version ||
              (*edits.ir_version >= ir_version_for(1) && *edits.ir_version <= newest_ir_version()),
          "cannot write IR version {}; choose one from {} to {}", edits.ir_version.value_or(0),
          ir_version_for(1), newest_ir_version());
  const std::string& path = options.output_path;
  require(!names_checkpoint(path) || (!edits.ir_version && !edits.external_data),
          "{} and {} are for ONNX results, not for MXNet's", Option::kIrVersion, Option::kExternalData);
  const auto can_have_data_file = [&] {
    return !path.empty() && !is_stream(path) && format_for_output(path) == Format::kOnnx;
  };
  require(edits.external_data != true || can_have_data_file(),
          "{} puts the weights beside an .onnx file; name one with {}", Option::kExternalData,
          Option::kOutput);
}

void check_options(const RewriteOptions& options) {
  check_edits(options);
  if (options.opset) {
    require(*options.opset >= opset::kOldestTarget && *options.opset <= newest_opset(),
            "cannot write opset {}; choose one from {} to {}", *options.opset, opset::kOldestTarget,
            newest_opset());
  }
  check_tolerance(options.tolerance);
  require(options.verify || (options.expected.empty() && options.python.empty()),
          "{} runs nothing, so there is nothing to compare; leave it out, or {} and {}", Option::kNoVerify,
          Option::kExpect, Option::kPython);
  if (!names_checkpoint(options.output_path)) return;
  require(!options.float16, "{} writes only ONNX; name an .onnx file with {}", Option::kFloat16,
          Option::kOutput);
  require(!options.opset && options.without.empty(), "{} and {} are for ONNX results, not for MXNet's",
          Option::kOpset, Option::kWithout);
}

// The order ensures that no transform undoes an earlier one: the simplifier keeps the opset and avoids the
// excluded operators, and the change of precision comes last.
Transforms transforms_for(const RewriteOptions& options) {
  Transforms transforms;
  transforms.push_back(resizing());
  if (!options.from.empty() || !options.to.empty()) transforms.push_back(cutting());
  transforms.push_back(repairing());
  if (options.edits.dequantize) transforms.push_back(dequantization());
  if (!options.without.empty() || !options.target.empty()) transforms.push_back(maps_as_tensors());
  transforms.push_back(interface_edits());
  transforms.push_back(opset_move());
  const auto legalizer = options.target.empty() ? nullptr : std::make_shared<Legalizer>(options);
  if (legalizer) {
    transforms.push_back(legalization(legalizer, options));
  } else if (options.simplify || !options.skipped.empty() || options.max_growth) {
    transforms.push_back(simplification(options));
  }
  if (options.edits.int32 && !legalizer) transforms.push_back(change_to_int32());
  if (options.float16) {
    transforms.push_back(change_to_float16());
    if (legalizer) legalizer->set_follower(*transforms.back());
  }
  if (legalizer && !options.python.empty()) transforms.push_back(verify_in_runtime(legalizer));
  return transforms;
}

}  // namespace

RewriteReport convert(const Source& source, const RewriteOptions& options) {
  const PipeCache pipes;
  check_options(options);
  const Transforms transforms = transforms_for(options);
  const std::unique_ptr<Destination> destination = names_checkpoint(options.output_path)
                                                       ? checkpoint_destination(source, options)
                                                       : onnx_destination(source, options);
  return run_pipeline(source, options, transforms, *destination);
}

RewriteReport simplify_file(const Source& source, RewriteOptions options) {
  options.simplify = true;
  return convert(source, options);
}

RewriteReport extract(const Source& source, const RewriteOptions& options) {
  require(!options.from.empty() || !options.to.empty(), "nothing to cut at; name a value with {} or {}",
          Option::kFrom, Option::kTo);
  return convert(source, options);
}

int64_t node_count(const Cost& cost) {
  int64_t total = 0;
  for (const auto& [name, count] : cost.operator_counts) total += count;
  return total;
}

}  // namespace nnferry
