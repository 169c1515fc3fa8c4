#include "support/op_case.h"

#include <algorithm>

#include "analysis/checker.h"
#include "analysis/inference.h"
#include "base/text.h"
#include "engine/session.h"
#include "formats/onnx_text/onnx_text.h"
#include "interp/interpreter.h"
#include "ir/traversal.h"
#include "opset/move_model.h"
#include "support/errors.h"
#include "support/seeds.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

// Tables state their expected values to about five digits.
constexpr Tolerance kFloatTolerance = {1e-4, 1e-5};

constexpr const char* kFormNames[] = {"fixed", "symbolic", "constant"};

std::string numbered(const std::string& stem, size_t position) {
  return position == 0 ? stem : stem + std::to_string(position);
}

std::string symbol_for(size_t input, int64_t axis) { return fmt::format("d{}_{}", input, axis); }

Model seeded_model(const OpCase& op_case, const Feeds& feeds, Inputs form) {
  std::vector<std::string> inputs;
  for (const NamedDatum& feed : feeds) inputs.push_back(feed.name);
  std::vector<std::string> outputs = {"y"};
  while (outputs.size() < op_case.outputs.size()) outputs.push_back(numbered("y", outputs.size()));
  Model model = parse_onnx_text(
      fmt::format("<ir_version: {}, opset_import: [\"\": {}]> test ({}) => ({}) {{ {} }}",
                  newest_ir_version(), op_case.opset, join(inputs), join(outputs), op_case.nodes));
  Graph& graph = *model.graph;
  for (size_t position = feeds.size(); position-- > 0;) {
    const Tensor& tensor = feeds[position].datum.tensor();
    Shape shape = shape_of(tensor.shape());
    for (int64_t axis = 0; form == Inputs::kSymbolic && axis < tensor.rank(); ++axis) {
      shape[axis] = Dim::symbol(symbol_for(position, axis));
    }
    graph.input_declaration(position).type = Fact::tensor(tensor.dtype(), shape).type();
    if (form == Inputs::kConstant && position > 0) {
      graph.set_initializer(graph.input(position), StoredTensor{tensor});
      graph.remove_input(position);
    }
  }
  return model;
}

testing::AssertionResult gives(const std::vector<Datum>& results, const OpCase& op_case,
                               std::string_view executor) {
  if (op_case.outputs.empty()) return testing::AssertionFailure() << "the case expects nothing";
  for (size_t position = 0; position < op_case.outputs.size(); ++position) {
    const Tensor expected = parse_tensor_text(op_case.outputs[position]);
    const std::optional<Tolerance> tolerance =
        bit_width(expected.dtype()) >= 32 ? std::optional(kFloatTolerance) : std::nullopt;
    const Comparison comparison = compare(expected, results[position], tolerance);
    if (!comparison.agrees()) {
      return testing::AssertionFailure()
             << executor << ", output " << position << ": " << comparison.mismatch;
    }
  }
  return testing::AssertionSuccess();
}

bool is_true_of(const Fact& fact, const Tensor& actual, const Feeds& feeds) {
  if (fact.dtype != DType::kUnknown && fact.dtype != actual.dtype()) return false;
  if (!fact.shape) return true;
  const auto size_of = [&](const std::string& name) -> std::optional<Dim> {
    for (size_t input = 0; input < feeds.size(); ++input) {
      const Tensor& tensor = feeds[input].datum.tensor();
      for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
        if (name == symbol_for(input, axis)) return tensor.dim(axis);
      }
    }
    return std::nullopt;
  };
  const auto may_be = [&](const Dim& claim, int64_t value) {
    return equal(claim.substitute(size_of), value) != Truth::kNo;
  };
  if (fact.symbolic && !std::ranges::equal(*fact.symbolic, actual.ints(), may_be)) return false;
  return std::ranges::equal(*fact.shape, actual.shape(), may_be);
}

testing::AssertionResult inference_holds(const OpCase& op_case, const Feeds& feeds, Inputs form) {
  Model model = seeded_model(op_case, feeds, form);
  for (const Problem& problem : infer_facts(model))
    return testing::AssertionFailure() << "inference: " << problem.text();
  for (size_t position = 0; position < op_case.outputs.size(); ++position) {
    const Fact& fact = model.graph->output(position)->fact;
    if (!is_true_of(fact, parse_tensor_text(op_case.outputs[position]), feeds)) {
      return testing::AssertionFailure() << "inference claims " << fact.text() << " for output " << position;
    }
  }
  return testing::AssertionSuccess();
}

Feeds feeds_of(const OpCase& op_case) {
  Feeds feeds;
  for (const std::string& input : op_case.inputs)
    feeds.push_back({numbered("x", feeds.size()), parse_tensor_text(input)});
  return feeds;
}

void require_within(const opset::Target& target, const Model& model) {
  require(imported_opset(model.opsets) == target.opset, "the result has another opset");
  for_each_node(model, [&](const Node& node) {
    require(!target.without.contains(node.op_type) && !target.without.contains(node.domain),
            "the result still has {}", node.op_type);
  });
}

enum class Refusal { kAllowed, kFails };

testing::AssertionResult survives_move(const OpCase& op_case, Inputs form, const opset::Target& target,
                                       Refusal refusal) {
  Feeds feeds = feeds_of(op_case);
  Model model = seeded_model(op_case, feeds, form);
  if (form == Inputs::kConstant && feeds.size() > 1) feeds.resize(1);
  const std::string where =
      fmt::format("at opset {}, with {} inputs", target.opset, kFormNames[static_cast<int>(form)]);
  std::optional<Model> moved;
  try {
    moved = opset::move_model(model, target).model;
  } catch (const Error& error) {
    if (refusal == Refusal::kAllowed && error.kind() == ErrorKind::kUnsupported)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << where << ": " << error.what();
  }
  try {
    require_within(target, *moved);
    const std::vector<Problem> faults = check_model(*moved).violations;
    if (faults.size() > check_model(model).violations.size()) throw Error(ErrorKind::kCheckFailed, faults);
    return gives(Interpreter(*moved).run(feeds), op_case, where);
  } catch (const Error& error) {
    return testing::AssertionFailure() << where << ": " << error.what();
  }
}

testing::AssertionResult check(const OpCase& op_case) {
  const Feeds feeds = feeds_of(op_case);
  const Model model = seeded_model(op_case, feeds, Inputs::kFixed);
  record_seed(seeded_model(op_case, feeds, Inputs::kConstant), feeds);
  if (!op_case.fails.empty()) return fails_with(op_case.fails, [&] { Interpreter(model).run(feeds); });

  if (auto result = gives(Interpreter(model).run(feeds), op_case, "interpreter"); !result) return result;
  // With its other inputs constant, an operator gets its optimized kernel.
  const Session session(std::make_shared<const Model>(seeded_model(op_case, feeds, Inputs::kConstant)),
                        {.threads = 1});
  const Feeds first(feeds.begin(), feeds.begin() + std::min<size_t>(feeds.size(), 1));
  if (auto result = gives(session.run(first), op_case, "engine"); !result) return result;
  for (const Inputs form : {Inputs::kFixed, Inputs::kSymbolic, Inputs::kConstant}) {
    if (auto result = inference_holds(op_case, feeds, form); !result) return result;
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult moves_to(const OpCase& op_case, const opset::Target& target, Inputs form) {
  record_seed(seeded_model(op_case, feeds_of(op_case), form));
  return survives_move(op_case, form, target, Refusal::kFails);
}

testing::AssertionResult holds_at_own_opset(const OpCase& op_case) {
  try {
    return check(op_case);
  } catch (const Error& error) {
    return testing::AssertionFailure() << error.what();
  }
}

testing::AssertionResult holds_everywhere(const OpCase& op_case) {
  if (auto result = holds_at_own_opset(op_case); !result || !op_case.fails.empty()) return result;
  for (const Inputs form : {Inputs::kFixed, Inputs::kSymbolic, Inputs::kConstant}) {
    if (form == Inputs::kConstant && op_case.inputs.size() < 2)
      continue;  // the same model as with fixed sizes
    for (const int target : {opset::kOldestTarget, 9, 10, 11, 13, 17, 19, 22, newest_opset()}) {
      if (auto result = survives_move(op_case, form, {target}, Refusal::kAllowed); !result) return result;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace nnferry
