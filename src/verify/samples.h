#pragma once

#include <cstdint>
#include <string>

#include "base/datum.h"
#include "ir/model.h"
#include "verify/sample_sizes.h"

namespace nnferry {

enum class Flavour {
  kSigned,    // floats of either sign, and integers over all that their readers allow
  kRound,     // multiples of a half, which tie exactly
  kWide,      // large floats, which reach the bounds of clips
  kFaint,     // small floats, beside which an epsilon counts
  kPositive,  // floats in (0, 1), and integers 0 and 1 unless they are indices
  kOnes,      // as above, but those integers are 1
};

inline bool is_tame(Flavour flavour) { return flavour == Flavour::kPositive || flavour == Flavour::kOnes; }

// Makes up seeded inputs that fit a model. An input with a default keeps it.
class Sampler {
 public:
  // Fails on an input whose type is not declared. The constants of `other`, which is to be compared with
  // `model`, count too. Its inputs pair by name, and the rest in order.
  explicit Sampler(const Model& model, const Model* other = nullptr);

  std::vector<FreeSizes> candidates(const SizeWish& wish) const;
  // Adopts the sizes for what follows. Returns why inference rules them out, or nothing.
  std::string use_sizes(const FreeSizes& sizes);

  Feeds draw(Flavour flavour, uint32_t seed) const;
  // A float tensor in place of a value that cannot be computed. Omitted where the shape is not known.
  Datum stand_in(const Value& value) const;

 private:
  Model model_;              // with the current sizes
  std::vector<Type> types_;  // of its inputs, with named free dimensions
  FreeSizes sizes_;
};

// For runs that the user gave no inputs for. A free batch gets `batch` items, and other free sizes a small
// size that the model accepts.
Feeds generate_inputs(const Model& model, int64_t batch = 1);

// "'data' float[1,3,224,224]"
std::string describe(const Feeds& feeds);

}  // namespace nnferry
