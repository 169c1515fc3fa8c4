#include "api/transforms/edits/dtype_choices.h"

#include <algorithm>

#include "edits/port_names.h"

namespace nnferry {
namespace {

std::optional<LoadedModel> try_to_load(const Source& source) {
  try {
    return load_model(source);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A normalized input is computed in floats, whichever type the caller gives it in.
bool is_normalized(const std::string& name, const edits::Options& options) {
  return std::ranges::any_of(options.normalizations, [&](const edits::Normalization& normalization) {
    return normalization.name == name || normalization.name.empty() || name.empty();
  });
}

}  // namespace

void move_dtypes_to_edits(Source& source, RewriteOptions& options) {
  std::vector<InputChoice> choices = source.inputs;
  std::erase_if(choices, [](const InputChoice& choice) { return !choice.dtype; });
  if (choices.empty()) return;
  Source untyped = source;
  std::erase_if(untyped.inputs, [](const InputChoice& choice) { return !choice.shape; });
  for (InputChoice& choice : untyped.inputs) choice.dtype.reset();
  const std::optional<LoadedModel> plain = try_to_load(untyped);
  if (!plain && try_to_load(source)) return;

  const auto may_describe_checkpoint = [&](const InputChoice& choice) {
    return plain && plain->format == Format::kMxnet && !is_normalized(choice.name, options.edits) &&
           edits::port_named(plain->model.graph->outputs(), choice.name) == nullptr;
  };
  // Inputs that meet in one operator need their types together.
  Source all_typed = untyped;
  for (const InputChoice& choice : choices) {
    if (may_describe_checkpoint(choice))
      all_typed.inputs.push_back({.name = choice.name, .dtype = choice.dtype});
  }
  const bool all_fit = std::ranges::any_of(choices, may_describe_checkpoint) && try_to_load(all_typed);
  source = all_fit ? all_typed : untyped;
  for (const InputChoice& choice : choices) {
    if (!all_fit || !may_describe_checkpoint(choice))
      options.edits.dtypes.push_back({choice.name, *choice.dtype});
  }
}

}  // namespace nnferry
