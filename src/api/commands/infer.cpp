#include "api/commands/infer.h"

#include "analysis/checker.h"
#include "analysis/inference.h"
#include "analysis/structure.h"
#include "api/io/save_model.h"
#include "api/transforms/repair.h"
#include "base/text.h"

namespace nnferry {
InferReport infer(const Source& source, const std::string& output_path) {
  check_model_output(output_path, source);
  LoadedModel loaded = load_model(source);
  Model& model = loaded.model;
  InferReport report = {.output_path = output_path, .notes = std::move(loaded.notes)};

  Repairs repairs = repair_model(model);
  append(report.notes, repairs.notes);
  const bool has_other_nodes = repairs.with_other_nodes.has_value();
  if (has_other_nodes) model = std::move(*repairs.with_other_nodes);
  for (const Problem& note : traced_size_notes(model)) report.notes.push_back(note.text());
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
  if (has_other_nodes) {
    report.gaps.add(Code::kNotRun, "the numbers of the repaired nodes", "`nnferry convert` verifies them");
  } else {
    report.gaps.add(loaded.is_translation ? translation_not_verified() : nothing_changed());
  }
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
