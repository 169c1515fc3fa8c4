#pragma once

namespace nnferry {

enum class Flavour {
  kSigned,     // normally distributed floats, and integers over all that their readers allow
  kRound,      // multiples of a half, which tie exactly
  kWide,       // large floats, which reach the bounds of clips
  kFaint,      // small floats, beside which an epsilon counts
  kPositive,   // floats in (0, 1), and integers 0 and 1 unless they are indices
  kOnes,       // as above, but those integers are 1
  kPixels,     // whole numbers from 0 to 255
  kPatches,    // regions of different brightness, which averaging does not flatten as it does noise
  kLandmarks,  // on and beside the constants that the input is compared with
  kZeroRows,   // some rows are all zero, or all padding
};

// How the values of a sample are drawn.
struct Style {
  Flavour flavour = Flavour::kSigned;
  double gain = 1;  // a factor for the floats
  // Whether the values are meant for behind the model's own scaling of an input, such as a division by 255.
  bool undoes_scaling = false;
  bool is_padded = true;  // whether masks, lengths and special tokens hide anything
  int turn = 0;           // among the samples of landmarks

  bool operator==(const Style&) const = default;
};

inline bool is_tame(Flavour flavour) { return flavour == Flavour::kPositive || flavour == Flavour::kOnes; }

}  // namespace nnferry
