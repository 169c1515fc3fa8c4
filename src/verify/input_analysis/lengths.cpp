#include "verify/input_analysis/lengths.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/traits/query.h"
#include "verify/input_analysis/node_constants.h"
#include "verify/input_analysis/thresholds.h"

namespace nnferry {
namespace {

constexpr int64_t kShortestLimit = 2;
constexpr int64_t kLongestSize = 1 << 18;
// Applies separately to the limits of only one model and to the shared ones.
constexpr size_t kMostLimits = 3;

// The size of some free dimensions at which a length in the graph reaches a constant.
struct Limit {
  int64_t size;
  int64_t past;  // where it exceeds the constant by two, which shows a limit that is off by one
  std::vector<std::string> names;
  size_t table = 0;  // a hash of the position table, so that different tables give different limits

  bool operator<(const Limit& other) const {
    return std::tie(size, past, names, table) < std::tie(other.size, other.past, other.names, other.table);
  }
};

// The last symbolic size among the value's tracked elements or, if it has none, in its shape.
std::optional<Dim> length_in(const Value* value) {
  if (value == nullptr || value->fact.constant) return std::nullopt;
  std::optional<Dim> found;
  for (const Dim& dim : value->fact.symbolic.value_or(value->fact.shape.value_or(Shape{}))) {
    if (!dim.is_constant()) found = dim;
  }
  return found;
}

// Whether it holds integers or bools, even after a Cast to floats, as a mask does.
bool holds_whole_numbers(const Value* value) {
  if (value != nullptr && value->producer() != nullptr && value->producer()->is("Cast") &&
      is_float(value->fact.dtype))
    value = value->producer()->input(0);
  return value != nullptr && (is_integer(value->fact.dtype) || value->fact.dtype == DType::kBool);
}

// The numbers of an operand, or of the attribute that older versions have in its place.
std::vector<double> setting_of(const Node& node, size_t position, std::string_view attribute) {
  return node.input(position) != nullptr ? constant_numbers(node.input(position), kMaxRank)
                                         : attribute_numbers(node, attribute);
}

size_t hash_of_table(const Value& table) {
  const std::optional<Tensor>& rows = table.fact.constant;
  return rows && rows->dtype() != DType::kString ? std::hash<std::string_view>()(rows->raw()) : 0;
}

class LimitFinder {
 public:
  explicit LimitFinder(const Graph& inputs) {
    for (const Port& port : inputs.inputs()) {
      std::optional<std::string> last;
      bool leads = true;
      for (const DeclaredDim& dim : port.declared.type.shape.value_or(std::vector<DeclaredDim>{})) {
        if (dim.name) last = dim.name;
        if (dim.name && leads) batches_.insert(*dim.name);
        leads = false;
      }
      if (last) last_names_.insert(*last);
    }
  }

  std::set<Limit> run(const Model& model) {
    for_each_node(*model.graph, [&](const Node& node) {
      note_origin(node);
      if (node.is("Slice")) read_slice(node);
      if (node.is("Reshape")) read_reshape(node);
      if (node.is("Gather") && is_position(node.input(1))) read_table(node);
      if (is_any_of(node, {"TopK", "Trilu"})) add_all(length_in(node.input(0)), setting_of(node, 1, "k"));
      add_all(length_in(node.input(0)), attribute_numbers(node, "local_window_size"));
      for (int position = 0; position < std::ssize(node.inputs()); ++position) read_positions(node, position);
    });
    return std::move(limits_);
  }

 private:
  bool is_batch(const Dim& dim) const { return batches_.contains(dim.symbol_name().value_or("")); }
  bool is_position(const Value* value) const { return positions_.contains(value); }

  // Keeps track of the values that are computed from sizes, counts and constants alone.
  void note_origin(const Node& node) {
    const auto is_data = [&](const Value* value) {
      return value != nullptr && !value->fact.constant && !is_position(value);
    };
    const bool counts = is_any_of(node, {"CumSum", "ReduceSum"}) && holds_whole_numbers(node.input(0));
    if (!counts && !has_class(node, OpClass::kReadsOnlyShape) && std::ranges::any_of(node.inputs(), is_data))
      return;
    std::optional<Dim> counted = counts ? length_in(node.input(0)) : std::nullopt;
    for (const Value* operand : node.inputs()) {
      if (!counted && is_position(operand)) counted = positions_.at(operand);
    }
    for (const Value* output : node.outputs()) {
      if (output != nullptr && !output->fact.constant) positions_[output] = counted;
    }
  }

  void read_slice(const Node& node) {
    const std::vector<double> starts = setting_of(node, 1, "starts");
    const std::vector<double> ends = setting_of(node, 2, "ends");
    const std::vector<double> axes = setting_of(node, 3, "axes");
    for (size_t i = 0; i < std::max({starts.size(), ends.size(), axes.size()}); ++i) {
      const int64_t axis = i < axes.size() ? std::llround(axes[i]) : static_cast<int64_t>(i);
      const std::optional<Dim> sliced = dim_along(node.input(0), axis);
      if (i < starts.size()) add(sliced, starts[i]);
      if (i < ends.size()) add(sliced, ends[i]);
      if (sliced && sliced->is_constant() && is_position(node.input(2)))  // a table, cut to the length
        add(length_in(node.input(2)), static_cast<double>(*sliced->constant()),
            hash_of_table(*node.input(0)));
    }
  }

  // A constant size in the new shape that does not divide the input's fixed sizes must split a free dimension
  // into chunks.
  void read_reshape(const Node& node) {
    if (node.input(0) == nullptr || node.input(1) == nullptr) return;
    double fixed = 1;
    for (const Dim& dim : node.input(0)->fact.shape.value_or(Shape{}))
      fixed *= static_cast<double>(dim.constant().value_or(1));
    for (const Dim& dim : node.input(1)->fact.elements().value_or(Shape{})) {
      const auto chunk = static_cast<double>(dim.constant().value_or(0));
      if (chunk > 0 && std::fmod(fixed, chunk) != 0) add(length_in(node.input(0)), 2 * chunk);
    }
  }

  void read_table(const Node& node) {
    const std::optional<Dim> rows = dim_along(node.input(0), integer_attribute(node, "axis", 0));
    if (rows && rows->is_constant())
      add(length_in(node.input(1)), static_cast<double>(*rows->constant()), hash_of_table(*node.input(0)));
  }

  // Positions and lengths that are compared, clipped, shifted or divided into chunks.
  void read_positions(const Node& node, int position) {
    const Value* operand = node.input(position);
    if (!is_position(operand)) return;
    const std::optional<Dim>& counted = positions_.at(operand);
    const std::optional<Dim> length = counted ? counted : length_in(operand);
    const std::vector<double> thresholds = thresholds_at(node, position);
    add_all(length, thresholds);
    if (const std::optional<Dim> rows = dim_along(operand, -2); rows && !is_batch(*rows))
      add_all(rows, thresholds);  // the distances between queries and keys grow along both
    const bool is_shifted = is_any_of(node, {"Add", "Sub"}) && !operand->fact.symbolic;
    if (is_integer(operand->fact.dtype) && (is_shifted || is_any_of(node, {"Div", "Mod"})))
      add_all(length, constant_numbers(node.input(1 - position), 1));
  }

  void add_all(const std::optional<Dim>& length, const std::vector<double>& constants) {
    for (const double constant : constants) add(length, constant);
  }

  void add(const std::optional<Dim>& length, double constant, size_t table = 0) {
    const double magnitude = std::abs(constant);
    if (!length || length->is_constant() || !(magnitude >= kShortestLimit && magnitude < kLongestSize))
      return;
    const auto limit = static_cast<int64_t>(magnitude);
    if (length->has_unknown()) {  // most likely it is the length of an input
      limits_.insert({limit, limit + 2, {last_names_.begin(), last_names_.end()}, table});
    } else if (const int64_t size = size_for(*length, limit); size < kLongestSize) {
      limits_.insert({size, size_for(*length, limit + 2), length->symbols(), table});
    }
  }

  // The least size of its free dimensions at which `length` reaches `wanted`, by bisection.
  static int64_t size_for(const Dim& length, int64_t wanted) {
    int64_t short_size = 0;
    int64_t long_size = kLongestSize;
    while (long_size - short_size > 1) {
      const int64_t middle = (short_size + long_size) / 2;
      (reaches(length, middle, wanted) ? long_size : short_size) = middle;
    }
    return long_size;
  }

  static bool reaches(const Dim& length, int64_t size, int64_t wanted) {
    try {
      const Dim result = length.substitute([&](const std::string&) { return std::optional<Dim>(size); });
      return result.constant().value_or(wanted) >= wanted;
    } catch (const Error&) {  // a division by zero
      return false;
    }
  }

  std::set<std::string> last_names_;  // of each input's last free dimension
  std::set<std::string> batches_;
  std::map<const Value*, std::optional<Dim>> positions_;  // with the length that was counted, if any
  std::set<Limit> limits_;
};

// The longest ones matter most, since ordinary samples are past the short ones already.
void append_lengths(const std::set<Limit>& limits, bool is_in_one_model, std::vector<Length>& lengths) {
  std::vector<Limit> longest(limits.rbegin(), limits.rend());
  std::erase_if(longest, [](const Limit& limit) { return limit.names.empty(); });
  if (longest.size() > kMostLimits) longest.resize(kMostLimits);
  for (const Limit& limit : longest) lengths.push_back({limit.names, limit.past, is_in_one_model});
  for (const Limit& limit : longest) lengths.push_back({limit.names, limit.size, is_in_one_model});
  for (const Limit& limit : longest) {
    if (limit.size > 1) lengths.push_back({limit.names, limit.size - 1, is_in_one_model});
  }
}

}  // namespace

std::vector<Length> boundary_lengths(const Graph& inputs, const Model& model, const Model* other) {
  const std::set<Limit> ours = LimitFinder(inputs).run(model);
  const std::set<Limit> theirs = other != nullptr ? LimitFinder(inputs).run(*other) : ours;
  std::set<Limit> unshared;
  std::set<Limit> shared;
  std::set_symmetric_difference(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                                std::inserter(unshared, unshared.end()));
  std::set_intersection(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                        std::inserter(shared, shared.end()));
  std::vector<Length> lengths;
  append_lengths(unshared, true, lengths);
  append_lengths(shared, false, lengths);
  return lengths;
}

std::vector<FreeSizes> stretched(const FreeSizes& sizes, const Length& length) {
  if (!std::ranges::all_of(length.names, [&](const std::string& name) { return sizes.contains(name); }))
    return {};
  const int64_t before = sizes.at(length.names.front());
  FreeSizes alone = sizes;
  for (const std::string& name : length.names) alone[name] = length.size;
  FreeSizes with_equal = alone;
  FreeSizes with_longer = alone;  // such as a mask over the past and the present
  for (const auto& [name, size] : sizes) {
    if (size == before) with_equal[name] = length.size;
    if (size >= before && alone[name] == size) with_longer[name] += length.size - before;
  }
  return {alone, with_equal, with_longer};
}

}  // namespace nnferry
