#include <algorithm>
#include <map>
#include <variant>

#include "analysis/checker.h"
#include "base/text.h"
#include "base/version.h"
#include "ir/clone.h"
#include "library/access.h"
#include "rewrite/builder.h"

namespace nnferry::v1 {
namespace {

constexpr int kFirstIrWithUnlistedWeights = 4;
constexpr int kMaxOutputs = 1 << 16;

nnferry::Model empty_model(int opset) {
  require(opset >= 1 && opset <= newest_opset(), "there is no opset {}; choose one from 1 to {}", opset,
          newest_opset());
  nnferry::Model model = {.ir_version = std::max(ir_version_for(opset), kFirstIrWithUnlistedWeights),
                          .producer_name = "nnferry",
                          .producer_version = std::string(program_version())};
  set_opset(model.opsets, "", opset);
  model.graph->name = "main";
  return model;
}

DeclaredDim declared_size(const Size& size) {
  DeclaredDim dim;
  if (const std::string* name = std::get_if<std::string>(&size)) {
    dim.name = *name;
  } else {
    dim.size = std::get<int64_t>(size);
    require(*dim.size >= 0, "a size is {}; give a free size a name", *dim.size);
  }
  return dim;
}

struct AttributeMaker {
  const std::string& name;

  nnferry::Attribute operator()(const Tensor& tensor) const { return {name, Access::inner(tensor.copy())}; }
  template <class Plain>
  nnferry::Attribute operator()(const Plain& value) const {
    return {name, value};
  }
};

}  // namespace

struct GraphBuilder::State {
  explicit State(int opset) : model(empty_model(opset)), builder(model, *model.graph, opset) {}

  std::string remember(Value* value) {
    values[value->name()] = value;
    return value->name();
  }

  Value* find(const std::string& name) const {
    require(values.contains(name), "there is no value {}; use a name that this builder returned",
            quote(name));
    return values.at(name);
  }

  void require_unused(const std::string& name) const {
    require(!name.empty() && !values.contains(name), "the name {} is empty or taken; choose another",
            quote(name));
  }

  nnferry::Model model;
  Builder builder;
  std::map<std::string, Value*> values;
};

GraphBuilder::GraphBuilder(int opset) : state_(guarded([&] { return std::make_unique<State>(opset); })) {}

GraphBuilder::~GraphBuilder() = default;

std::string GraphBuilder::input(const std::string& name, ElementType type, const std::vector<Size>& shape) {
  return guarded([&] {
    state_->require_unused(name);
    Type declared = {.kind = Kind::kTensor, .dtype = to_inner(type)};
    declared.shape.emplace();
    for (const Size& size : shape) declared.shape->push_back(declared_size(size));
    Value* value = state_->model.graph->add_value(name);
    value->fact = Fact::declared(declared);
    state_->model.graph->add_input(value, {declared});
    return state_->remember(value);
  });
}

std::string GraphBuilder::constant(const Tensor& tensor) {
  return guarded([&] { return state_->remember(state_->builder.constant(Access::inner(tensor.copy()))); });
}

std::string GraphBuilder::node(const std::string& op, const std::vector<std::string>& inputs,
                               const Attributes& attributes) {
  return node_with_outputs(1, op, inputs, attributes).front();
}

std::vector<std::string> GraphBuilder::node_with_outputs(int count, const std::string& op,
                                                         const std::vector<std::string>& inputs,
                                                         const Attributes& attributes) {
  return guarded([&] {
    try {
      require(count >= 1 && count <= kMaxOutputs, "it cannot have {} outputs", count);
      Values operands;
      for (const std::string& name : inputs) operands.push_back(name.empty() ? nullptr : state_->find(name));
      nnferry::Attributes inner;
      for (const auto& [name, value] : attributes) inner.push_back(std::visit(AttributeMaker{name}, value));
      std::vector<std::string> names;
      for (Value* result : state_->builder.op_with_outputs(count, op, operands, std::move(inner)))
        names.push_back(state_->remember(result));
      return names;
    } catch (const nnferry::Error& error) {
      throw error.at({"new node " + quote(op), "", op});
    }
  });
}

void GraphBuilder::output(const std::string& name, const std::string& value) {
  guarded([&] {
    Value* source = state_->find(value);
    if (name != value || source->producer() == nullptr || source->is_output()) state_->require_unused(name);
    state_->builder.output(source);
    Value* result = state_->model.graph->outputs().back().value;
    result->rename(name);
    state_->remember(result);
  });
}

Model GraphBuilder::build() const {
  return guarded([&] {
    require(!state_->model.graph->outputs().empty(), "the graph has no output; name one with output()");
    const auto model = std::make_shared<nnferry::Model>(clone(state_->model));
    const CheckReport report = check_model(*model);
    if (!report.violations.empty()) throw nnferry::Error(nnferry::ErrorKind::kBadInput, report.violations);
    return Access::wrap({.model = model});
  });
}

}  // namespace nnferry::v1
