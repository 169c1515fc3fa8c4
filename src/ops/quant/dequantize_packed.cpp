// DequantizePacked: GGUF's block formats, each as a formula for element `i` of one block.
#include <bit>
#include <cmath>

#include "base/budget.h"
#include "base/tensors/narrow_float.h"
#include "base/text.h"
#include "ops/core/operator.h"

namespace nnferry {
namespace {

// The fields of one block, by byte offset.
struct Block {
  const uint8_t* bytes;

  float half(int at) const {
    return static_cast<float>(decode_float(DType::kFloat16, bytes[at] | bytes[at + 1] << 8));
  }
  float signed_byte(int at) const { return static_cast<int8_t>(bytes[at]); }

  // Field `i` of a bit-packed array. In each group of `run` bytes, the lowest `bits` bits hold `run`
  // consecutive fields, the next higher bits hold the next `run` fields, and so on.
  int field(int at, int bits, int run, int i) const {
    const int planes = 8 / bits;
    return bytes[at + i / (run * planes) * run + i % run] >> (i / run % planes * bits) & ((1 << bits) - 1);
  }
  int nibble(int at, int i) const { return field(at, 4, 16, i); }
  int five_bits(int at, int i) const { return field(at, 1, 1, i) << 4 | nibble(at + 4, i); }
};

float times_scale(float scale, int quantized) { return scale * static_cast<float>(quantized); }

float q4_0(Block b, int i) { return times_scale(b.half(0), b.nibble(2, i) - 8); }
float q4_1(Block b, int i) { return times_scale(b.half(0), b.nibble(4, i)) + b.half(2); }
float q5_0(Block b, int i) { return times_scale(b.half(0), b.five_bits(2, i) - 16); }
float q5_1(Block b, int i) { return times_scale(b.half(0), b.five_bits(4, i)) + b.half(2); }
float q8_0(Block b, int i) { return b.half(0) * b.signed_byte(2 + i); }
float q8_1(Block b, int i) { return b.half(0) * b.signed_byte(4 + i); }
float q1_0(Block b, int i) { return b.field(2, 1, 1, i) == 1 ? b.half(0) : -b.half(0); }
float q2_0(Block b, int i) { return times_scale(b.half(0), b.field(2, 2, 1, i) - 1); }
float tq2_0(Block b, int i) { return times_scale(b.half(64), b.field(0, 2, 32, i) - 1); }

float q2_k(Block b, int i) {
  const int scales = b.bytes[i / 16];
  return times_scale(times_scale(b.half(80), scales & 15), b.field(16, 2, 32, i)) -
         times_scale(b.half(82), scales >> 4);
}

float q3_k(Block b, int i) {
  const int scale = (b.field(104, 2, 4, i / 16) << 4 | b.field(96, 4, 8, i / 16)) - 32;
  return times_scale(times_scale(b.half(108), scale),
                     (b.field(0, 1, 32, i) << 2 | b.field(32, 2, 32, i)) - 4);
}

// Q4_K and Q5_K give each 32 elements a scale and an offset of six bits.
float with_scale_and_offset(Block b, int i, int quantized) {
  const int group = i / 32;
  const auto six_bits = [&](int which) {
    const int first = b.bytes[4 + 4 * which + group % 4];
    return group < 4 ? first & 63 : first >> 6 << 4 | b.field(12, 4, 4, 4 * which + group % 4);
  };
  return times_scale(times_scale(b.half(0), six_bits(0)), quantized) - times_scale(b.half(2), six_bits(1));
}

float q4_k(Block b, int i) { return with_scale_and_offset(b, i, b.field(16, 4, 32, i)); }
float q5_k(Block b, int i) {
  return with_scale_and_offset(b, i, b.field(16, 1, 32, i) << 4 | b.field(48, 4, 32, i));
}

float q6_k(Block b, int i) {
  return times_scale(b.half(208) * b.signed_byte(192 + i / 16),
                     (b.field(128, 2, 32, i) << 4 | b.field(0, 4, 64, i)) - 32);
}

float q8_k(Block b, int i) {
  uint32_t scale = 0;
  for (int at = 3; at >= 0; --at) scale = scale << 8 | b.bytes[at];
  return std::bit_cast<float>(scale) * b.signed_byte(4 + i);
}

constexpr int kUnevenLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

float iq4_nl(Block b, int i) { return times_scale(b.half(0), kUnevenLevels[b.nibble(2, i)]); }

float iq4_xs(Block b, int i) {
  const int scale = (b.field(2, 2, 1, i / 32) << 4 | b.field(4, 4, 1, i / 32)) - 32;
  return times_scale(times_scale(b.half(0), scale), kUnevenLevels[b.nibble(8, i)]);
}

// Each byte is a fixed-point fraction whose base-3 digits are the quantized values. The bytes come in groups
// of 32, 16 and 4.
float tq1_0(Block b, int i) {
  const int start = i < 160 ? 0 : i < 240 ? 32 : 48;
  const int run = i < 160 ? 32 : i < 240 ? 16 : 4;
  const int within = i - 5 * start;
  int fraction = b.bytes[start + within % run];
  for (int digit = 0; digit < within / run; ++digit) fraction = fraction * 3 % 256;
  return times_scale(b.half(52), fraction * 3 / 256 - 1);
}

// MXFP4 and NVFP4 are decoded as twice the float4 value times half the scale. The doubled value is an
// integer, so there is no negative zero.
int doubled_float4(int bits) { return static_cast<int>(2 * decode_float(DType::kFloat4E2M1, bits)); }

float mxfp4(Block b, int i) {
  return times_scale(std::ldexp(1.0F, b.bytes[0] - 128), doubled_float4(b.nibble(1, i)));
}

float nvfp4(Block b, int i) {
  const int bits = b.bytes[i / 16];
  const int magnitude = bits & 127;
  const double scale = bits == 127        ? 0
                       : magnitude == 127 ? 480
                                          : decode_float(DType::kFloat8E4M3FN, magnitude);
  return times_scale(static_cast<float>(scale / 2), doubled_float4(b.field(4, 4, 8, i)));
}

struct Format {
  std::string_view name;
  int elements;
  int bytes;
  float (*element)(Block, int) = nullptr;  // null for the formats that need a codebook
};

constexpr Format kFormats[] = {
    {"gguf:q4_0", 32, 18, q4_0},     {"gguf:q4_1", 32, 20, q4_1},       {"gguf:q5_0", 32, 22, q5_0},
    {"gguf:q5_1", 32, 24, q5_1},     {"gguf:q8_0", 32, 34, q8_0},       {"gguf:q8_1", 32, 36, q8_1},
    {"gguf:q2_k", 256, 84, q2_k},    {"gguf:q3_k", 256, 110, q3_k},     {"gguf:q4_k", 256, 144, q4_k},
    {"gguf:q5_k", 256, 176, q5_k},   {"gguf:q6_k", 256, 210, q6_k},     {"gguf:q8_k", 256, 292, q8_k},
    {"gguf:iq4_nl", 32, 18, iq4_nl}, {"gguf:iq4_xs", 256, 136, iq4_xs}, {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, tq2_0},  {"gguf:mxfp4", 32, 17, mxfp4},     {"gguf:nvfp4", 64, 36, nvfp4},
    {"gguf:q1_0", 128, 18, q1_0},    {"gguf:q2_0", 64, 18, q2_0},       {"gguf:iq1_s", 256, 50},
    {"gguf:iq1_m", 256, 56},         {"gguf:iq2_xxs", 256, 66},         {"gguf:iq2_xs", 256, 74},
    {"gguf:iq2_s", 256, 82},         {"gguf:iq3_xxs", 256, 98},         {"gguf:iq3_s", 256, 110},
};

const Format& format_named(std::string_view name) {
  std::vector<std::string> known;
  for (const Format& format : kFormats) {
    if (format.name == name) return format;
    known.emplace_back(format.name);
  }
  fail("'format' is {}, which is none of {}", quote(name), join(known));
}

struct DequantizePacked {
  Format format;
  Ints shape;
  DType type;

  static DequantizePacked read(const Operands& op) {
    return {format_named(op.text("format")), op.integers("shape"),
            dtype_from_code(op.integer("output_dtype"))};
  }

  void infer(Infer& c) const {
    require(is_float(type) && bit_width(type) >= 16,
            "'output_dtype' is {}; it must be a float type of at least 16 bits", name_of(type));
    require(!shape.empty() && shape.back() % format.elements == 0,
            "'shape' is {}; it must end in a multiple of {}", to_string(shape), format.elements);
    c.set_dtype(0, type);
    c.set_shape(0, shape_of(shape));
    const int64_t bytes = checked_multiply(element_count(shape) / format.elements, format.bytes);
    unify(c.shape(0, 1)[0], bytes, "the bytes given and those that 'shape' needs");
  }

  void eval(Eval& c) const {
    if (format.element == nullptr) {
      unsupported(
          "nnferry lacks the codebook of '{}'; store these weights in a format other than IQ1, IQ2 and IQ3",
          format.name);
    }
    const Elements<uint8_t> bytes = c.input(0).as<uint8_t>();
    std::vector<float> values;
    values.reserve(affordable<double>(element_count(shape)));
    for (size_t start = 0; start < bytes.size(); start += format.bytes) {
      for (int i = 0; i < format.elements; ++i) values.push_back(format.element({&bytes[start]}, i));
    }
    c.set(0, std::move(values));
  }
};

constexpr Operator kDequantizePackedOperators[] = {define<DequantizePacked::read>("DequantizePacked")};

}  // namespace

Operators dequantize_packed_operators() { return kDequantizePackedOperators; }

}  // namespace nnferry
