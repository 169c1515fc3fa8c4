#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/tensors/datum.h"
#include "ir/model.h"
#include "verify/input_analysis/input_roles.h"
#include "verify/samples/sizes.h"
#include "verify/samples/style.h"

namespace nnferry {

// Generates seeded inputs that fit a model. An input with a default keeps it.
class Sampler {
 public:
  // Fails on an input whose type is not declared. `other` is the model to compare with, whose constants also
  // guide the samples. Its inputs are paired by name, and the rest by position.
  explicit Sampler(const Model& model, const Model* other = nullptr);

  std::vector<FreeSizes> candidates(const SizePreference& preference) const;
  // Sets the sizes for later draws. Returns why inference rules them out, or an empty string.
  std::string use_sizes(const FreeSizes& sizes);

  Feeds draw(Distribution distribution, uint32_t seed) const { return draw(Style{distribution}, seed); }
  Feeds draw(const Style& style, uint32_t seed) const;
  // A float tensor in place of a value that cannot be computed. Omitted where the shape is not known.
  Datum stand_in(const Value& value) const;

  // The model's inputs alone, with a name for each free dimension.
  const Graph& free_inputs() const { return *free_inputs_; }
  // With its functions inlined, and the facts at the current sizes.
  const Model& model() const { return model_; }
  // Likewise, but with the free dimensions of `free_inputs`. Null if there is none.
  const Model* other() const { return other_ ? &*other_ : nullptr; }
  // The input of `other` that is paired with the one of that name, or null.
  const Value* counterpart(const std::string& input) const;
  // One for each input without a default.
  std::vector<InputRole> roles() const;

 private:
  void adopt_other(const Model& other);

  Model model_;
  std::unique_ptr<Graph> free_inputs_ = std::make_unique<Graph>();
  std::optional<Model> other_;
  std::map<std::string, const Value*> counterparts_;
  std::map<std::string, std::vector<Boundary>> differing_rows_;  // found once, since tables are large
  FreeSizes sizes_;
};

// For runs that the user gave no inputs for. A free batch gets `batch` items, and other free sizes a small
// size that the model accepts.
Feeds generate_inputs(const Model& model, int64_t batch = 1);

// "'data' float[1,3,224,224]"
std::string describe(const Feeds& feeds);

}  // namespace nnferry
