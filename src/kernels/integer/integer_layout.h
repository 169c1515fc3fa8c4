#pragma once

#include <cstdint>

#include "kernels/integer/integer_product.h"

// Where the integer kernels keep their weights and their temporary data.
namespace nnferry::kernels {

constexpr int64_t kWordBytes = 4;

// The length of a row with a word for each filter. It is whole cache lines, and a vector may be loaded at any
// filter.
int64_t filter_row(const IntegerFilters& filters);

// Packed weights start with these rows of int32.
enum IntegerHeader { kBiasRow, kCenteredSumRow, kZeroPointRow, kHeaderRows };

// Then comes each group in the order of its PackedLayout, with a byte for each number. Weights with zero
// points end with a filter of ones, which sums the inputs. Depthwise weights are instead whole words, without
// their zero points, as [rows of the window in a word][column of the window][filter_row].
int64_t group_offset(const IntegerFilters& filters, int64_t group);  // in bytes
PackedLayout layout_of_ones(const IntegerFilters& filters);
// Last comes the excess of capped pairs, if there is any. In words.
int64_t excess_offset(const IntegerFilters& filters);

// Scratch memory starts with this many rows for the terms that finish the sums.
constexpr int64_t kTermRows = 10;

// Of a convolution, which runs a band of lines at a time. Offsets are in bytes.
struct DenseScratch {
  explicit DenseScratch(const IntegerProduct& product);

  int64_t lines;        // of the output in a band
  int64_t margin;       // pixels of padding before a line of words
  int64_t line_pixels;  // of such a line
  int64_t padding;      // the words of a pixel outside the image
  int64_t input_sums;   // an int32 for each pixel of the output
  int64_t words;        // the input, unless it is read in place
  int64_t size;
};

// Of a Winograd convolution, which runs a band of tiles at a time.
struct IntegerWinogradScratch {
  static constexpr int kSide = 4;  // of a tile of the output
  static constexpr int kPoints = (kSide + 2) * (kSide + 2);
  static constexpr int64_t kBlockWords = 64;  // their transformed weights stay in the second-level cache

  explicit IntegerWinogradScratch(const IntegerProduct& product);

  int64_t tiles;  // in a band
  int64_t pairs;  // of channels; each is a word
  // These three lead from one point to the next.
  int64_t input_words;   // of a tile
  int64_t weight_words;  // of a block of a panel
  int64_t sum_words;     // of a band and a panel
  int64_t padding;       // the bytes of a pixel outside the image
  int64_t inputs;
  int64_t weights;
  int64_t sums;
  int64_t size;
};

// Of a depthwise convolution, which runs a strip of the image's width at a time.
struct DepthwiseScratch {
  static constexpr int64_t kTilePixels = 7;  // hides the latency of a product, and divides the usual widths

  explicit DepthwiseScratch(const IntegerProduct& product);

  int64_t pixels;       // of the output in a line of the strip; whole tiles
  int64_t span;         // the pixels of the input under them
  int64_t layers;       // words for a column of the window
  int64_t layer_words;  // from one to the next
  int64_t padding;      // a line of bytes outside the image
  int64_t words;
  int64_t size;
};

}  // namespace nnferry::kernels
