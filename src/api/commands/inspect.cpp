#include "api/commands/inspect.h"

#include "analysis/inference.h"
#include "api/io/overwrite_guard.h"
#include "base/text.h"
#include "draw/graphviz.h"
#include "mxnet/export.h"
#include "mxnet/import.h"
#include "ops/core/registry.h"
#include "opset/rules.h"

namespace nnferry {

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

CheckResult check(const Source& source) {
  LoadedModel loaded = load_model(source);
  return {check_model(loaded.model), std::move(loaded.notes)};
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
