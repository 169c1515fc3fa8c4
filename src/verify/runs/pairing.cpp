#include "verify/runs/pairing.h"

#include <algorithm>
#include <deque>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/codes.h"
#include "base/tensors/feed_index.h"
#include "base/text.h"
#include "rewrite/cut.h"
#include "verify/runs/graph_run.h"

namespace nnferry {
namespace {

std::unordered_map<std::string_view, Value*> by_name(const Values& values) {
  std::unordered_map<std::string_view, Value*> named;
  for (Value* value : values) named.emplace(value->name(), value);
  return named;
}

std::unordered_map<const Value*, const Type*> input_types(const Graph& graph) {
  std::unordered_map<const Value*, const Type*> types;
  for (const Port& port : graph.inputs()) types.emplace(port.value, &port.declared.type);
  return types;
}

bool may_have_one_shape(const Type& a, const Type& b) {
  const auto may_be_equal = [](const DeclaredDim& x, const DeclaredDim& y) {
    return x.size.value_or(-1) < 0 || y.size.value_or(-1) < 0 || x.size == y.size;
  };
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, may_be_equal);
}

bool is_castable(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::kBool; }

bool have_other_elements(const Type& a, const Type& b) {
  return a.kind == Kind::kTensor && b.kind == Kind::kTensor && a.dtype != DType::kUnknown &&
         b.dtype != DType::kUnknown && a.dtype != b.dtype;
}

// Leaves both lists in the order of their pairs.
void pair_up(Values& ours, Values& theirs, const PortChanges& changes, std::string_view noun,
             Pairing& pairing) {
  std::unordered_set<std::string> our_names;
  for (const Value* value : ours) our_names.insert(changes.name_in_result(value->name()));
  const auto their_names = by_name(theirs);
  std::deque<Value*> their_rest(theirs.begin(), theirs.end());
  std::erase_if(their_rest, [&](const Value* value) { return our_names.contains(value->name()); });
  Values our_paired;
  Values their_paired;
  const auto report_lone = [&](const Value& value, std::string_view model) {
    pairing.mismatch = {fmt::format("{} {}", noun, quote(value.name())),
                        fmt::format("only the {} model has it", model),
                        {},
                        Code::kInterfaceDiffers};
  };
  for (Value* value : ours) {
    const std::string name = changes.name_in_result(value->name());
    if (name.empty() && changes.changes(value->name())) continue;
    if (their_names.contains(name)) {
      their_paired.push_back(their_names.at(name));
    } else if (!their_rest.empty()) {
      their_paired.push_back(their_rest.front());
      their_rest.pop_front();
      pairing.notes.push_back(fmt::format("{} {} is matched with {} by position", noun, quote(value->name()),
                                          quote(their_paired.back()->name())));
    } else {
      report_lone(*value, "first");
      continue;
    }
    our_paired.push_back(value);
  }
  if (!their_rest.empty()) report_lone(*their_rest.front(), "second");
  ours = std::move(our_paired);
  theirs = std::move(their_paired);
}

}  // namespace

Pairing::Pairing(const Model& first_model, const Model& second_model, bool is_piece, InterfaceChange change)
    : interface(std::move(change)),
      first(*first_model.graph),
      second(*second_model.graph),
      fed_first(first.required_inputs()),
      fed_second(second.required_inputs()),
      first_outputs(output_values(first)),
      second_outputs(output_values(second)) {
  pair_up(first_outputs, second_outputs, interface.outputs, "output", *this);
  if (is_piece) {
    const auto sources = values_by_name(first);
    for (const Value* input : std::exchange(fed_second, {}))
      forwarded.push_back({input, sources.at(input->name())});
    return;
  }
  pair_up(fed_first, fed_second, interface.inputs, "input", *this);
  const auto our_types = input_types(first);
  const auto their_types = input_types(second);
  for (size_t pair = 0; pair < fed_first.size(); ++pair) {
    if (interface.inputs.changes(fed_first[pair]->name())) continue;
    const Type& ours = *our_types.at(fed_first[pair]);
    const Type& theirs = *their_types.at(fed_second[pair]);
    const bool needs_cast = have_other_elements(ours, theirs);
    const bool fits = may_have_one_shape(ours, theirs) &&
                      (!needs_cast || (is_castable(ours.dtype) && is_castable(theirs.dtype)));
    const Problem difference = {
        "input " + quote(fed_first[pair]->name()),
        fmt::format("the first model takes {}, the second {}", to_string(ours), to_string(theirs)),
        {},
        Code::kInterfaceDiffers};
    if (!fits) {
      mismatch = difference;
    } else if (needs_cast) {
      notes.push_back(difference.text() + ", so the samples are cast");
    }
  }
}

Bindings Pairing::first_inputs(const Feeds& feeds) const { return bind_inputs(first, feeds); }

Bindings Pairing::second_inputs(const Feeds& feeds) const {
  const Feeds translated = interface.inputs.to_result(feeds);
  const FeedIndex given(translated);
  std::unordered_map<const Value*, const Value*> partners;
  for (size_t pair = 0; pair < fed_second.size(); ++pair) partners[fed_second[pair]] = fed_first[pair];
  Bindings bound;
  for (const Port& port : second.inputs()) {
    const Datum* fed = given.find(partners.contains(port.value)
                                      ? interface.inputs.name_in_result(partners.at(port.value)->name())
                                      : port.value->name());
    if (fed == nullptr) continue;
    const DType declared = port.declared.type.dtype;
    const bool is_numeric =
        fed->kind() == Kind::kTensor && is_castable(fed->dtype()) && is_castable(declared);
    bound[port.value] = is_numeric ? Datum(fed->tensor().cast(declared)) : *fed;
  }
  return bound;
}

std::vector<Datum> Pairing::as_second_outputs(std::vector<Datum> outputs) const {
  for (size_t pair = 0; pair < outputs.size(); ++pair)
    outputs[pair] = interface.outputs.to_result(first_outputs[pair]->name(), outputs[pair]);
  return outputs;
}

}  // namespace nnferry
