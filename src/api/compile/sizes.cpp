#include "api/compile/sizes.h"

#include <algorithm>
#include <set>

#include "analysis/inference.h"
#include "api/report_parts.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/clone.h"
#include "rewrite/input_choice.h"

namespace nnferry {
namespace {

// Each has a plan of its own, and is verified.
constexpr size_t kMostVariants = 256;

std::vector<Port> ports_to_feed(const Graph& graph) {
  std::vector<Port> ports = graph.inputs();
  std::erase_if(ports, [](const Port& port) { return port.value->has_initializer(); });
  return ports;
}

void require_tensor_of_numbers(const Port& port) {
  const Type& type = port.declared.type;
  const std::string name = quote(port.value->name());
  if (type.kind != Kind::kTensor || type.dtype == DType::kString) {
    const std::span<const Use> uses = port.value->uses();
    throw Error(ErrorKind::kUnsupported,
                fmt::format("the input {} is {}, and a compiled model takes only tensors of numbers", name,
                            printable(to_string(type))),
                advise("start the model later with extract and {}", Option::kFrom))
        .at(uses.empty() ? Place() : uses.front().node->place());
  }
  if (!type.shape)
    throw Error(ErrorKind::kBadInput, fmt::format("the input {} has no shape", name),
                advise("give one with {}", Option::kShape));
}

void require_all_sizes(const std::vector<Port>& ports, const std::vector<SizeChoice>& sizes) {
  std::set<std::string> names;
  std::vector<std::string> open;
  std::vector<Setting> shapes;
  std::string example;
  for (const Port& port : ports) {
    require_tensor_of_numbers(port);
    std::vector<std::string> fixed;
    bool is_open = false;
    for (const DeclaredDim& dim : *port.declared.type.shape) {
      const bool is_fixed = dim.size >= 0;
      const bool is_chosen =
          !is_fixed && dim.name && std::ranges::count(sizes, *dim.name, &SizeChoice::name) > 0;
      if (!is_fixed && dim.name) names.insert(*dim.name);
      if (!is_fixed && !is_chosen && dim.name && example.empty()) example = *dim.name;
      is_open = is_open || (!is_fixed && !is_chosen);
      fixed.push_back(is_chosen ? *dim.name : std::to_string(is_fixed ? *dim.size : 1));
    }
    if (!is_open) continue;
    open.push_back(
        fmt::format("{} is {}", quote(port.value->name()), printable(to_string(port.declared.type))));
    shapes.push_back({Option::kShape, port.value->name() + "=" + join(fixed, ",")});
  }
  for (const SizeChoice& size : sizes) {
    require(std::ranges::count(sizes, size.name, &SizeChoice::name) == 1, "{} names {} twice", Option::kSizes,
            quote(size.name));
    require(names.contains(size.name),
            "no input has a free size {}{}; name a size with {}, as in x=batch,3,224,224", quote(size.name),
            names.empty() ? "" : ", only " + quoted_list({names.begin(), names.end()}), Option::kShape);
  }
  if (open.empty()) return;
  Remedy remedy = advise("give yours, as in {}", shapes);
  if (!example.empty()) remedy.text += ", or several, as in " + spell({Option::kSizes, example + "=1,4,8"});
  throw Error(ErrorKind::kBadInput, "a compiled model needs fixed sizes, but " + join(open), remedy);
}

std::vector<Ints> combinations_of(const std::vector<SizeChoice>& sizes) {
  std::vector<Ints> combinations = {{}};
  for (const SizeChoice& size : sizes) {
    require(combinations.size() * size.values.size() <= kMostVariants, "{} gives more than {} combinations",
            Option::kSizes, kMostVariants);
    std::vector<Ints> longer;
    for (const Ints& start : combinations) {
      for (const int64_t value : size.values) longer.emplace_back(start).push_back(value);
    }
    combinations = std::move(longer);
  }
  return combinations;
}

Model with_sizes(const Model& model, const std::vector<SizeChoice>& sizes, const Ints& values) {
  Model fixed = clone(model);
  for (size_t position = 0; position < fixed.graph->inputs().size(); ++position) {
    auto& shape = fixed.graph->input_declaration(position).type.shape;
    if (!shape) continue;
    for (DeclaredDim& dim : *shape) {
      const auto size = std::ranges::find(sizes, dim.name.value_or(""), &SizeChoice::name);
      if (size != sizes.end() && !(dim.size >= 0)) dim = {.size = values[size - sizes.begin()]};
    }
  }
  std::vector<Problem> faults = infer_facts(fixed);
  for (Problem& fault : faults) fault = fault.after(sizes_prefix(names_of(sizes), values));
  if (!faults.empty()) throw Error(ErrorKind::kBadInput, std::move(faults));
  return fixed;
}

}  // namespace

SizeChoice parse_size_choice(std::string_view text) {
  const auto [name, list] = split_name(text);
  SizeChoice choice = {std::string(trim(name))};
  bool are_sizes = true;
  for (const std::string_view part : split(list, ',')) {
    const int64_t value = parse_integer(trim(part)).value_or(-1);
    are_sizes = are_sizes && value >= 0;
    if (std::ranges::count(choice.values, value) == 0) choice.values.push_back(value);
  }
  require(!choice.name.empty() && !choice.values.empty() && are_sizes,
          "cannot read the sizes {}; give a name and whole numbers, as in batch=1,4,8", quote(text));
  return choice;
}

std::string sizes_prefix(const std::vector<std::string>& names, const Ints& values) {
  std::vector<std::string> sizes;
  for (const std::string& name : names)
    sizes.push_back(fmt::format("{}={}", printable(name), values[sizes.size()]));
  return sizes.empty() ? "" : fmt::format("for {}: ", join(sizes));
}

std::vector<std::string> names_of(const std::vector<SizeChoice>& sizes) {
  std::vector<std::string> names;
  for (const SizeChoice& size : sizes) names.push_back(size.name);
  return names;
}

std::vector<compiler::FixedModel> variants_of(const Model& model, const std::vector<SizeChoice>& sizes) {
  require_all_sizes(ports_to_feed(*model.graph), sizes);
  std::vector<compiler::FixedModel> variants;
  for (const Ints& values : combinations_of(sizes))
    variants.push_back({values, std::make_shared<Model>(with_sizes(model, sizes, values))});
  return variants;
}

}  // namespace nnferry
