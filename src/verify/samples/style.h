#pragma once

namespace nnferry {

enum class Distribution {
  kNormal,      // normally distributed floats, and integers over all that their readers allow
  kHalves,      // multiples of a half, which tie exactly
  kLarge,       // large floats, which reach the bounds of clips
  kSmall,       // small floats, beside which an epsilon counts
  kPositive,    // floats in (0, 1), and integers 0 and 1 unless they are indices
  kOnes,        // as above, but those integers are 1
  kPixels,      // whole numbers from 0 to 255
  kPatches,     // regions of different brightness, which averaging does not flatten as it does noise
  kBoundaries,  // on and beside the constants that the input is compared with
  kZeroRows,    // some rows are all zero, or all padding
};

// How the values of a sample are drawn.
struct Style {
  Distribution distribution = Distribution::kNormal;
  double gain = 1;  // a factor for the floats
  // Whether to invert the model's own input scaling, such as a division by 255, so that the values have this
  // distribution after it.
  bool undoes_scaling = false;
  bool is_padded = true;  // whether masks, lengths and special tokens hide anything
  int turn = 0;           // which of the samples of boundaries this is

  bool operator==(const Style&) const = default;
};

inline bool is_mild(Distribution distribution) {
  return distribution == Distribution::kPositive || distribution == Distribution::kOnes;
}

}  // namespace nnferry
