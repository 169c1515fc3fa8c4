#include "verify/samples.h"

#include <random>

#include "analysis/inference.h"
#include "base/text.h"
#include "ir/clone.h"

namespace nnferry {
namespace {

// Tried in turn for the free sizes other than the batch. Strided networks want multiples of 32, and a
// classifier with a dense head only the size that it was trained on.
constexpr int64_t kFreeSizes[] = {64, 32, 128, 224, 112, 256, 299, 28, 24, 16, 8, 4, 2, 1};

// A leading free size is the batch, and so is every other of its name.
std::vector<Ints> sizes_for(const Graph& graph, int64_t batch, int64_t free_size) {
  std::vector<Shape> shapes;
  std::vector<Dim> batches;
  for (const Port& port : graph.inputs()) {
    if (port.value->has_initializer()) continue;
    const Fact fact = Fact::declared(port.declared.type);
    if (fact.kind != Kind::kTensor || !fact.shape || fact.dtype == DType::kUnknown) {
      unsupported("cannot make up input {} of type {}; give it with --inputs", quote(port.value->name()),
                  fact.text());
    }
    shapes.push_back(*fact.shape);
    if (!fact.shape->empty()) batches.push_back(fact.shape->front());
  }
  std::vector<Ints> all_sizes;
  for (const Shape& shape : shapes) {
    Ints& sizes = all_sizes.emplace_back();
    for (const Dim& dim : shape) {
      const bool is_batch = std::find(batches.begin(), batches.end(), dim) != batches.end();
      sizes.push_back(dim.constant().value_or(is_batch ? batch : free_size));
    }
  }
  return all_sizes;
}

bool accepts(Model& model, const std::vector<Ints>& sizes) {
  auto next = sizes.begin();
  Graph& graph = *model.graph;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    Type& type = graph.input_declaration(position).type;
    type = Fact::tensor(type.dtype, shape_of(*next++)).type();
  }
  return infer_facts(model).empty();
}

std::vector<Ints> choose_sizes(const Model& model, int64_t batch) {
  std::vector<Ints> first_choice = sizes_for(*model.graph, batch, kFreeSizes[0]);
  if (first_choice == sizes_for(*model.graph, batch, kFreeSizes[1])) return first_choice;
  Model trial = clone(model);
  for (const int64_t free_size : kFreeSizes) {
    std::vector<Ints> sizes = sizes_for(*model.graph, batch, free_size);
    if (accepts(trial, sizes)) return sizes;
  }
  unsupported(
      "found no sizes that the model accepts for its free dimensions; give them with --shape or --inputs");
}

// Integers are 0 or 1, which is valid for indices and masks alike.
Tensor random_tensor(DType dtype, const Ints& sizes, std::mt19937& generator) {
  if (dtype == DType::kString || category_of(dtype) == Category::kComplex) return Tensor::zeros(dtype, sizes);
  std::vector<float> values(element_count(sizes));
  for (float& value : values) value = is_float(dtype) ? (generator() >> 8) * 0x1p-24F : generator() % 2;
  return Tensor::of(sizes, std::move(values)).cast(dtype);
}

}  // namespace

Feeds generate_inputs(const Model& model, int64_t batch) {
  const std::vector<Ints> sizes = choose_sizes(model, batch);
  std::mt19937 generator(batch);
  Feeds feeds;
  for (const Port& port : model.graph->inputs()) {
    if (port.value->has_initializer()) continue;
    feeds.push_back(
        {port.value->name(), random_tensor(port.declared.type.dtype, sizes[feeds.size()], generator)});
  }
  return feeds;
}

}  // namespace nnferry
