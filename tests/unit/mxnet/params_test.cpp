#include "mxnet/files/params.h"

#include <gtest/gtest.h>

#include "support/errors.h"

namespace nnferry::mxnet {
namespace {

template <class T>
std::string raw(std::initializer_list<T> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(T)};
}

std::string shape(std::initializer_list<int64_t> sizes) {
  return raw({static_cast<int32_t>(sizes.size())}) + raw(sizes);
}

const std::string kV1 = raw({0xF993FAC8});
const std::string kV2 = raw({0xF993FAC9});
const std::string kV3 = raw({0xF993FACA});
const std::string kDense = raw({0});
const std::string kFloatOnGpu = raw({2, 1, 0});
const std::string kInt64 = raw({6});

std::string file_of(const std::string& record) {
  return raw<uint64_t>({0x112, 0, 1}) + record + raw<uint64_t>({1, 5}) + "arg:w";
}

std::vector<NamedArray> read(std::string file) { return read_params(Bytes::adopt(std::move(file))); }

std::string row_sparse(std::initializer_list<int64_t> dense_shape, int64_t row) {
  return kV2 + raw({1}) + shape({1, 2}) + shape(dense_shape) + kFloatOnGpu + kInt64 + shape({1}) +
         raw<float>({1, 2}) + raw({row});
}

std::string csr(std::initializer_list<int64_t> row_starts, std::initializer_list<int64_t> columns) {
  return kV2 + raw({2}) + shape({2}) + shape({2, 3}) + kFloatOnGpu + kInt64 + shape({3}) + kInt64 +
         shape({2}) + raw<float>({1, 2}) + raw(row_starts) + raw(columns);
}

TEST(Params, ReadsEveryKindOfRecord) {
  const std::string pair = kFloatOnGpu + raw<float>({1, 2});
  const Tensor row = Tensor::of<float>({1, 2}, {1, 2});
  const std::pair<std::string, Tensor> cases[] = {
      {raw({2, 1, 2}) + pair, row},
      {kV1 + shape({1, 2}) + pair, row},
      {kV2 + kDense + shape({1, 2}) + pair, row},
      {kV3 + kDense + shape({1, 2}) + pair, row},
      {kV3 + kDense + shape({}) + kFloatOnGpu + raw<float>({7}), Tensor::scalar(7.0F)},
      {row_sparse({3, 2}, 1), Tensor::of<float>({3, 2}, {0, 0, 1, 2, 0, 0})},
      {csr({0, 1, 2}, {2, 0}), Tensor::of<float>({2, 3}, {0, 0, 1, 2, 0, 0})},
  };
  for (const auto& [record, expected] : cases) {
    const std::vector<NamedArray> arrays = read(file_of(record));
    ASSERT_EQ(arrays.size(), 1);
    EXPECT_EQ(arrays[0].name, "arg:w");
    EXPECT_TRUE(identical(arrays[0].tensor, expected)) << expected.type_text();
  }
}

TEST(Params, SkipsAbsentArrays) {
  for (const std::string& record :
       {raw({0}), kV1 + shape({}), kV2 + kDense + shape({}), kV3 + kDense + raw({-1})}) {
    EXPECT_TRUE(read(file_of(record)).empty());
  }
}

TEST(Params, LeavesDenseArraysInTheFile) {
  const Bytes file = Bytes::adopt(file_of(raw({1, 1}) + kFloatOnGpu + raw<float>({7})));
  EXPECT_EQ(read_params(file)[0].tensor.raw().data(), file.view.data() + 44);
}

TEST(Params, RefusesEveryTruncation) {
  const std::string whole = file_of(csr({0, 1, 2}, {2, 0}));
  for (size_t size = 8; size < whole.size(); ++size) {
    EXPECT_TRUE(fails_with("cut short", [&] { read(whole.substr(0, size)); })) << size;
  }
}

TEST(Params, RefusesWhatDoesNotFit) {
  const std::pair<std::string, const char*> cases[] = {
      {raw({1000}), "rank 1000"},
      {kV1 + shape({int64_t{1} << 40}) + kFloatOnGpu, "cut short"},
      {kV1 + shape({1}) + raw({1, 0, 99}), "element type 99"},
      {kV2 + raw({3}), "storage type 3"},
      {row_sparse({3, 2}, 3), "row 3 is outside"},
      {row_sparse({3, 5}, 0), "do not fill"},
      {row_sparse({int64_t{1} << 40, 2}, 0), "over 2 GiB"},
      {csr({0, 5, 2}, {2, 0}), "row pointers"},
      {csr({0, 1, 2}, {3, 0}), "column 3 is outside"},
  };
  for (const auto& each : cases) EXPECT_TRUE(fails_with(each.second, [&] { read(file_of(each.first)); }));
}

}  // namespace
}  // namespace nnferry::mxnet
