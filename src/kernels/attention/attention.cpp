#include "kernels/attention/attention.h"

#include <algorithm>

#include "kernels/gemm/strided_product.h"
#include "kernels/simd/float_buffer.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/attention/scores-inl.h"
#include "kernels/attention/streaming-inl.h"
#include "kernels/gemm/bfloat16-inl.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// Where a head's rows of queries and of scores, and its packed keys and values, lie in the scratch memory.
struct HeadScratch {
  int64_t query_stride;
  int64_t score_stride;
  int64_t scores;
  int64_t keys;
  int64_t values;
  int64_t end;

  explicit HeadScratch(const Attention& attention)
      : query_stride(round_up(attention.key_size, kFloatsPerCacheLine)),
        // An odd number of cache lines, so that the rows of a column do not compete for the same cache sets.
        score_stride((divide_up(attention.keys, kFloatsPerCacheLine) | 1) * kFloatsPerCacheLine),
        scores(scores::kMostRows * query_stride),
        keys(scores + scores::kMostRows * score_stride),
        values(keys + attention.key_size * score_stride),
        end(attention.has_few_queries()
                ? keys
                : values + attention.keys * round_up(attention.value_size, kFloatsPerCacheLine)) {}
};

// The keys that any of the queries sees.
Range keys_seen_by(const Attention& attention, const AttentionHead& head, Range queries) {
  // Masks can put every earlier key as low as the later ones, which then count too.
  if (attention.masking.future_is_lowest && (head.mask.data || head.penalties.data))
    return {0, head.valid_keys};
  return {scores::visible_keys(attention, head, queries.begin).begin,
          scores::visible_keys(attention, head, queries.end - 1).end};
}

void clear_outputs(const Attention& attention, const AttentionHead& head, Range queries) {
  for (int64_t query = queries.begin; query < queries.end; ++query)
    std::fill_n(head.output + query * attention.output_stride, attention.value_size, 0.0F);
}

HWY_INLINE void scale_row(const float* from, int64_t size, float factor, float* to) {
  for_each_vector(size, [&](int64_t i, int64_t count) HWY_ATTR {
    store(hn::Mul(load(from + i, count), hn::Set(kFloats, factor)), to + i, count);
  });
}

void attend_in_place(const Attention& attention, const AttentionHead& head, Range queries, float* scratch) {
  const HeadScratch layout(attention);
  for (int64_t first = queries.begin; first < queries.end; first += scores::kMostRows) {
    const Range some{first, std::min(first + scores::kMostRows, queries.end)};
    const scores::Rows rows{some, keys_seen_by(attention, head, some), scratch + layout.scores,
                            layout.score_stride};
    if (rows.keys.size() == 0) {
      clear_outputs(attention, head, some);
      continue;
    }
    copy_padded(head.queries.from(first, 0), some.size(), attention.key_size, layout.query_stride, scratch);
    streaming::score(attention, head, {scratch, {layout.query_stride, 1}}, rows);
    float factors[scores::kMostRows];
    scores::weigh(attention, head, rows, factors);
    float* output = head.output + first * attention.output_stride;
    streaming::mix(attention, head, rows, output);
    for (int64_t row = 0; row < some.size(); ++row, output += attention.output_stride)
      scale_row(output, attention.value_size, factors[row], output);
  }
}

// Keys or values, packed in panels of a tile's width.
struct Panels {
  float* data;
  int64_t rows;
  int64_t columns;

  float* at(int64_t column) const { return data + column * rows; }
  int64_t width_at(int64_t column) const {
    return round_up(std::min(kTileColumns, columns - column), kLanes);
  }

  void pack(const MatrixView& matrix) const {
    for (int64_t column = 0; column < columns; column += kTileColumns) {
      copy_padded(matrix.from(0, column), rows, std::min(kTileColumns, columns - column), width_at(column),
                  at(column));
    }
  }

  bool is_finite() const {
    Vector zeros = hn::Zero(kFloats);
    for (int64_t i = 0, size = rows * round_up(columns, kLanes); i < size; i += kLanes)
      zeros = hn::Or(zeros, hn::Sub(hn::Load(kFloats, data + i), hn::Load(kFloats, data + i)));
    return hn::AllTrue(kFloats, hn::Eq(zeros, hn::Zero(kFloats)));
  }
};

// How both products hold their operands. Rows and panels of floats are converted in place.
struct FloatOperands {
  using Format = FloatFormat;
  static constexpr int64_t kPerWord = 1;

  static void convert(const Panels& /*panels*/) {}
  static void convert(float* /*row*/, int64_t /*size*/) {}
};

#if HWY_TARGET == HWY_AVX3
struct Bfloat16Operands {
  using Format = Bfloat16Format;
  static constexpr int64_t kPerWord = 2;

  static void convert(const Panels& panels) {
    for (int64_t column = 0; column < panels.columns; column += kTileColumns) {
      float* panel = panels.at(column);
      pair_rows_in_bfloat16(panel, panels.rows, panels.width_at(column), panel);
    }
  }
  static void convert(float* row, int64_t size) {
    store_as_bfloat16(row, size, reinterpret_cast<uint16_t*>(row));
  }
};
#endif

// A tile's rows of `depth` words, times a panel of `width` columns.
template <class Format, int kVectors = kTileVectors>
HWY_NOINLINE void multiply_by_panel(const float* first_row, int64_t stride, int64_t depth, const float* panel,
                                    int64_t width, float* HWY_RESTRICT result, int64_t result_stride) {
  if constexpr (kVectors > 1) {
    if (width < kVectors * kLanes)
      return multiply_by_panel<Format, kVectors - 1>(first_row, stride, depth, panel, width, result,
                                                     result_stride);
  }
  const float* rows[kTileRows];
  for (int row = 0; row < kTileRows; ++row) rows[row] = first_row + row * stride;
  Sums<kTileRows, kVectors, Format> tile;
  tile.clear();
  for (int64_t k = 0; k < depth; ++k, panel += kVectors * kLanes) {
    Vector columns[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) columns[v] = hn::Load(kFloats, panel + v * kLanes);
    tile.add_word(rows, k, columns);
  }
#pragma GCC unroll 24
  for (int i = 0; i < kTileRows * kVectors; ++i)
    hn::Store(tile.sums[i], kFloats, result + i / kVectors * result_stride + i % kVectors * kLanes);
}

// `queries` has room for the rows in whole tiles.
template <class Operands>
void score_packed(const MatrixView& source, const Panels& keys, float* queries, int64_t stride,
                  const scores::Rows& rows) {
  const int64_t count = rows.queries.size();
  copy_padded(source.from(rows.queries.begin, 0), count, keys.rows, stride, queries);
  for (int64_t row = 0; row < count; ++row) Operands::convert(queries + row * stride, keys.rows);
  std::fill(queries + count * stride, queries + round_up(count, kTileRows) * stride, 0.0F);
  for (int64_t key = rows.keys.begin; key < rows.keys.end; key += kTileColumns) {
    for (int64_t row = 0; row < count; row += kTileRows) {
      multiply_by_panel<typename Operands::Format>(
          queries + row * stride, stride, divide_up(keys.rows, Operands::kPerWord), keys.at(key),
          keys.width_at(key), rows.row(row) + key - rows.keys.begin, rows.stride);
    }
  }
}

template <class Operands>
void mix_packed(const scores::Rows& rows, const float* factors, const Panels& values, float* output,
                int64_t stride) {
  const int64_t count = rows.queries.size();
  for (int64_t row = 0; row < count; ++row) Operands::convert(rows.row(row), rows.keys.size());
  HWY_ALIGN float sums[kTileRows * kTileColumns];
  for (int64_t column = 0; column < values.columns; column += kTileColumns) {
    const int64_t width = values.width_at(column);
    const float* panel = values.at(column) + rows.keys.begin / Operands::kPerWord * width;
    for (int64_t first = 0; first < count; first += kTileRows) {
      multiply_by_panel<typename Operands::Format>(rows.row(first), rows.stride,
                                                   divide_up(rows.keys.size(), Operands::kPerWord), panel,
                                                   width, sums, kTileColumns);
      for (int64_t row = first; row < std::min(first + kTileRows, count); ++row) {
        scale_row(sums + (row - first) * kTileColumns, std::min(width, values.columns - column), factors[row],
                  output + row * stride + column);
      }
    }
  }
}

template <class Operands>
void attend_packed(const Attention& attention, const AttentionHead& head, Range queries, float* scratch) {
  static_assert(scores::kMostRows % kTileRows == 0 && kTileColumns % Operands::kPerWord == 0);
  const HeadScratch layout(attention);
  const Panels keys{scratch + layout.keys, attention.key_size, head.valid_keys};
  const Panels values{scratch + layout.values, head.valid_keys, attention.value_size};
  keys.pack(head.keys);
  values.pack(head.values);
  // A hidden key has the weight zero, which gives NaN with a value that is not finite.
  const bool skips_hidden =
      std::min(attention.keys_before, attention.keys_after) < Attention::kAllKeys && values.is_finite();
  Operands::convert(keys);
  Operands::convert(values);

  for (int64_t first = queries.begin; first < queries.end; first += scores::kMostRows) {
    const Range some{first, std::min(first + scores::kMostRows, queries.end)};
    const Range seen = skips_hidden ? keys_seen_by(attention, head, some) : Range{0, head.valid_keys};
    if (seen.size() == 0) {
      clear_outputs(attention, head, some);
      continue;
    }
    const scores::Rows rows{some,
                            {seen.begin / kTileColumns * kTileColumns, seen.end},
                            scratch + layout.scores,
                            layout.score_stride};
    // The rows of a head lie far apart, where the processor does not fetch ahead by itself.
    prefetch_rows<kSecondLevel>(head.output + first * attention.output_stride, attention.output_stride,
                                some.size(), attention.value_size);
    if (some.end < queries.end && head.queries.strides.column == 1) {
      prefetch_rows<kSecondLevel>(head.queries.from(some.end, 0).data, head.queries.strides.row,
                                  std::min(scores::kMostRows, queries.end - some.end), attention.key_size);
    }
    score_packed<Operands>(head.queries, keys, scratch, layout.query_stride, rows);
    float factors[scores::kMostRows];
    scores::weigh(attention, head, rows, factors);
    mix_packed<Operands>(rows, factors, values, head.output + first * attention.output_stride,
                         attention.output_stride);
  }
}

}  // namespace

int64_t attention_scratch(const Attention& attention) { return HeadScratch(attention).end; }

void attend_head(const Attention& attention, const AttentionHead& head, Range queries, float* scratch) {
  if (attention.has_few_queries()) return attend_in_place(attention, head, queries, scratch);
#if HWY_TARGET == HWY_AVX3
  if (attention.in_bfloat16)
    return behind_gate<LinkGate::kBfloat16, attend_packed<Bfloat16Operands>>()(attention, head, queries,
                                                                               scratch);
#endif
  attend_packed<FloatOperands>(attention, head, queries, scratch);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

int64_t scratch_floats(const Attention& attention) { return NNFERRY_DISPATCH(attention_scratch)(attention); }

void attend(const Attention& attention, const AttentionHead& head, Range queries, float* scratch) {
  NNFERRY_DISPATCH(attend_head)(attention, head, queries, scratch);
}

}  // namespace nnferry::kernels
#endif
