#include "api/commands/infer.h"

#include "analysis/checker.h"
#include "analysis/inference.h"
#include "analysis/structure.h"
#include "api/io/save_model.h"
#include "base/text.h"
#include "ir/traversal.h"

namespace nnferry {
namespace {

// Returns whether any node moved.
bool put_in_order(Model& model) {
  const auto stored_order = [&] {
    std::vector<const Node*> nodes;
    for_each_node(model, [&](const Node& node) { nodes.push_back(&node); });
    return nodes;
  };
  const std::vector<const Node*> before = stored_order();
  sort_nodes(*model.graph);
  for (const Function& function : model.functions) sort_nodes(*function.body);
  return stored_order() != before;
}

}  // namespace

InferReport infer(const Source& source, const std::string& output_path) {
  check_model_output(output_path, source);
  LoadedModel loaded = load_model(source);
  Model& model = loaded.model;
  InferReport report = {.output_path = output_path, .notes = std::move(loaded.notes)};

  if (put_in_order(model))
    report.notes.emplace_back("the nodes are now in order of dependency, as the standard asks");
  if (const std::vector<std::string> names = name_free_input_sizes(model); !names.empty())
    report.notes.push_back("free input sizes that had no name are now " + quoted_list(names));
  if (std::vector<Problem> faults = infer_facts(model); !faults.empty())
    throw Error(ErrorKind::kBadInput, std::move(faults));
  const DeclarationGaps gaps = declare_facts(model);
  if (gaps.withheld_shapes > 0) {
    report.notes.push_back(
        fmt::format("no shape is declared for {} before a branch that cannot run on these inputs, since "
                    "other tools would then refuse the model",
                    counted(gaps.withheld_shapes, "value")));
  }

  report.coverage = coverage_of(model);
  report.outputs = summarize_outputs(*model.graph);
  report.is_translation = loaded.is_translation;
  report.gaps.add(loaded.is_translation ? translation_not_verified() : nothing_changed());
  if (const std::vector<std::string> unknown = unchecked_operators(model); !unknown.empty())
    report.gaps.add(
        Code::kUnknownOperator,
        "what the model declares behind operators that nnferry cannot infer: " + printable(join(unknown)));
  if (!gaps.unproven_outputs.empty())
    report.gaps.add(Code::kOutputNotCompared, "the type or rank of these outputs, which stay as declared: " +
                                                  quoted_list(gaps.unproven_outputs));
  if (const std::vector<Problem> violations = structural_violations(model); !violations.empty()) {
    report.notes.push_back(fmt::format("the model still has {} of the standard, which `nnferry check` lists",
                                       counted(std::ssize(violations), "violation")));
  }
  if (!output_path.empty()) append(report.notes, save_model(model, output_path));
  report.model = std::make_shared<Model>(std::move(model));
  return report;
}

}  // namespace nnferry
