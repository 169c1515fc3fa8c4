#include "ops/core/apply.h"

#include <algorithm>
#include <new>

#include "base/budget.h"
#include "base/interrupt.h"
#include "ops/core/prepared.h"
#include "ops/core/registry.h"
#include "ops/core/signature.h"

namespace nnferry {
namespace {

// Inference evaluates only small tensors, such as shapes and axes. Weights exceed these limits.
constexpr int64_t kMaxFoldedInput = 1 << 14;
constexpr int64_t kMaxFoldedOutput = 1 << 12;
constexpr double kMaxInferenceWork = 1 << 21;

void require_none(const std::vector<std::string>& violations) {
  if (violations.empty()) return;
  std::vector<Problem> problems;
  for (const std::string& violation : violations) problems.push_back({.what = violation});
  throw Error(ErrorKind::kBadInput, std::move(problems));
}

// An axis of size zero is counted as size one, because a kernel may still loop over the other axes.
double elements_in(std::span<const Datum> data) {
  double count = 0;
  for (const Datum& datum : data) {
    if (datum.kind() != Kind::kTensor) continue;
    double elements = 1;
    for (const int64_t size : datum.tensor().shape()) elements *= times(std::max<int64_t>(size, 1));
    count += elements;
  }
  return count;
}

// The work of one pass over the inputs. A kernel that does more calls `spend_work` for the rest.
double work_of_reading(const Operator& op, std::span<const Datum> inputs) {
  if (op.traits.control_flow || op.traits.is(OpClass::kReadsOnlyShape)) return 0;
  const bool picks_from_first = op.traits.moved_inputs != 0 && !inputs.empty();
  return kWorkOfARead * elements_in(inputs.subspan(picks_from_first ? 1 : 0));
}

enum class Types { kCheck, kTrust };

std::vector<Datum> run_kernel(const Operator& op, const Node& node, std::span<const Datum> inputs,
                              SubgraphRunner* subgraphs, SubgraphInference* skipped, Types types,
                              const PreparedKernel& prepared = {}) {
  std::vector<Fact> facts;
  std::vector<const Fact*> present;
  facts.reserve(inputs.size());
  present.reserve(inputs.size());
  for (const Datum& input : inputs)
    present.push_back(input.omitted() ? nullptr : &facts.emplace_back(Fact::of(input)));
  if (types == Types::kCheck) require_none(type_violations(*node.schema, present));

  const bool counts_work = WorkBudget::is_set();
  if (counts_work) spend_work(kWorkOfAStep + work_of_reading(op, inputs));
  Infer inference(node, present, skipped);
  Eval evaluation(inputs, inference.outputs(), subgraphs);
  try {
    if (prepared) {
      prepared(inference, evaluation);
    } else {
      op.eval(inference, evaluation, !op.traits.control_flow);
    }
  } catch (const NotKnown&) {
    fail("an operand has no value");
  }
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    if (inference.wants(position) && evaluation.outputs()[position].omitted()) {
      unsupported("output {} is not defined for these operands", position);
    }
  }
  if (counts_work) spend_work(elements_in(evaluation.outputs()));
  return std::move(evaluation.outputs());
}

bool has_at_most(const Fact& fact, int64_t limit) {
  if (!fact.shape) return false;
  return product(*fact.shape).constant().value_or(INT64_MAX) <= limit;
}

// The output size of NonZero, Unique and Compress is only known after running them. It is of the order of the
// input size, which is limited separately.
bool is_worth_computing(const Node& node, const Fact& output) {
  const bool sized_by_data = node.is("NonZero") || node.is("Unique") || node.is("Compress");
  return output.kind == Kind::kTensor && (sized_by_data || has_at_most(output, kMaxFoldedOutput));
}

// Lets a kernel that only moves data process symbolic elements: each element is replaced by its index in this
// table, and the indices in the result are looked up again. Index 0 is the constant zero.
class ElementTable {
 public:
  std::optional<Tensor> indices_of(const Fact& fact) {
    const std::optional<std::vector<Dim>> elements = fact.elements();
    if (!elements) return std::nullopt;
    const int64_t first = std::ssize(elements_);
    elements_.insert(elements_.end(), elements->begin(), elements->end());
    return Tensor::of(*fact.sizes(), iota(std::ssize(*elements), first));
  }

  Fact fact_of(const Tensor& indices, DType dtype) const {
    std::vector<Dim> elements;
    for (const int64_t place : indices.as<int64_t>()) elements.push_back(elements_.at(place));
    return Fact::tracked(dtype, indices.shape(), std::move(elements));
  }

 private:
  std::vector<Dim> elements_ = {0};
};

void compute_contents(const Operator& op, const Node& node, std::span<const Fact* const> inputs,
                      std::vector<Fact>& outputs) {
  const auto is_missing = [&](const Fact& output) {
    return !output.constant && is_worth_computing(node, output);
  };
  if (op.traits.random || op.traits.control_flow || !std::ranges::all_of(outputs, is_missing)) return;

  const bool symbolic = std::ranges::any_of(inputs, [](const Fact* fact) { return fact && fact->symbolic; });
  ElementTable table;
  std::vector<Datum> data(inputs.size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Fact* fact = inputs[position];
    if (fact == nullptr) continue;
    const bool moved = symbolic && (op.traits.moved_inputs >> std::min<size_t>(position, 31) & 1) != 0;
    const std::optional<Tensor> tensor = moved ? table.indices_of(*fact) : fact->constant;
    if (!tensor || tensor->size() > kMaxFoldedInput) return;
    data[position] = *tensor;
  }
  std::vector<Datum> results;
  try {
    const WorkBudget budget(kMaxInferenceWork);
    results = run_kernel(op, node, data, nullptr, nullptr, Types::kTrust);
  } catch (const TooCostly&) {
    return;
  }
  for (size_t position = 0; position < outputs.size(); ++position) {
    if (results[position].omitted()) continue;
    const Tensor& result = results[position].tensor();
    outputs[position] = symbolic ? table.fact_of(result, outputs[position].dtype) : Fact::of(result);
  }
}

// Returns false if inference stopped early because it needed something that is only known at run time.
bool infer_outputs(const Operator& op, Infer& inference) {
  try {
    op.infer(inference);
    return true;
  } catch (const NotKnown&) {
    return false;
  }
}

const Preparer* find_preparer(const Node& node) {
  for (const std::span<const Preparer> preparers : {linear_models_preparers(), tree_ensembles_preparers()}) {
    const auto found = std::ranges::find(preparers, node.op_type, &Preparer::name);
    if (found != preparers.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

std::vector<Fact> infer_node(const Node& node, std::span<const Fact* const> inputs,
                             SubgraphInference* subgraphs) {
  poll_interrupt();
  try {
    require_none(form_violations(node));
    require_none(type_violations(*node.schema, inputs));
    Infer inference(node, inputs, subgraphs);
    const Operator* op = find_operator(node.schema);
    if (op != nullptr && infer_outputs(*op, inference))
      compute_contents(*op, node, inputs, inference.outputs());
    return std::move(inference.outputs());
  } catch (const Error& error) {
    throw error.at(node.place());
  }
}

void refuse_unknown_operator(const Node& node) {
  const std::span<const Schema> versions = versions_of(node.domain, node.op_type);
  if (versions.empty()) unsupported("nnferry does not know this operator");
  unsupported("the operator is unknown at the model's opset; its first version is {}",
              versions.front().version);
}

void require_runnable(const Node& node) {
  try {
    if (node.schema == nullptr) refuse_unknown_operator(node);
    if (find_operator(node.schema) == nullptr) unsupported("nnferry cannot run this operator");
    require_none(form_violations(node));
  } catch (const Error& error) {
    throw error.at(node.place());
  }
}

bool is_worth_preparing(const Node& node) { return find_preparer(node) != nullptr; }

PreparedKernel prepare_node(const Node& node) {
  const Preparer* preparer = find_preparer(node);
  if (preparer == nullptr) return {};
  const Fact unknown;
  const std::vector<const Fact*> inputs(node.inputs().size(), &unknown);
  try {
    return preparer->prepare(Operands(node, inputs));
  } catch (const Error&) {
    return {};  // the error is reported when the node runs
  }
}

std::vector<Datum> evaluate_node(const Node& node, std::span<const Datum> inputs, SubgraphRunner* subgraphs,
                                 SubgraphInference* skipped, const PreparedKernel& prepared) {
  poll_interrupt();
  try {
    const WorkBudget budget = WorkBudget::for_one_node();
    return run_kernel(*find_operator(node.schema), node, inputs, subgraphs, skipped, Types::kCheck, prepared);
  } catch (const Error& error) {
    throw error.at(node.place());
  } catch (const TooCostly& costly) {
    throw costly.at(node.place());
  } catch (const std::bad_alloc&) {
    throw TooCostly({node.place(), "it needs more memory than there is", "use smaller inputs"});
  }
}

}  // namespace nnferry
