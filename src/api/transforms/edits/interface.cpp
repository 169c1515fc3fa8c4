#include "api/transforms/edits/interface.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/edits.h"
#include "api/transforms/retarget.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "edits/freeze.h"
#include "edits/port_names.h"
#include "edits/port_nodes.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "rewrite/cut.h"
#include "simplify/interface.h"
#include "verify/interface/translations.h"

namespace nnferry {
namespace {

Tensor array_in_file(const std::string& path, const std::string& input) {
  const RunFile file(path);
  const Feeds& arrays = file.arrays();
  const Datum* array = arrays.size() == 1 ? &arrays.front().datum : find_named(arrays, input);
  require(array != nullptr, "{} holds no array of that name; save the value with numpy.save", quote(path));
  return array->tensor();
}

// The caller's array or file may change after the call, and the model must not.
Tensor owned_copy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return tensor;
  return Tensor::from_bytes(tensor.dtype(), tensor.shape(), Bytes::adopt(std::string(tensor.bytes())));
}

Tensor value_to_freeze(const edits::FrozenInput& choice, const Type& type) {
  if (choice.value) return owned_copy(*choice.value);
  const bool takes_text = type.dtype == DType::kString;
  if (const std::optional<Tensor> numbers = edits::parse_numbers(choice.text); numbers && !takes_text)
    return *numbers;
  std::error_code absent;
  if (std::filesystem::exists(choice.text, absent))
    return owned_copy(array_in_file(choice.text, choice.name));
  require(takes_text,
          "{} gives {}, which is neither a list of numbers nor a file; write it like 5, 0.5,2 or value.npy",
          Option::kFreeze, quote(choice.text));
  return Tensor::from_strings({}, {choice.text});
}

bool is_edited(const std::string& name, const edits::Options& options) {
  return std::ranges::count(options.dtypes, name, &edits::PortType::name) > 0 ||
         std::ranges::count(options.layouts, name, &edits::PortLayout::name) > 0 ||
         std::ranges::count(options.normalizations, name, &edits::Normalization::name) > 0;
}

// Other inputs may share a free size with a frozen one, and must then have its value's size too.
Feeds values_to_freeze(Model& model, const edits::Options& options) {
  Feeds values;
  std::vector<InputChoice> shapes;
  for (const edits::FrozenInput& choice : options.frozen) {
    const Value* input = edits::find_port(*model.graph, choice.name, edits::Ports::kInputs, Option::kFreeze);
    const std::string& name = input->name();
    require(find_named(values, name) == nullptr, "{} is given twice for {}", Option::kFreeze, quote(name));
    require(!is_edited(name, options), "{} makes a constant of {}, so no other edit applies to it",
            Option::kFreeze, quote(name));
    const Type& type = edits::port_named(model.graph->inputs(), name)->declared.type;
    try {
      values.push_back({name, edits::fit_to_input(value_to_freeze(choice, type), type)});
    } catch (const Error& error) {
      throw error.at("input " + quote(name));
    }
    if (!input->has_initializer() && !Fact::declared(type).sizes())
      shapes.push_back({name, shape_of(values.back().datum.tensor().shape())});
  }
  if (!shapes.empty()) narrow_inputs(model, shapes);
  return values;
}

void freeze_inputs(EditedModel& edited, const Feeds& values) {
  Graph& graph = *edited.model.graph;
  std::vector<PortChange> changes;
  for (const auto& [name, value] : values) {
    Value& input = *edits::port_named(graph.inputs(), name)->value;
    edits::freeze_input(graph, input, value.tensor());
    changes.push_back(frozen_input(name, value.tensor()));
    edited.notes.add(Code::kInterfaceChanged, fmt::format("input {} is gone, and is now a constant of {}",
                                                          quote(name), value.type_text()));
  }
  edited.change.inputs.add(std::move(changes));
  const std::vector<Problem> problems = infer_facts(edited.model);
  if (!values.empty() && !problems.empty()) {
    const Problem& problem = problems.front();
    throw Error(ErrorKind::kBadInput,
                {{problem.where, problem.what, advise("check the value in {}", Option::kFreeze)}});
  }
}

std::string numbers_text(const std::vector<double>& numbers) {
  std::vector<std::string> words;
  for (const double number : numbers) words.push_back(fmt::format("{:g}", number));
  return numbers.size() == 1 ? words.front() : "[" + join(words) + "]";
}

bool looks_like_channels(const DeclaredDim& dim) { return dim.size == 1 || dim.size == 3; }

// These options are valid, but more often a mistake than meant.
void note_doubts(const edits::PortEdit& edit, Findings& notes) {
  if (edit.layout) {
    const std::vector<DeclaredDim>& shape = *edit.before.shape;
    const bool to_last = edit.layout == edits::Layout::kChannelsLast;
    if ((to_last ? shape.back() : shape[1]).size == 3 &&
        !looks_like_channels(to_last ? shape[1] : shape.back())) {
      notes.add(Code::kNote, fmt::format("{} seems to have had that layout already", quote(edit.name)),
                advise("if so, leave out {}", Option::kLayout));
    }
  }
  const auto is_fraction = [](double number) { return number < 1; };
  if (edit.normalization && edit.dtype == DType::kUint8 &&
      std::ranges::all_of(edit.normalization->deviations, is_fraction)) {
    notes.add(Code::kNote,
              fmt::format("the deviation of {} seems meant for pixels from 0 to 1, but they reach 255",
                          quote(edit.name)),
              "if so, multiply the mean and the deviation by 255");
  }
}

// Numbers for each channel fix how many there are, also for the samples that both models get.
void fix_channel_count(Model& original, const edits::PortEdit& edit) {
  if (!edit.normalization || edit.normalization->channels() == 1) return;
  Graph& graph = *original.graph;
  const size_t position = edits::port_named(graph.inputs(), edit.name) - graph.inputs().data();
  graph.input_declaration(position).type.shape = edit.before.shape;
}

void edit_ports(EditedModel& edited, Model& original, const edits::Options& options) {
  const std::vector<edits::PortEdit> plan = edits::plan_ports(*edited.model.graph, options);
  if (!plan.empty()) reach_editable_opset(edited.model, edited.notes);
  std::vector<PortChange> inputs;
  std::vector<PortChange> outputs;
  for (const edits::PortEdit& edit : plan) {
    edits::edit_port(edited.model, edit);
    (edit.is_input ? inputs : outputs).push_back(change_of(edit));
    std::string note = describe_change(*original.graph, *edited.model.graph, edit.name, edit.is_input);
    fix_channel_count(original, edit);
    if (edit.layout)
      note += edit.layout == edits::Layout::kChannelsLast ? "; its channels come last"
                                                          : "; its channels come first";
    if (edit.normalization) {
      note +=
          fmt::format("; the model itself subtracts {} and divides by {}",
                      numbers_text(edit.normalization->means), numbers_text(edit.normalization->deviations));
    }
    if (!edit.is_input && is_float(edit.before.dtype) && is_integer(edit.dtype))
      note += "; fractions are cut off";
    edited.notes.add(Code::kInterfaceChanged, note);
    note_doubts(edit, edited.notes);
  }
  edited.change.inputs.add(std::move(inputs));
  edited.change.outputs.add(std::move(outputs));
}

void rename_ports(EditedModel& edited, const std::vector<edits::Renaming>& renamings) {
  Graph& graph = *edited.model.graph;
  std::vector<PortChange> inputs;
  std::vector<PortChange> outputs;
  for (const auto& [before, after] : renamings) {
    for (const bool is_input : {true, false}) {
      if (edits::port_named(is_input ? graph.inputs() : graph.outputs(), before) == nullptr) continue;
      (is_input ? inputs : outputs).push_back({before, after});
      edited.notes.add(
          Code::kInterfaceChanged,
          fmt::format("{} {} is now called {}", is_input ? "input" : "output", quote(before), quote(after)));
    }
  }
  edits::rename_ports(graph, renamings);
  edited.change.inputs.add(std::move(inputs));
  edited.change.outputs.add(std::move(outputs));
}

void edit_job(Job& job, const edits::Options& options) {
  if (job.checking.relation == Relation::kPiece) job.verify_so_far();
  EditedModel edited = edit_interface(job.model(), options);
  if (!edited.change.empty()) adopt_edit(job, std::move(edited));
}

// The target would have to undo such a type, at the cost of nodes that round and clamp.
void drop_input_types_that_target_lacks(Job& job, edits::Options& options) {
  if (!job.profile || !job.profile->input_types) return;
  std::erase_if(options.dtypes, [&](const edits::PortType& choice) {
    const Value* port =
        edits::find_port(*job.model().graph, choice.name, edits::Ports::kInputsAndOutputs, Option::kDtype);
    if (!port->is_input() || std::ranges::count(*job.profile->input_types, choice.dtype) > 0) return false;
    job.report.notes.add(
        Code::kNote, fmt::format("input {} does not become {}, since {} takes no such input",
                                 quote(port->name()), name_of(choice.dtype), printable(job.profile->name)));
    return true;
  });
}

class InterfaceEdits final : public Transform {
 public:
  bool is_asked_for(const Job& job) const override { return changes_interface(job.options.edits); }

  void apply(Job& job) override {
    edits::Options options = job.options.edits;
    drop_input_types_that_target_lacks(job, options);
    require(!options.int32 || std::ranges::count(options.dtypes, DType::kInt64, &edits::PortType::dtype) == 0,
            "{} asks for int64, which {} would undo; leave out one of them", Option::kDtype, Option::kInt32);
    if (changes_interface(options)) edit_job(job, options);
  }
};

}  // namespace

bool changes_interface(const edits::Options& options) {
  return !options.dtypes.empty() || !options.layouts.empty() || !options.normalizations.empty() ||
         !options.frozen.empty() || !options.renamings.empty();
}

EditedModel edit_interface(Model& original, const edits::Options& options) {
  const Feeds frozen = values_to_freeze(original, options);
  EditedModel edited = {clone(original)};
  sort_nodes(*edited.model.graph);
  freeze_inputs(edited, frozen);
  edit_ports(edited, original, options);
  rename_ports(edited, options.renamings);
  return edited;
}

void adopt_edit(Job& job, EditedModel edited) {
  simplify::add_weights_to_inputs_if_required(edited.model);
  update_facts(edited.model);
  if (!job.unedited) job.unedited = ports_of(job.model());
  job.checking.interface.append(edited.change);
  job.report.notes.add(edited.notes);
  job.replace_model(std::move(edited.model));
}

void reach_editable_opset(Model& model, Findings& notes) {
  const std::optional<int64_t> own = imported_opset(model.opsets);
  if (own >= opset::kOldestTarget) return;
  // A model of other domains' operators alone may import none.
  if (!own) return set_opset(model.opsets, "", opset::kOldestTarget);
  model = retarget(model, {opset::kOldestTarget}).model;
  update_facts(model);
  notes.add(Code::kNote, fmt::format("moved to opset {}, which the edits need", opset::kOldestTarget));
}

std::string describe_change(const Graph& before, const Graph& after, const std::string& name, bool is_input) {
  const auto type_in = [&](const Graph& graph) {
    return to_string(edits::port_named(is_input ? graph.inputs() : graph.outputs(), name)->declared.type);
  };
  const std::string port = fmt::format("{} {}", is_input ? "input" : "output", quote(name));
  if (type_in(before) == type_in(after)) return fmt::format("{} is still {}", port, type_in(after));
  return fmt::format("{} is now {}, and was {}", port, type_in(after), type_in(before));
}

void change_port_types(Job& job, const std::vector<edits::PortType>& types) {
  if (!types.empty()) edit_job(job, {.dtypes = types});
}

void remove_unused_inputs(Job& job) {
  if (std::ranges::all_of(job.model().graph->required_inputs(), &Value::is_used)) return;
  EditedModel edited = {clone(job.model())};
  std::vector<PortChange> changes;
  for (const std::string& name : erase_unneeded(edited.model)) {
    changes.push_back({.before = name});
    edited.notes.add(Code::kInterfaceChanged,
                     fmt::format("input {} is gone, since no node reads it", quote(name)));
  }
  edited.change.inputs.add(std::move(changes));
  adopt_edit(job, std::move(edited));
}

std::unique_ptr<Transform> interface_edits() { return std::make_unique<InterfaceEdits>(); }

}  // namespace nnferry
