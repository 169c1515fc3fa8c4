#include "base/tensors/tensor.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/tensors/datum.h"
#include "base/tensors/narrow_float.h"
#include "support/errors.h"

namespace nnferry {
namespace {

uint16_t encode_float(DType type, double value, bool saturate) {
  uint16_t bits = 0;
  encode_floats(type, {&value, 1}, saturate, &bits);
  return bits;
}

TEST(Tensor, RawBytesPassThroughAndAreAlignedOnTypedUse) {
  const Bytes file = Bytes::adopt(std::string("x\0\0\x80\x3f\0\0\0\x40", 9) + std::string(32, ' '));
  const std::string_view unaligned = file.view.substr(1, 8);
  const Tensor tensor = Tensor::from_raw(DType::kFloat, {2}, file.sharing(unaligned));
  EXPECT_EQ(tensor.raw().data(), unaligned.data());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.as<float>().data()) % alignof(float), 0);
  EXPECT_EQ(tensor.as<float>().copy(), (std::vector<float>{1, 2}));
}

TEST(Tensor, NarrowTypesArePackedLowBitsFirst) {
  EXPECT_EQ(Tensor::vector<int64_t>({1, -2, 7}).cast(DType::kInt4).raw(), "\xe1\x07");
  EXPECT_EQ(Tensor::from_raw(DType::kInt2, {4}, Bytes::adopt(std::string("\xe4"))).ints(),
            (Ints{0, 1, -2, -1}));
}

TEST(Tensor, SizesAreCheckedBeforeAnythingIsRead) {
  const Bytes four = Bytes::adopt(std::string(4, '\0'));
  EXPECT_TRUE(fails_with("takes 8 bytes, but 4", [&] { Tensor::from_raw(DType::kFloat, {2}, four); }));
  EXPECT_TRUE(fails_with("too large", [&] {
    Tensor::from_raw(DType::kFloat, {1LL << 40, 1LL << 40}, four);
  }));
  EXPECT_TRUE(fails_with("negative", [&] { Tensor::from_raw(DType::kFloat, {-1, -1}, four); }));
}

TEST(Tensor, TheOtherSizesOfAnEmptyOneAreBounded) {
  constexpr int64_t kRoot = 1 << 24;
  EXPECT_EQ(Tensor::zeros(DType::kFloat, {kRoot, 0, kRoot}).size(), 0);
  EXPECT_TRUE(fails_with("at most 2^48", [] { Tensor::zeros(DType::kFloat, {kRoot, 0, kRoot + 1}); }));
  EXPECT_TRUE(fails_with("at most 2^48", [] { Tensor().reshaped({int64_t{1} << 62, 0, int64_t{1} << 62}); }));
}

TEST(Tensor, IntegersWrapAndFloatsTruncate) {
  EXPECT_EQ(Tensor::vector<int64_t>({200, -129}).cast(DType::kInt8).ints(), (Ints{-56, 127}));
  EXPECT_EQ(Tensor::vector<float>({2.9F, -2.9F}).ints(), (Ints{2, -2}));
  EXPECT_EQ(Tensor::vector<float>({0.25F, -0.0F}).cast(DType::kBool).ints(), (Ints{1, 0}));
  EXPECT_EQ(Tensor::scalar<int64_t>(INT64_MAX).cast(DType::kUint64).item<int64_t>(), INT64_MAX);
}

TEST(NarrowFloat, LargestValuesAreThoseOfTheSpecification) {
  const std::pair<DType, double> largest[] = {
      {DType::kFloat16, 65504},        {DType::kFloat8E4M3FN, 448}, {DType::kFloat8E4M3FNUZ, 240},
      {DType::kFloat8E5M2, 57344},     {DType::kFloat6E2M3, 7.5},   {DType::kFloat6E3M2, 28},
      {DType::kFloat8E5M2FNUZ, 57344}, {DType::kFloat4E2M1, 6},     {DType::kFloat8E8M0, 0x1p127}};
  for (const auto& [type, value] : largest)
    EXPECT_EQ(decode_float(type, encode_float(type, 1e300, true)), value);
}

TEST(NarrowFloat, EveryPatternSurvivesDecodingAndEncoding) {
  for (int code = 1; code < kDTypeCount; ++code) {
    const auto type = static_cast<DType>(code);
    if (!is_float(type) || bit_width(type) > 16) continue;
    for (uint32_t bits = 0; bits < 1U << bit_width(type); ++bits) {
      const double value = decode_float(type, bits);
      if (std::isnan(value)) continue;
      ASSERT_EQ(encode_float(type, value, false), bits) << name_of(type);
    }
  }
}

TEST(NarrowFloat, TiesRoundToEven) {
  EXPECT_EQ(encode_float(DType::kFloat16, 2049, false), 0x6800);
  EXPECT_EQ(encode_float(DType::kFloat16, 2051, false), 0x6802);
  EXPECT_EQ(encode_float(DType::kFloat16, 65520, false), 0x7c00);
}

TEST(Datum, AppendingTwiceToOneSequenceKeepsTheResultsApart) {
  const Datum start = Datum::sequence(DType::kInt64, {Tensor::scalar<int64_t>(1)});
  const Datum first = start.appended(Tensor::scalar<int64_t>(2));
  const Datum second = start.appended(Tensor::scalar<int64_t>(3));
  EXPECT_EQ(start.length(), 1);
  EXPECT_EQ(first.item(1).tensor().item<int64_t>(), 2);
  EXPECT_EQ(second.item(1).tensor().item<int64_t>(), 3);
}

}  // namespace
}  // namespace nnferry
