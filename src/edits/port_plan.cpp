#include "edits/port_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.h"
#include "edits/port_names.h"

namespace nnferry::edits {
namespace {

bool is_plain_number(DType type) {
  return type == DType::kBool || (is_integer(type) && bit_width(type) >= 8) ||
         (is_float(type) && bit_width(type) >= 16);
}

// An output's declaration may say less than inference knows.
Type type_of_port(const Port& port) {
  Type type = port.declared.type;
  const Type inferred = port.value->fact.type();
  if (type.kind == Kind::kUnknown) return inferred;
  if (type.dtype == DType::kUnknown) type.dtype = inferred.dtype;
  if (!type.shape) type.shape = inferred.shape;
  return type;
}

// Channels usually follow the batch. Otherwise they come last, or first in an image without a batch.
int64_t find_channel_axis(const PortEdit& edit, int64_t channels) {
  require(edit.before.shape && !edit.before.shape->empty(),
          "it is {}, which has no axis of channels; give one mean and one deviation, or its shape with {}",
          to_string(edit.before), Option::kShape);
  const std::vector<DeclaredDim>& shape = *edit.before.shape;
  const int64_t last = std::ssize(shape) - 1;
  Ints axes = {std::min<int64_t>(1, last), last};
  if (last == 2) axes.insert(axes.begin(), 0);
  if (edit.layout) axes = {*edit.layout == Layout::kChannelsLast ? 1 : last};
  for (const int64_t axis : axes) {
    if (shape[axis].size == channels) return axis;
  }
  const int64_t likeliest = last == 2 && !edit.layout ? 1 : axes.front();
  require(shape[likeliest].size.value_or(-1) < 0,
          "it is {}, but {} has numbers for {} channels; give one for all channels, or one for each",
          to_string(edit.before), Option::kNormalize, channels);
  return likeliest;
}

void set_normalization(PortEdit& edit, const Normalization& normalization) {
  require(is_float(edit.before.dtype), "it is {}, and {} needs a model that takes floats; leave that out",
          to_string(edit.before), Option::kNormalize);
  const auto& [name, means, deviations] = normalization;
  const size_t channels = normalization.channels();
  const auto is_complete = [&](size_t count) { return count == 1 || (count == channels && count > 0); };
  require(is_complete(means.size()) && is_complete(deviations.size()),
          "{} has {} and {}; give one for all channels, or one for each", Option::kNormalize,
          counted(std::ssize(means), "mean"), counted(std::ssize(deviations), "deviation"));
  for (const double mean : means) {
    require(std::isfinite(static_cast<float>(mean)), "{} has a mean of {}; give a finite number",
            Option::kNormalize, mean);
  }
  for (const double deviation : deviations) {
    require(std::isnormal(static_cast<float>(deviation)),
            "{} has a deviation of {}, which the model cannot divide by; give 1 to leave the scale as it is",
            Option::kNormalize, deviation);
  }
  edit.normalization = normalization;
  if (channels == 1) return;
  edit.channel_axis = find_channel_axis(edit, static_cast<int64_t>(channels));
  edit.before.shape.value()[edit.channel_axis] = {.size = static_cast<int64_t>(channels)};
}

void set_dtype(PortEdit& edit, DType dtype) {
  if (dtype == edit.before.dtype) return;
  require(is_plain_number(edit.before.dtype), "it is {}, whose type {} cannot change; leave that out",
          to_string(edit.before), Option::kDtype);
  require(
      is_plain_number(dtype),
      "{} cannot make it {}; choose bool, an integer type of 8 bits or more, or a float type of 16 or more",
      Option::kDtype, name_of(dtype));
  edit.dtype = dtype;
}

void set_layout(PortEdit& edit, Layout layout) {
  require(edit.before.shape.has_value(), "its rank is not known; give the inputs' shapes with {}",
          Option::kShape);
  require(edit.before.shape->size() >= 3,
          "it is {}, but {} needs a batch, channels and at least one further axis; leave that out",
          to_string(edit.before), Option::kLayout);
  edit.layout = layout;
}

class PortPlanner {
 public:
  explicit PortPlanner(const Graph& graph) : graph_(graph) {}

  template <class Change>
  void add(const std::string& name, Ports among, Option option, Change change) {
    const Value* value = find_port(graph_, name, among, option);
    require(given_.emplace(value, option).second, "{} is given twice for {}", option, quote(value->name()));
    PortEdit& edit = edit_of(*value);
    try {
      require(edit.before.kind == Kind::kTensor, "it is {}, and {} takes only tensors; leave that out",
              to_string(edit.before), option);
      change(edit);
      if (changes_nothing(edit)) return;
      require(!value->is_input() || !value->has_initializer(),
              "it has a default, which {} would not fit; leave that out", option);
      require(!value->is_input() || !value->is_output(),
              "it is also an output, so {} cannot change one without the other; choose other outputs with {}",
              option, Option::kOutputs);
    } catch (const Error& error) {
      throw error.at((edit.is_input ? "input " : "output ") + quote(edit.name));
    }
  }

  std::vector<PortEdit> finish() {
    std::erase_if(edits_, changes_nothing);
    return std::move(edits_);
  }

 private:
  static bool changes_nothing(const PortEdit& edit) {
    return edit.dtype == edit.before.dtype && !edit.layout && !edit.normalization;
  }

  PortEdit& edit_of(const Value& value) {
    const auto known = std::ranges::find(edits_, value.name(), &PortEdit::name);
    if (known != edits_.end()) return *known;
    const Type type =
        type_of_port(*port_named(value.is_input() ? graph_.inputs() : graph_.outputs(), value.name()));
    return edits_.emplace_back(PortEdit{value.name(), value.is_input(), type, type.dtype});
  }

  const Graph& graph_;
  std::set<std::pair<const Value*, Option>> given_;
  std::vector<PortEdit> edits_;
};

}  // namespace

Ints PortEdit::permutation() const {
  Ints order(before.shape.value().size());
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::kChannelsLast) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (layout == Layout::kChannelsFirst) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Type PortEdit::after() const {
  Type type = before;
  type.dtype = dtype;
  if (!layout) return type;
  type.shape->clear();
  for (const int64_t axis : permutation()) type.shape->push_back((*before.shape)[axis]);
  return type;
}

std::vector<PortEdit> plan_ports(const Graph& graph, const Options& options) {
  PortPlanner planner(graph);
  for (const PortType& choice : options.dtypes) {
    planner.add(choice.name, Ports::kInputsAndOutputs, Option::kDtype,
                [&](PortEdit& edit) { set_dtype(edit, choice.dtype); });
  }
  for (const PortLayout& choice : options.layouts) {
    planner.add(choice.name, Ports::kInputsAndOutputs, Option::kLayout,
                [&](PortEdit& edit) { set_layout(edit, choice.layout); });
  }
  for (const Normalization& choice : options.normalizations) {
    planner.add(choice.name, Ports::kInputs, Option::kNormalize,
                [&](PortEdit& edit) { set_normalization(edit, choice); });
  }
  return planner.finish();
}

}  // namespace nnferry::edits
