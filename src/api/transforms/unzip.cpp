// ZipMap only attaches labels to the columns of a matrix. No tensor operator can make its list of maps, so
// the output becomes that matrix.

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ops/ml/lookup.h"
#include "ops/tensor/movement.h"
#include "opset/target.h"
#include "rewrite/builder.h"
#include "rewrite/dead_code.h"
#include "target/legality.h"

namespace nnferry {
namespace {

// The ZipMap behind a graph output, if the user or the profile rules it out.
const Node* unwanted_zip_map(const Job& job, const Value* output) {
  const Node* node = output->producer();
  while (node != nullptr && node->is("Identity") && node->input(0) != nullptr)
    node = node->input(0)->producer();
  if (node == nullptr || node->schema == nullptr || node->op_type != "ZipMap" || node->input(0) == nullptr)
    return nullptr;
  const opset::Target target = {.without = {job.options.without.begin(), job.options.without.end()}};
  return target.excludes(*node) || (job.profile && !target::is_legal(*job.profile, *node)) ? node : nullptr;
}

Tensor zip_map_labels(const Node& node) {
  const Attribute* names = node.attribute("classlabels_strings");
  if (names != nullptr && !names->strings.empty())
    return Tensor::from_strings({std::ssize(names->strings)}, names->strings);
  const Attribute* numbers = node.attribute("classlabels_int64s");
  return Tensor::vector(numbers != nullptr ? numbers->ints : Ints{});
}

std::string labels_text(const Tensor& labels) {
  if (labels.dtype() == DType::kString)
    return quoted_list(std::vector(labels.strings().begin(), labels.strings().end()));
  std::vector<std::string> numbers;
  for (const int64_t label : labels.ints()) numbers.push_back(std::to_string(label));
  return join(numbers);
}

// A row for each map, with its values in the order of the labels.
Translation maps_to_rows(const Tensor& labels, bool is_vector) {
  return [=](const Datum& maps) -> Datum {
    if (maps.kind() != Kind::kSequence) return maps;
    std::vector<Tensor> rows = {Tensor::zeros(DType::kFloat, {0, labels.size()})};
    for (const Datum& map : maps.items()) {
      const Tensor values = look_up(labels, map.keys(), map.values(), Tensor::scalar(std::nanf("")));
      rows.push_back(values.reshaped({1, labels.size()}));
    }
    const Tensor matrix = concatenate(rows, 0);
    return is_vector ? matrix.reshaped({matrix.size()}) : matrix;
  };
}

class Unzip final : public Transform {
 public:
  void apply(Job& job) override {
    const auto is_unwanted = [&](const Port& port) { return unwanted_zip_map(job, port.value) != nullptr; };
    if (std::ranges::none_of(job.model().graph->outputs(), is_unwanted)) return;
    Model model = clone(job.model());
    update_facts(model);
    std::vector<PortChange> changes;
    for (size_t position = 0; position < model.graph->outputs().size(); ++position) {
      const Node* zip_map = unwanted_zip_map(job, model.graph->output(position));
      if (zip_map == nullptr) continue;
      const std::string name = model.graph->output(position)->name();
      const Tensor labels = zip_map_labels(*zip_map);
      changes.push_back({name, name, maps_to_rows(labels, zip_map->input(0)->fact.rank() == 1)});
      job.report.notes.add(
          Code::kInterfaceChanged,
          fmt::format(
              "output {} is now a float tensor instead of a list of maps; its columns are the classes {}",
              quote(name), labels_text(labels)));
      replace_output(model, position, zip_map->input(0));
    }
    job.checking.interface.outputs.add(std::move(changes));
    job.replace_model(std::move(model));
  }

 private:
  // The scores take the output's name. If they are an input or output already, a copy of them does.
  static void replace_output(Model& model, size_t position, Value* scores) {
    Graph& graph = *model.graph;
    Value* maps = graph.output(position);
    if (scores->producer() == nullptr || scores->is_output()) {
      if (!imported_opset(model.opsets)) set_opset(model.opsets, "", opset::kOldestTarget);
      scores =
          Builder(model, graph, static_cast<int>(*imported_opset(model.opsets))).op("Identity", {scores});
    }
    scores->rename(maps->name());
    scores->declared.reset();
    maps->rename(graph.fresh_name(maps->name()));
    graph.set_output(position, scores);
    graph.output_declaration(position).type = scores->fact.type();
    erase_if_unused({maps}, {});
  }
};

}  // namespace

std::unique_ptr<Transform> unzip_outputs() { return std::make_unique<Unzip>(); }

}  // namespace nnferry
