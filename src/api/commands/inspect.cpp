#include "api/commands/inspect.h"

#include <algorithm>
#include <iterator>

#include "analysis/inference.h"
#include "api/io/overwrite_guard.h"
#include "base/codes.h"
#include "base/text.h"
#include "draw/graphviz.h"
#include "mxnet/export.h"
#include "mxnet/import.h"
#include "ops/core/registry.h"
#include "opset/move_model.h"
#include "opset/rules.h"
#include "target/catalog.h"
#include "target/model_check.h"

namespace nnferry {
namespace {

void check_for_target(const target::Profile& profile, Model& model, CheckResult& result) {
  result.target = profile.name;
  // A model with violations may have functions that call each other in a circle.
  if (!model.functions.empty() && result.is_valid()) {
    result.notes.emplace_back("local functions are judged as if they were inlined");
    opset::inline_at_own_opset(model);
    update_facts(model);
  }
  std::vector<Problem> illegal = target::illegal_interface(profile, model);
  if (!profile.external_data && target::has_external_data(model))
    illegal.push_back({.what = printable(profile.name) + " takes no external data", .code = Code::kNotLegal});
  std::ranges::move(target::illegal_nodes(profile, model), std::back_inserter(illegal));
  if (!illegal.empty())
    result.notes.push_back(fmt::format("`convert` with {} rewrites what is not legal", Option::kTarget));
  std::ranges::move(illegal, std::back_inserter(result.report.violations));
}

}  // namespace

InspectReport inspect(const Source& source, const DrawingOptions& drawing) {
  if (!drawing.path.empty()) {
    draw::format_for_drawing(drawing.path);
    require_safe_output(drawing.path, source, {file_of(source)});
  }
  Source of_any_opset = source;
  of_any_opset.allows_newer_opset = true;
  LoadedModel loaded = load_model(of_any_opset);
  Model& model = loaded.model;
  if (!infer_facts(model).empty())
    loaded.notes.emplace_back("the model has faults; `nnferry check` lists them");
  if (!drawing.path.empty()) {
    draw::Picture picture = draw::picture_of(*model.graph);
    if (!drawing.centre.empty()) picture = draw::neighbourhood(picture, drawing.centre, drawing.radius);
    append(loaded.notes, draw::write_picture(picture, drawing.path));
  }

  InspectReport report = {.format = loaded.format,
                          .ir_version = model.ir_version,
                          .producer = std::string(trim(model.producer_name + " " + model.producer_version)),
                          .opsets = model.opsets,
                          .inputs = summarize_inputs(*model.graph),
                          .cost = cost_of(model),
                          .drawing_path = drawing.path,
                          .notes = std::move(loaded.notes)};
  for (const Port& port : model.graph->outputs()) {
    const Type inferred = port.value->fact.type();
    const bool says_more = inferred.shape && !port.declared.type.shape;
    report.outputs.push_back({port.value->name(), to_string(says_more ? inferred : port.declared.type)});
  }
  return report;
}

CheckResult check(const Source& source, const std::string& target) {
  const target::FoundProfile found = target.empty() ? target::FoundProfile() : target::find_profile(target);
  LoadedModel loaded = load_model(source);
  CheckResult result = {check_model(loaded.model), std::move(loaded.notes)};
  for (const Problem& note : found.notes) result.notes.push_back(note.text());
  if (found.profile) check_for_target(*found.profile, loaded.model, result);
  return result;
}

OperatorList supported_operators(const std::string& framework) {
  OperatorList list;
  if (framework != "onnx") list.mxnet = mxnet::supported_operators();
  if (framework == "mxnet") return list;
  for (const Schema& schema : all_schemas()) {
    if (find_operator(&schema) == nullptr) continue;
    const bool continues = !list.onnx.empty() && list.onnx.back().name == schema.name &&
                           list.onnx.back().domain == schema.domain;
    if (!continues) list.onnx.push_back({schema.domain, schema.name});
    list.onnx.back().versions.push_back(schema.version);
    list.onnx.back().decomposes = opset::find_decomposition(schema) != nullptr;
    list.onnx.back().to_mxnet = schema.domain.empty() && mxnet::exports(schema.name);
    if (schema.status == Status::kForeign) list.onnx.back().foreign_versions.push_back(schema.version);
  }
  return list;
}

}  // namespace nnferry
