// Products with compact weights that are decoded to floats.

#include <algorithm>

#include "kernels/compact/compact_matrix.h"
#include "kernels/conv/bfloat16.h"
#include "kernels/conv/convolution.h"

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/compact/compact_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/compact/decoders-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// More rows would leave a decoder no registers.
constexpr int kFewRows = 3;
// So many rows share the work of decoding.
constexpr int64_t kDecodedRows = 64 * kTileRows;

template <class Decoder>
struct DecodingTile {
  const CompactLayout& layout;
  const float* input;
  const uint8_t* packed;
  int64_t panel;

  template <int kRows>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT result) const {
    const float* rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = input + row * layout.channels;
    Sums<kRows, kTileVectors> sums;
    sums.clear();
    Decoder::decode(layout, packed, panel, {0, layout.channels},
                    [&](int64_t channel, const Vector* filters)
                        HWY_ATTR { sums.add_word(rows, channel, filters); });
    sums.store_to(result);
  }
};

template <class Decoder>
void multiply_while_decoding(const CompactLayout& layout, const CompactOperands& operands, Range rows,
                             Range panels) {
  HWY_ALIGN float sums[kFewRows * kTileColumns];
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    for (int64_t first = rows.begin; first < rows.end; first += kFewRows) {
      const Range few{first, std::min(first + kFewRows, rows.end)};
      const DecodingTile<Decoder> tile{layout, operands.input + first * layout.channels, operands.packed,
                                       panel};
      multiply_rows_of<kFewRows>(few.size(), tile, sums);
      finish_panel(layout, operands, sums, few, panel);
    }
  }
}

// Writes the weights as `convolve` reads them, with the epilogue's scale in them.
template <class Decoder>
HWY_NOINLINE void decode_part(const CompactLayout& layout, const CompactOperands& operands, int64_t panel,
                              Range channels) {
  const Range filters = layout.filters_of(panel);
  const int64_t width = round_up(filters.size(), kLanes);
  HWY_ALIGN float factors[kTileColumns];
  std::fill_n(factors, kTileColumns, 1.0F);
  if (operands.epilogue.scale) std::copy_n(operands.epilogue.scale + filters.begin, filters.size(), factors);
  float* HWY_RESTRICT to = operands.scratch;
  // A narrow panel's surplus vectors are overwritten by the next row.
  Decoder::decode(layout, operands.packed, panel, channels, [&](int64_t, const Vector* weights) HWY_ATTR {
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v)
      hn::Store(hn::Mul(weights[v], hn::Load(kFloats, factors + v * kLanes)), kFloats, to + v * kLanes);
    to += width;
  });
}

template <class Decoder>
void multiply_after_decoding(const CompactProduct& product, const CompactOperands& operands, Range rows,
                             Range panels) {
  const CompactLayout& layout = product.layout;
  const PackedLayout whole = PackedLayout::choose(layout.filters, layout.channels, 1);
  Epilogue epilogue = operands.epilogue;
  epilogue.scale = nullptr;
  const int64_t bands = divide_up(rows.size(), kDecodedRows);
  for (int64_t band = 0; band < bands; ++band) {
    for (int64_t block = 0; block < whole.blocks(); ++block) {
      const Range channels = whole.channels_of(block);
      const Epilogue terms = epilogue_of_block(epilogue, block, whole.blocks(), operands.output);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const Range filters = layout.filters_of(panel);
        decode_part<Decoder>(layout, operands, panel, channels);
        Convolution part{Window::over_rows(rows.end),
                         PackedLayout::choose(filters.size(), channels.size(), 1), layout.channels,
                         layout.filters};
        part.in_bfloat16 = product.in_bfloat16;
        if (part.in_bfloat16)
          pack_bfloat16_rows(operands.scratch, channels.size(), part.layout.padded_width(0),
                             operands.scratch);
        convolve(part, operands.input + channels.begin, operands.scratch,
                 terms.from(filters.begin, filters.begin), operands.output + filters.begin,
                 rows.part(band, bands), {0, 1}, operands.scratch + channels.size() * kTileColumns);
      }
    }
  }
}

template <class Decoder>
void multiply_decoded(const CompactProduct& product, const CompactOperands& operands, Range rows,
                      Range panels) {
  if (product.rows <= 2 * kFewRows)
    return multiply_while_decoding<Decoder>(product.layout, operands, rows, panels);
  multiply_after_decoding<Decoder>(product, operands, rows, panels);
}

}  // namespace

void multiply_in_float(const CompactProduct& product, const CompactOperands& operands, Range rows,
                       Range panels) {
  switch (product.layout.format) {
    case WeightFormat::kFloat16:
      return multiply_decoded<Float16Decoder>(product, operands, rows, panels);
    case WeightFormat::kBfloat16:
      return multiply_decoded<Bfloat16Decoder>(product, operands, rows, panels);
    case WeightFormat::kBlocks:
      return multiply_decoded<BlockDecoder<false>>(product, operands, rows, panels);
    case WeightFormat::kCodebookBlocks:
      return multiply_decoded<BlockDecoder<true>>(product, operands, rows, panels);
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

int64_t CompactProduct::scratch_bytes() const {
  if (layout.rounds_input) return integer_blocks_scratch_bytes(*this);
  const PackedLayout whole = PackedLayout::choose(layout.filters, layout.channels, 1);
  int64_t floats = 0;
  // A shorter last block has longer bands of rounded input.
  for (const int64_t block : {int64_t{0}, whole.blocks() - 1}) {
    const int64_t channels = whole.channels_of(block).size();
    const Convolution part{.layout = PackedLayout::choose(layout.panel_width, channels, 1),
                           .in_bfloat16 = in_bfloat16};
    floats = std::max(floats, channels * layout.panel_width + scratch_floats(part));
  }
  return floats * 4;
}

void multiply_compact(const CompactProduct& product, const CompactOperands& operands, Range rows,
                      Range panels) {
  if (product.layout.rounds_input) return multiply_integer_blocks(product.layout, operands, rows, panels);
  NNFERRY_DISPATCH(multiply_in_float)(product, operands, rows, panels);
}

}  // namespace nnferry::kernels
#endif
