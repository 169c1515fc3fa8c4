#include "half/ranges.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>

#include "interp/interpreter.h"
#include "ir/traversal.h"
#include "verify/allowance.h"
#include "verify/samples.h"

namespace nnferry::half {
namespace {

constexpr Flavour kFlavours[] = {Flavour::kPositive, Flavour::kWide, Flavour::kSigned, Flavour::kOnes};
constexpr int kMaxTriedSizes = 30;

void record(Ranges& ranges, const Value* value, const Datum& datum) {
  if (value != nullptr && datum.kind() == Kind::kTensor && datum.dtype() == DType::kFloat)
    ranges[value].include(datum.tensor());
}

// What a body is given comes from its owner, or from its last iteration.
void bound_body_inputs(const Node& owner, Ranges& ranges) {
  for (const Graph* body : owner.subgraphs()) {
    Values sources(owner.inputs().begin(), owner.inputs().end());
    for (const Port& port : body->outputs()) sources.push_back(port.value);
    Range bound;
    for (const Value* source : sources) {
      if (ranges.contains(source)) bound.include(ranges.at(source));
    }
    for (const Port& port : body->inputs()) ranges[port.value] = bound;
  }
}

class Surveyor {
 public:
  explicit Surveyor(const Model& model) : model_(model), interpreter_(model, Unrunnable::kFailWhenReached) {}

  void run(const Feeds& feeds) {
    Ranges seen = found.ranges;  // a run that fails leaves no trace
    for (const Port& port : model_.graph->inputs()) {
      if (const Datum* fed = find_named(feeds, port.value->name())) record(seen, port.value, *fed);
    }
    std::vector<Datum> outputs = interpreter_.run(feeds, [&](const Node& node, std::span<const Datum> data) {
      for (size_t position = 0; position < data.size(); ++position) {
        record(seen, node.output(position), data[position]);
      }
    });
    found.samples.push_back({feeds, std::move(outputs)});
    found.ranges = std::move(seen);
  }

  // A sample that fails is tried at the next sizes, since its branch may need others.
  void run_generated() {
    Sampler sampler(model_);
    std::vector<uint32_t> pending(std::size(kFlavours));
    std::iota(pending.begin(), pending.end(), 0);
    int tried_sizes = 0;
    for (const FreeSizes& sizes : sampler.candidates({})) {
      if (std::string objection = sampler.use_sizes(sizes); !objection.empty()) {
        found.obstacle = std::move(objection);
        continue;
      }
      for (const uint32_t seed : std::exchange(pending, {})) {
        if (found.samples.size() >= 2 && budget_.spent() > 2 * kAmpleWork) return;
        try {
          run(sampler.draw(kFlavours[seed], seed));
        } catch (const Error& error) {
          found.obstacle = error.problems().front().text();
          pending.push_back(seed);
        }
      }
      if (pending.empty() || ++tried_sizes == kMaxTriedSizes || budget_.spent() > kMaxWastedWork / 4) return;
    }
  }

  Survey found;

 private:
  const Model& model_;
  Interpreter interpreter_;
  WorkBudget budget_ = verification_budget(model_);
};

}  // namespace

void Range::include(const Tensor& tensor) {
  for (const float value : tensor.as<float>()) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min<double>(least, std::abs(value));
    peak = std::max<double>(peak, std::abs(value));
  }
}

void Range::include(const Range& other) {
  least = std::min(least, other.least);
  peak = std::max(peak, other.peak);
}

Survey survey(const Model& model, const std::optional<Feeds>& inputs) {
  Surveyor surveyor(model);
  Survey& found = surveyor.found;
  try {
    if (inputs) {
      surveyor.run(*inputs);
    } else {
      surveyor.run_generated();
    }
  } catch (const TooCostly& costly) {
    found.obstacle = costly.what();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    found.obstacle = error.problems().front().text();
  }
  if (!found.samples.empty())
    for_each_node(*model.graph, [&](const Node& node) { bound_body_inputs(node, found.ranges); });
  return std::move(found);
}

}  // namespace nnferry::half
