#include "api/transforms/edits/dtype_choices.h"

#include <algorithm>
#include <functional>
#include <utility>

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

Source without_dtypes(Source source) {
  std::erase_if(source.inputs, [](const InputChoice& choice) { return !choice.shape; });
  for (InputChoice& choice : source.inputs) choice.dtype.reset();
  return source;
}

// Gives the checkpoint the types of the inputs that `describes` selects, all at once since they may meet in
// one operator. If it takes them, the other types become edits.
std::optional<LoadedModel> try_as_checkpoint_types(Source& source, edits::Options& options,
                                                   const std::function<bool(const std::string&)>& describes) {
  Source typed = without_dtypes(source);
  const size_t shape_count = typed.inputs.size();
  std::vector<edits::PortType> others;
  for (const InputChoice& choice : source.inputs) {
    if (!choice.dtype) continue;
    if (describes(choice.name)) {
      typed.inputs.push_back({.name = choice.name, .dtype = choice.dtype});
    } else {
      others.push_back({choice.name, *choice.dtype});
    }
  }
  std::optional<LoadedModel> loaded = typed.inputs.size() > shape_count ? try_to_load(typed) : std::nullopt;
  if (!loaded) return std::nullopt;
  source = std::move(typed);
  options.dtypes.insert(options.dtypes.end(), others.begin(), others.end());
  return loaded;
}

}  // namespace

LoadedModel load_with_dtypes(Source& source, edits::Options& options) {
  const auto has_dtype = [](const InputChoice& choice) { return choice.dtype.has_value(); };
  if (std::ranges::none_of(source.inputs, has_dtype)) return load_model(source);

  std::optional<LoadedModel> untyped;
  if (is_checkpoint(source)) {
    const auto is_read_as_it_is = [&](const std::string& name) { return !is_normalized(name, options); };
    if (auto typed = try_as_checkpoint_types(source, options, is_read_as_it_is)) return std::move(*typed);
    // Only the translation tells which of the names are outputs. If it fails, it may need all the types.
    untyped = try_to_load(without_dtypes(source));
    const auto is_input = [&](const std::string& name) {
      return !untyped ||
             (is_read_as_it_is(name) && !edits::port_named(untyped->model.graph->outputs(), name));
    };
    if (auto typed = try_as_checkpoint_types(source, options, is_input)) return std::move(*typed);
  }
  for (const InputChoice& choice : source.inputs) {
    if (choice.dtype) options.dtypes.push_back({choice.name, *choice.dtype});
  }
  source = without_dtypes(source);
  return untyped ? std::move(*untyped) : load_model(source);
}

}  // namespace nnferry
