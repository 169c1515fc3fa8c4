#include "api/quantize/float_model.h"

#include <algorithm>

#include "analysis/inference.h"
#include "ir/traversal.h"

namespace nnferry {
namespace {

// It has LayerNormalization, which runtimes run as one step and into which scales can be folded.
constexpr int kPreferredOpset = 17;

int own_opset_of(const Source& source) {
  if (is_checkpoint(source)) return mxnet::kDefaultTargetOpset;
  return static_cast<int>(imported_opset(load_model(source).model.opsets).value_or(kPreferredOpset));
}

}  // namespace

RewriteReport prepare_float_model(const Source& source, const QuantizeOptions& options,
                                  const lossy::quant::Scheme& scheme, const target::Profile* profile,
                                  const Feeds& sample) {
  const int newest = profile != nullptr ? profile->opsets.at("").last : newest_opset();
  const int least = std::clamp(own_opset_of(source), scheme.least_opset(), newest);
  RewriteOptions exact = {
      .opset = std::clamp(kPreferredOpset, least, newest), .simplify = true, .target = options.target};
  exact.samples.feeds = {sample};
  if (profile == nullptr) exact.python = options.python;
  RewriteReport prepared;
  try {
    prepared = convert(source, exact);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported || exact.opset == least) throw;
    exact.opset = least;
    prepared = convert(source, exact);
  }
  Model& model = *prepared.model;
  model.ir_version = std::max<int64_t>(model.ir_version, ir_version_for(scheme.least_opset()));
  sort_nodes(*model.graph);
  update_facts(model);
  return prepared;
}

}  // namespace nnferry
