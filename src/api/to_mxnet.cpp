#include "api/to_mxnet.h"

#include <algorithm>

#include "api/model_with_inputs.h"
#include "api/read_back.h"
#include "api/report_parts.h"
#include "api/shape_advice.h"
#include "api/spare_inputs.h"
#include "api/verified.h"
#include "base/text.h"
#include "ir/clone.h"
#include "mxnet/export.h"
#include "mxnet/writers.h"
#include "opset/move_model.h"
#include "opset/rules.h"
#include "rewrite/inline_functions.h"

namespace nnferry {
namespace {

// Without functions, and with the defaults of inputs as weights.
Model flattened(const Model& original) {
  Model model = clone(original);
  inline_functions(model);
  for (size_t position = model.graph->inputs().size(); position-- > 0;) {
    if (model.graph->input(position)->has_initializer()) model.graph->remove_input(position);
  }
  return model;
}

// These are refused only for their sizes, and decompose into each other.
bool is_worth_decomposing(const Schema& schema) {
  constexpr std::string_view kGrowing[] = {"ConstantOfShape", "Expand", "Range", "Tile"};
  return opset::find_decomposition(schema) != nullptr && std::ranges::count(kGrowing, schema.name) == 0;
}

// Decomposes the operators in the way, and those that this brings in, for as long as that helps.
mxnet::Exported lower_and_export(const Model& original) {
  Model model = opset::move_model(flattened(original), {mxnet::kOpset}).model;
  constexpr int kMaxRounds = 8;
  for (int round = 0;; ++round) {
    mxnet::Exported exported = mxnet::export_checkpoint(model);
    if (round == kMaxRounds) return exported;
    opset::Target target = {mxnet::kOpset};
    bool has_changed = false;
    for (const Schema* schema : exported.blocking_operators) {
      if (!is_worth_decomposing(*schema)) continue;
      const std::string name = schema->domain.empty() ? schema->name : schema->domain + "." + schema->name;
      target.without.insert(name);
      try {
        model = opset::move_model(model, target).model;
        has_changed = true;
      } catch (const Error&) {
        target.without.erase(name);  // its nodes stay among the blockers
      }
    }
    if (!has_changed) return exported;
  }
}

bool can_export(const Model& model) {
  try {
    return lower_and_export(model).blockers.empty();
  } catch (const Error&) {
    return false;
  }
}

mxnet::Exported export_or_refuse(const Model& model) {
  mxnet::Exported exported = lower_and_export(model);
  if (exported.blockers.empty()) return exported;
  const std::optional<std::string> shapes = advise_shapes(model, can_export);
  exported.blockers.push_back({.what = "the model cannot go to MXNet",
                               .remedy = shapes ? "it works with fixed sizes, such as " + *shapes
                                                : "cut it before these nodes with `nnferry extract`"});
  throw Error(ErrorKind::kUnsupported, std::move(exported.blockers));
}

std::string mxnet_output_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Port& port : graph.outputs()) names.push_back(quote(port.value->name() + "_output"));
  return join(names);
}

}  // namespace

ConvertReport convert_to_mxnet(const Source& source, const ConvertOptions& options) {
  require(!options.opset && options.without.empty(),
          "--opset and --without are for ONNX results, not for MXNet's");
  auto [loaded, samples] = load_with_inputs(source, options.samples, ShapesFromInputs::kNo);
  Model& model = loaded.model;
  const std::string& symbol_path = options.output_path;
  const mxnet::Exported exported = export_or_refuse(model);
  const std::string json = mxnet::symbol_json(exported.symbol);
  const std::string params_path = symbol_path.substr(0, symbol_path.rfind('-')) + "-0000.params";
  require_checkpoint_spares(symbol_path, params_path, source, options.samples.path);
  // A path that cannot be written is no failure of the verification, and is told before that runs.
  for (const std::string& path : {symbol_path, params_path}) const AtomicFile trial(path);

  ConvertReport report = {
      .output_path = symbol_path, .notes = loaded.notes, .is_translation = loaded.is_translation};
  append(report.notes, exported.notes);
  report.nodes = std::ssize(exported.symbol.nodes) -
                 std::ranges::count_if(exported.symbol.nodes, &mxnet::SymbolNode::is_variable);
  report.verification = options.verify ? verify_by_reading_back(model, exported, json, params_path, samples)
                                       : Verification{.not_checked = {kNothingRun}};
  report.verification.not_checked.emplace_back("how MXNet itself runs it, since there is no MXNet here");
  if (loaded.is_translation) leave_translation_open(report.verification);
  report.notes.push_back("the weights are in " + quote(params_path));
  report.notes.push_back("MXNet calls the outputs " + mxnet_output_names(*model.graph));
  append(report.notes, report.verification.notes);

  AtomicFile symbol_file(symbol_path);
  AtomicFile params_file(params_path);
  symbol_file.write(json);
  mxnet::write_params(exported.arrays, params_file);
  commit_together({&symbol_file, &params_file});
  report.model = std::make_shared<Model>(std::move(model));
  return report;
}

}  // namespace nnferry
