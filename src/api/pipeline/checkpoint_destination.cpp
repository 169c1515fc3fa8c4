#include "api/pipeline/checkpoint_destination.h"

#include <algorithm>

#include "analysis/inference.h"
#include "api/io/overwrite_guard.h"
#include "api/report_parts.h"
#include "api/transforms/shape_advice.h"
#include "base/files/atomic_file.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "mxnet/export.h"
#include "mxnet/files/writers.h"
#include "opset/move_model.h"
#include "opset/rules.h"
#include "rewrite/inline_functions.h"
#include "verify/mxnet/reimport.h"
#include "verify/mxnet/verify_with_mxnet.h"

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

// False for the operators that MXNet lacks only at dynamic sizes, since they decompose into each other.
bool is_worth_decomposing(const Schema& schema) {
  constexpr std::string_view kGrowing[] = {"ConstantOfShape", "Expand", "Range", "Tile"};
  return opset::find_decomposition(schema) != nullptr && std::ranges::count(kGrowing, schema.name) == 0;
}

// Exports the model. Operators that MXNet lacks are decomposed, repeatedly, for as long as that helps.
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
  const std::vector<Setting> shapes = advise_shapes(model, can_export);
  exported.blockers.push_back({.what = "the model cannot go to MXNet",
                               .remedy = shapes.empty()
                                             ? "cut it before these nodes with `nnferry extract`"
                                             : advise("it works with fixed sizes, such as {}", shapes)});
  throw Error(ErrorKind::kUnsupported, std::move(exported.blockers));
}

std::string mxnet_output_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Port& port : graph.outputs()) names.push_back(quote(port.value->name() + "_output"));
  return join(names);
}

class CheckpointDestination final : public Destination {
 public:
  CheckpointDestination(const Source& source, const RewriteOptions& options)
      : symbol_path_(options.output_path),
        params_path_(symbol_path_.substr(0, symbol_path_.rfind('-')) + "-0000.params") {
    for (const std::string& read : {options.samples.path, options.expected.path})
      require_safe_checkpoint_output(symbol_path_, params_path_, source, read);
    // Fail early on a path that cannot be written, rather than after a long verification.
    for (const std::string& path : {symbol_path_, params_path_}) const AtomicFile trial(path);
    if (!options.python.empty()) mxnet_.emplace(options.python);
  }

  bool is_onnx() const override { return false; }

  Verification save(Job& job, const Check& check, RewriteReport& report) override {
    Model& model = job.model();
    const mxnet::Exported exported = export_or_refuse(model);
    const std::string json = mxnet::symbol_json(exported.symbol);
    report.nodes = std::ssize(exported.symbol.nodes) -
                   std::ranges::count_if(exported.symbol.nodes, &mxnet::SymbolNode::is_variable);

    // The checkpoint has other inner names, so the changes before it are verified in memory.
    Verification found;
    found.notes.add_notes(exported.notes);
    if (job.was_changed || job.loaded.is_translation || !job.options.verify || !job.options.expected.empty())
      found.add(check(model));
    if (found.divergence) return found;

    AtomicFile symbol_file(symbol_path_);
    AtomicFile params_file(params_path_);
    symbol_file.write(json);
    mxnet::write_params(exported.arrays, params_file);
    if (job.options.verify) found.add(verify_files(job, exported, json, params_file.staged_path()));
    if (found.divergence) return found;
    if (!mxnet_) {
      found.gaps.add(Code::kMxnetNotRun, "how MXNet itself runs it",
                     advise("name a Python that has MXNet with {}", Option::kPython));
    }
    found.notes.add(Code::kNote, "the weights are in " + quote(params_path_));
    found.notes.add(Code::kNote, "MXNet calls the outputs " + mxnet_output_names(*model.graph));
    commit_together({&symbol_file, &params_file});
    return found;
  }

 private:
  Verification verify_files(Job& job, const mxnet::Exported& exported, const std::string& json,
                            const std::string& staged_params) {
    Model& model = job.model();
    sort_nodes(*model.graph);
    infer_facts(model);
    const Checkpoint checkpoint = written_checkpoint(*model.graph, json, staged_params);
    const VerifyOptions options = {Relation::kUnrelated, job.samples_of_result(), job.checking.rule};
    Verification found = verify_by_reimporting(model, exported, checkpoint, options);
    if (mxnet_ && !found.divergence) found.add(verify_export(model, checkpoint, *mxnet_, options));
    return found;
  }

  std::string symbol_path_;
  std::string params_path_;
  std::optional<RealMxnet> mxnet_;
};

}  // namespace

std::unique_ptr<Destination> checkpoint_destination(const Source& source, const RewriteOptions& options) {
  return std::make_unique<CheckpointDestination>(source, options);
}

}  // namespace nnferry
