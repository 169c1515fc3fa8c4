#include "verify/samples.h"

#include <algorithm>
#include <cmath>

#include "analysis/inference.h"
#include "base/budget.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/clone.h"
#include "ops/random_source.h"
#include "verify/input_roles.h"

namespace nnferry {
namespace {

constexpr const char* kWords[] = {"a", "the", "Ferry", "monday", "two words", "1", "2.5", ""};
constexpr int64_t kSequenceLength = 3;
constexpr double kWorkOfADraw = 3;

bool can_be_drawn(const Type& type) {
  if (type.kind == Kind::kTensor) return type.dtype != DType::kUnknown;
  const bool is_container =
      type.kind == Kind::kSequence || type.kind == Kind::kOptional || type.kind == Kind::kMap;
  return is_container && type.inner && can_be_drawn(*type.inner);
}

class Draw {
 public:
  Draw(Flavour flavour, uint32_t seed) : flavour_(flavour), seed_(seed), random_(seed) {}

  Datum datum(const Type& type, const InputRole& role) {
    if (type.kind == Kind::kTensor) return tensor(type.dtype, Fact::declared(type).sizes().value(), role);
    if (type.kind == Kind::kOptional)
      return flavour_ == Flavour::kRound ? Datum::empty_optional()
                                         : Datum::optional(datum(*type.inner, role));
    if (type.kind == Kind::kMap) {
      const Tensor keys = type.dtype == DType::kString ? Tensor::from_strings({2}, {kWords[0], kWords[1]})
                                                       : Tensor::vector(iota(2)).cast(type.dtype);
      return Datum::map(keys, tensor(type.inner->dtype, {2}, role));
    }
    std::vector<Datum> items;
    for (int64_t i = 0; i < kSequenceLength; ++i) items.push_back(datum(*type.inner, role));
    const DType dtype = items.front().dtype();
    return Datum::sequence(dtype, std::move(items));
  }

  Tensor tensor(DType dtype, const Ints& sizes, const InputRole& role) {
    const int64_t count = element_count(sizes);
    const WorkBudget budget = WorkBudget::for_one_node();
    spend_work(kWorkOfADraw * static_cast<double>(count));
    if (category_of(dtype) == Category::kComplex) return Tensor::zeros(dtype, sizes);
    if (dtype == DType::kString) {
      std::vector<std::string> words(affordable<std::string>(count));
      for (std::string& word : words) word = is_tame(flavour_) ? "1" : kWords[between(0, std::size(kWords))];
      return Tensor::from_strings(sizes, std::move(words));
    }
    std::vector<double> values(affordable<double>(count));
    for (int64_t i = 0; i < count; ++i) values[i] = element(dtype, role, i, sizes, count);
    return Tensor::of(sizes, std::move(values)).cast(dtype, true);
  }

 private:
  int64_t between(int64_t first, int64_t end) {
    return first + static_cast<int64_t>(random_.fraction() * static_cast<double>(end - first));
  }

  double element(DType dtype, const InputRole& role, int64_t position, const Ints& sizes, int64_t count) {
    if (!role.exact.empty() && flavour_ != Flavour::kOnes) return role.exact[position % role.exact.size()];
    if (role.end) {
      const bool from_back =
          role.from_back && flavour_ == Flavour::kWide && is_integer(dtype) && !is_unsigned(dtype);
      return static_cast<double>(between(role.first, *role.end) - (from_back ? *role.end : 0));
    }
    if (role.mask && count > 1) {  // the end of the last row is padding
      return is_tame(flavour_) || position < count - sizes.back() / 3 ? 1 : 0;
    }
    if (is_float(dtype)) return real(role.positive);
    if (count == 1 && dtype == DType::kBool) return seed_ % 2 == 0 ? 1 : 0;
    if (count == 1 && !role.compared_with.empty() && seed_ % 3 != 2)
      return static_cast<double>(role.compared_with[seed_ % role.compared_with.size()]);
    return static_cast<double>(integer(dtype, count == 1));
  }

  double real(bool positive) {
    if (positive || is_tame(flavour_)) return 0.01 + 0.98 * random_.fraction();
    const double value = random_.normal();
    if (flavour_ == Flavour::kRound) return std::round(value * 3) / 2;
    return value * (flavour_ == Flavour::kWide ? 8 : flavour_ == Flavour::kFaint ? 0.01 : 1);
  }

  int64_t integer(DType dtype, bool is_single) {
    if (flavour_ == Flavour::kOnes) return 1;
    if (is_tame(flavour_) || dtype == DType::kBool) return between(0, 2);
    if (is_single) return between(1, 5);
    const int64_t span = bit_width(dtype) <= 8 ? int64_t{1} << bit_width(dtype) : 16;
    const bool is_signed = !is_unsigned(dtype) && (bit_width(dtype) <= 8 || flavour_ == Flavour::kWide);
    return is_signed ? between(-span / 2, span / 2) : between(0, span);
  }

  Flavour flavour_;
  uint32_t seed_;
  RandomSource random_;
};

// Numbers are drawn as doubles.
double bytes_while_drawn(DType dtype) {
  return dtype == DType::kString ? sizeof(std::string) : sizeof(double) + byte_width(dtype);
}

bool is_too_large(const Fact& fact) {
  const Fact& tensor = fact.item ? *fact.item : fact;
  double count = 1;
  for (const int64_t size : tensor.sizes().value_or(Ints{})) count *= static_cast<double>(size);
  return !has_memory_for(count * bytes_while_drawn(tensor.dtype));
}

}  // namespace

Sampler::Sampler(const Model& model, const Model* /*other*/) : model_(clone(model)) {
  name_free_dimensions(*model_.graph);
  for (const Port& port : model_.graph->inputs()) {
    types_.push_back(port.declared.type);
    if (port.value->has_initializer() || can_be_drawn(port.declared.type)) continue;
    unsupported("cannot make up input {} of type {}; give it with {}", quote(port.value->name()),
                to_string(port.declared.type), Option::kInputs);
  }
}

std::vector<FreeSizes> Sampler::candidates(const SizeWish& wish) const {
  Graph inputs;
  for (size_t position = 0; position < types_.size(); ++position) {
    if (!model_.graph->input(position)->has_initializer())
      inputs.add_input(inputs.add_value(""), {types_[position]});
  }
  return size_candidates(inputs, wish);
}

std::string Sampler::use_sizes(const FreeSizes& sizes) {
  sizes_ = sizes;
  Graph& graph = *model_.graph;
  for (size_t position = 0; position < types_.size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    const Type& type = graph.input_declaration(position).type = with_sizes(types_[position], sizes);
    if (is_too_large(Fact::declared(type))) {
      return fmt::format("input {} is {}, which is too large for memory (see {})",
                         quote(graph.input(position)->name()), to_string(type), Option::kMaxMemory);
    }
  }
  const std::vector<Problem> faults = infer_facts(model_);
  // With nothing to choose, it is for a run to tell what is wrong.
  return faults.empty() || sizes.empty() ? "" : faults.front().text();
}

Feeds Sampler::draw(Flavour flavour, uint32_t seed) const {
  Draw draw(flavour, seed);
  Feeds feeds;
  for (const Port& port : model_.graph->inputs()) {
    if (port.value->has_initializer()) continue;
    feeds.push_back({port.value->name(), draw.datum(port.declared.type, role_of(*port.value))});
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
  return Draw(Flavour::kSigned, 0).tensor(fact.dtype, *fact.sizes(), {});
}

Feeds generate_inputs(const Model& model, int64_t batch) {
  Sampler sampler(model);
  std::string first_objection;
  for (const FreeSizes& sizes : sampler.candidates({batch})) {
    const std::string objection = sampler.use_sizes(sizes);
    if (objection.empty()) return sampler.draw(Flavour::kPositive, 0);
    if (first_objection.empty()) first_objection = objection;
  }
  unsupported("found no sizes that the model accepts ({}); give them with {} or {}", first_objection,
              Option::kShape, Option::kInputs);
}

std::string describe(const Feeds& feeds) {
  std::vector<std::string> parts;
  for (const NamedDatum& feed : feeds) parts.push_back(quote(feed.name) + " " + feed.datum.type_text());
  return join(parts);
}

}  // namespace nnferry
