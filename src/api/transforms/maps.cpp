// No tensor operator reads or makes a map. ZipMap only attaches labels to the columns of a matrix, and
// DictVectorizer and CastMap only put the values of a map into a row. So the output or input becomes that
// tensor.

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ops/ml/lookup.h"
#include "ops/ml/map_keys.h"
#include "ops/tensor/movement.h"
#include "opset/target.h"
#include "rewrite/builder.h"
#include "rewrite/dead_code.h"
#include "rewrite/patch.h"
#include "rewrite/term.h"
#include "target/legality.h"

namespace nnferry {
namespace {

bool is_ruled_out(const Job& job, const Node& node) {
  const opset::Target target = {.without = {job.options.without.begin(), job.options.without.end()}};
  return target.excludes(node) || (job.profile && !target::is_legal(*job.profile, node));
}

// The ZipMap behind a graph output, if the user or the profile rules it out.
const Node* unwanted_zip_map(const Job& job, const Value* output) {
  const Node* node = output->producer();
  while (node != nullptr && node->is("Identity") && node->input(0) != nullptr)
    node = node->input(0)->producer();
  if (node == nullptr || node->schema == nullptr || node->op_type != "ZipMap" || node->input(0) == nullptr)
    return nullptr;
  return is_ruled_out(job, *node) ? node : nullptr;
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

// The only node that reads a map of numbers, if the user or the profile rules it out.
Node* unwanted_map_reader(const Job& job, const Value* input) {
  if (input->fact.kind != Kind::kMap || input->fact.dtype == DType::kString) return nullptr;
  if (input->uses().size() != 1 || input->is_output()) return nullptr;
  Node* node = input->uses().begin()->node;
  if (&node->graph() != &input->graph() || node->output() == nullptr) return nullptr;
  const DType result = node->output()->fact.dtype;
  if (result == DType::kUnknown || result == DType::kString) return nullptr;
  return is_ruled_out(job, *node) && keys_looked_up(*node) ? node : nullptr;
}

PortChange map_to_row(const std::string& name, const Tensor& keys) {
  const auto forward = [=](const Datum& map) -> Datum {
    if (map.kind() != Kind::kMap) return map;
    return look_up(keys.reshaped({1, keys.size()}), map.keys(), map.values(), Tensor::zeros(map.dtype(), {}));
  };
  const auto backward = [=](const Datum& row) {
    return Datum::map(keys, row.tensor().reshaped({keys.size()}));
  };
  return {name, name, forward, backward};
}

void replace_map_reader(Model& model, size_t position, Node& reader, int64_t columns, int opset) {
  Value* row = model.graph->input(position);
  row->fact = Fact::tensor(row->fact.dtype, Shape{1, columns});
  model.graph->input_declaration(position).type = row->fact.type();
  if (!imported_opset(model.opsets)) set_opset(model.opsets, "", opset);
  Patch patch(model, reader, static_cast<int>(*imported_opset(model.opsets)));
  patch.replace_with({Term(patch, row).cast(reader.output()->fact.dtype)});
}

void read_rows_for_maps(Job& job) {
  const auto is_map = [](const Port& port) { return port.declared.type.kind == Kind::kMap; };
  if (std::ranges::none_of(job.model().graph->inputs(), is_map)) return;
  Model model = clone(job.model());
  update_facts(model);
  std::vector<PortChange> changes;
  for (size_t position = 0; position < model.graph->inputs().size(); ++position) {
    const Value* input = model.graph->input(position);
    Node* reader = unwanted_map_reader(job, input);
    if (reader == nullptr) continue;
    const Tensor keys = *keys_looked_up(*reader);
    changes.push_back(map_to_row(input->name(), keys));
    job.report.notes.add(Code::kInterfaceChanged,
                         fmt::format("input {} is now a tensor of one row instead of a map, with 0 for a "
                                     "missing key; its columns are the keys {}",
                                     quote(input->name()), labels_text(keys)));
    replace_map_reader(model, position, *reader, keys.size(), job.own_opset());
  }
  if (changes.empty()) return;
  job.checking.interface.inputs.add(std::move(changes));
  job.replace_model(std::move(model));
}

class MapsAsTensors final : public Transform {
 public:
  void apply(Job& job) override {
    read_rows_for_maps(job);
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

std::unique_ptr<Transform> maps_as_tensors() { return std::make_unique<MapsAsTensors>(); }

}  // namespace nnferry
