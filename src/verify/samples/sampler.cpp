#include "verify/samples/sampler.h"

#include <algorithm>

#include "analysis/inference.h"
#include "base/budget.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/clone.h"
#include "rewrite/inline_functions.h"
#include "verify/input_analysis/embedding_tables.h"
#include "verify/runs/pairing.h"
#include "verify/samples/values.h"

namespace nnferry {
namespace {

// Inputs are followed through the nodes of a function only once it is inlined.
Model inlined_copy(const Model& model) {
  Model copy = clone(model);
  try {
    if (!copy.functions.empty()) inline_functions(copy);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a run reports what is wrong with them
  }
  return copy;
}

void take_free_dimensions(const Type& from, Type& into) {
  if (!from.shape || (into.shape && into.shape->size() != from.shape->size())) return;
  if (!into.shape) into.shape = from.shape;
  for (size_t axis = 0; axis < from.shape->size(); ++axis) {
    if ((*into.shape)[axis].size.value_or(-1) < 0) (*into.shape)[axis] = (*from.shape)[axis];
  }
}

bool is_too_large(const Fact& fact) {
  const Fact& tensor = fact.item ? *fact.item : fact;
  double count = 1;
  for (const int64_t size : tensor.sizes().value_or(Ints{})) count *= static_cast<double>(size);
  return !has_memory_for(count * ValueSource::bytes_while_drawn(tensor.dtype));
}

}  // namespace

Sampler::Sampler(const Model& model, const Model* other) : model_(inlined_copy(model)) {
  name_free_dimensions(*model_.graph);
  for (const Port& port : model_.graph->inputs()) {
    const bool has_default = port.value->has_initializer();
    if (!has_default && !ValueSource::can_draw(port.declared.type)) {
      unsupported("cannot make up input {} of type {}; give it with {}", quote(port.value->name()),
                  to_string(port.declared.type), Option::kInputs);
    }
    free_inputs_->add_input(free_inputs_->add_value(port.value->name()),
                            {has_default ? Type{} : port.declared.type});
  }
  if (other != nullptr) adopt_other(*other);
}

void Sampler::adopt_other(const Model& other) {
  Model& copy = other_.emplace(inlined_copy(other));
  const Pairing pairing(model_, copy);
  std::map<const Value*, const Type*> our_types;
  for (size_t pair = 0; pair < pairing.fed_first.size(); ++pair)
    counterparts_[pairing.fed_first[pair]->name()] = pairing.fed_second[pair];
  for (const Port& port : free_inputs_->inputs())
    our_types[counterpart(port.value->name())] = &port.declared.type;
  for (size_t position = 0; position < copy.graph->inputs().size(); ++position) {
    const auto ours = our_types.find(copy.graph->input(position));
    if (ours != our_types.end())
      take_free_dimensions(*ours->second, copy.graph->input_declaration(position).type);
  }
  infer_facts(copy);
  const auto holds_indices = [](const Port& port) { return is_integer(port.declared.type.dtype); };
  if (std::ranges::none_of(free_inputs_->inputs(), holds_indices)) return;
  infer_facts(model_);
  for (size_t pair = 0; pair < pairing.fed_first.size(); ++pair)
    differing_rows_[pairing.fed_first[pair]->name()] =
        differing_rows(*pairing.fed_first[pair], *pairing.fed_second[pair]);
}

const Value* Sampler::counterpart(const std::string& input) const {
  const auto entry = counterparts_.find(input);
  return entry != counterparts_.end() ? entry->second : nullptr;
}

std::vector<InputRole> Sampler::roles() const {
  std::vector<InputRole> found;
  for (const Value* input : model_.graph->required_inputs()) {
    InputRole& role = found.emplace_back(role_of(*input, counterpart(input->name())));
    if (const auto rows = differing_rows_.find(input->name()); rows != differing_rows_.end())
      role.boundaries.insert(role.boundaries.end(), rows->second.begin(), rows->second.end());
  }
  return found;
}

std::vector<FreeSizes> Sampler::candidates(const SizePreference& preference) const {
  return size_candidates(*free_inputs_, preference);
}

std::string Sampler::use_sizes(const FreeSizes& sizes) {
  sizes_ = sizes;
  Graph& graph = *model_.graph;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    const Type& type = graph.input_declaration(position).type =
        with_sizes(free_inputs_->inputs()[position].declared.type, position, sizes);
    if (is_too_large(Fact::declared(type))) {
      return fmt::format("input {} is {}, which is too large for memory (see {})",
                         quote(graph.input(position)->name()), to_string(type), Option::kMaxMemory);
    }
  }
  const std::vector<Problem> faults = infer_facts(model_);
  // Without free sizes there is no alternative, so let the run report the fault.
  return faults.empty() || sizes.empty() ? "" : faults.front().text();
}

Feeds Sampler::draw(const Style& style, uint32_t seed) const {
  ValueSource source(style, seed);
  const std::vector<InputRole> wanted = roles();
  Feeds feeds;
  for (const Port& port : model_.graph->inputs()) {
    if (port.value->has_initializer()) continue;
    feeds.push_back({port.value->name(), source.datum(port.declared.type, wanted[feeds.size()])});
  }
  return feeds;
}

Datum Sampler::stand_in(const Value& value) const {
  Fact fact = value.fact;
  if (fact.kind != Kind::kTensor || !is_float(fact.dtype) || !fact.shape) return {};
  for (Dim& dim : *fact.shape) {
    dim = dim.substitute([&](const std::string& name) {
      return sizes_.contains(name) ? std::optional<Dim>(sizes_.at(name)) : std::nullopt;
    });
  }
  if (!fact.sizes() || is_too_large(fact)) return {};
  return ValueSource({}, 0).tensor(fact.dtype, *fact.sizes(), {});
}

Feeds generate_inputs(const Model& model, int64_t batch) {
  Sampler sampler(model);
  std::string first_rejection;
  for (const FreeSizes& sizes : sampler.candidates({batch})) {
    const std::string rejection = sampler.use_sizes(sizes);
    if (rejection.empty()) return sampler.draw(Distribution::kPositive, 0);
    if (first_rejection.empty()) first_rejection = rejection;
  }
  unsupported("found no sizes that the model accepts ({}); give them with {} or {}", first_rejection,
              Option::kShape, Option::kInputs);
}

std::string describe(const Feeds& feeds) {
  std::vector<std::string> parts;
  for (const NamedDatum& feed : feeds) parts.push_back(quote(feed.name) + " " + feed.datum.type_text());
  return join(parts);
}

}  // namespace nnferry
