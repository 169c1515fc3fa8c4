#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>

#include "base/files/mapped_file.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "formats/onnx_text/onnx_text.h"
#include "support/errors.h"

namespace nnferry {
namespace {

using namespace std::string_literals;

// A version 1 file. `shape` and `descr` are Python literals.
std::string npy_file(const std::string& descr, const std::string& shape, const std::string& elements,
                     const std::string& fortran_order = "False") {
  const std::string dictionary =
      "{'descr': " + descr + ", 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(dictionary.size()) + '\0' + dictionary + elements;
}

Tensor read_array(const std::string& file) { return read_npy(Bytes::adopt(file)); }

std::string npz_file(const Feeds& arrays) {
  const std::string path = testing::TempDir() + "nnferry_" + std::to_string(getpid()) + ".npz";
  write_npz(path, arrays);
  const Bytes contents = map_file(path);
  std::remove(path.c_str());
  return std::string(contents.view);
}

std::string with_all_replaced(std::string text, const std::string& old_part, const std::string& new_part) {
  for (size_t at = text.find(old_part); at != std::string::npos; at = text.find(old_part, at + 1)) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

TEST(Npy, ReadsEveryLayout) {
  const std::pair<std::string, std::string> cases[] = {
      {npy_file("'<i2'", "(2,)", "\1\0\xff\xff"s), "int16[2] {1, -1}"},
      {npy_file("'>i2'", "(2L,)", "\1\0\0\1"s), "int16[2] {256, 1}"},
      {npy_file("'>c8'", "()", "\x3f\x80\0\0\x40\0\0\0"s), "complex64 {1, 2}"},
      {npy_file("'|u1'", "(2, 3)", "\1\2\3\4\5\6", "True"), "uint8[2,3] {1, 3, 5, 2, 4, 6}"},
      {npy_file("'<f4'", "(0, 3)", "", "True"), "float[0,3] {}"},
      {npy_file("'|S2'", "(2,)", "a\0bc"s), R"(string[2] {"a", "bc"})"},
      {npy_file("'>U2'", "(1,)", "\0\0\0\xe9\0\0\0\0"s), R"(string[1] {"é"})"},
  };
  for (const auto& [file, expected] : cases)
    EXPECT_TRUE(identical(read_array(file), parse_tensor_text(expected))) << expected;
}

TEST(Npy, RefusesBadFiles) {
  const std::pair<std::string, std::string> cases[] = {
      {"<html>", "not an .npy file"},
      {"\x93NUMPY\4\0"s, "version 4 is unknown"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "cut short"},
      {npy_file("'|O'", "(1,)", ""), "pickled"},
      {npy_file("[('a', '<f4')]", "(1,)", ""), "save each field"},
      {npy_file("'<M8[s]'", "(1,)", ""), "'M8[s]' is no ONNX type"},
      {npy_file("'<f4'", "(1000000000000,)", ""), "takes 4000000000000 bytes"},
      {npy_file("'<U0'", "(1000000000000,)", ""), "but 0 are given"},
      {npy_file("'<f4'", "(-1,)", ""), "'-1' for a size"},
      {npy_file("'<f4'", "(4294967296, 4294967296)", ""), "too large"},
      {npy_file("'<U1'", "()", "\0\xd8\0\0"s), "0xd800, which is not a Unicode character"},
  };
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c.second, [&] { read_array(c.first); }));
}

// Reordering Fortran's elements takes time for each axis of each.
TEST(Npy, TheRankIsCheckedBeforeTheElements) {
  std::string sizes;
  for (int axis = 0; axis < kMaxRank; ++axis) sizes += "1,";
  EXPECT_EQ(read_array(npy_file("'|u1'", "(" + sizes + ")", "a", "True")).rank(), kMaxRank);
  EXPECT_TRUE(fails_with("rank 65", [&] { read_array(npy_file("'|u1'", "(" + sizes + "1)", "", "True")); }));
}

TEST(Npy, TypesThatNumpyLacksAreWidened) {
  const std::pair<std::string, std::string> cases[] = {
      {"bfloat16 {16256}", "float {1}"},       {"float8e8m0 {254}", "float {1.7014118e38}"},
      {"float8e5m2 {123}", "float16 {31488}"}, {"int4[2] {241}", "int8[2] {1, -1}"},
      {"uint2[2] {7}", "uint8[2] {3, 1}"},
  };
  for (const auto& [narrow, wide] : cases) {
    EXPECT_TRUE(identical(read_array(to_npy(parse_tensor_text(narrow))), parse_tensor_text(wide))) << narrow;
  }
}

TEST(Npy, StringsKeepTheirBytes) {
  for (const std::string& text : {""s, "名前"s, "a\0b"s, "\xff"s}) {
    const Tensor tensor = Tensor::from_strings({2}, {text, ""});
    EXPECT_TRUE(identical(read_array(to_npy(tensor)), tensor));
  }
  EXPECT_TRUE(fails_with("would drop the zero", [] { to_npy(Tensor::from_strings({}, {"a\0"s})); }));
}

TEST(Npz, KeepsNamesAndOrder) {
  const Feeds arrays = {{"z/../名.npy", Tensor::scalar(1.5)}, {"a/", Tensor::vector<int64_t>({1, 2})}};
  const Feeds read_back = read_npz(Bytes::adopt(npz_file(arrays)));
  ASSERT_EQ(read_back.size(), arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    EXPECT_EQ(read_back[i].name, arrays[i].name);
    EXPECT_TRUE(identical(read_back[i].datum.tensor(), arrays[i].datum.tensor()));
  }
  EXPECT_TRUE(read_npz(Bytes::adopt(npz_file({}))).empty());
}

TEST(Npz, UnpackedSizeIsLimited) {
  const Tensor tensor = Tensor::scalar(1.5);
  const Bytes file = Bytes::adopt(npz_file({{"a", tensor}, {"b", tensor}}));
  const int64_t size = 2 * std::ssize(to_npy(tensor));
  EXPECT_EQ(read_npz(file, size).size(), 2);
  EXPECT_TRUE(fails_with("more than the limit", [&] { read_npz(file, size - 1); }));
}

TEST(Npz, RefusesDamagedArchives) {
  const std::string file = npz_file({{"first", Tensor::scalar(1.5)}, {"other", Tensor::scalar(2.5)}});
  const std::pair<std::string, std::string> cases[] = {
      {"", "not an .npz file"},
      {file.substr(0, file.size() / 2), "damaged or cut short"},
      {with_all_replaced(file, "<f8", "<i8"), "member 'first.npy': it is damaged"},
      {with_all_replaced(file, "other", "first"), "two arrays named 'first'"},
  };
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c.second, [&] { read_npz(Bytes::adopt(c.first)); }));
}

TEST(Npz, RefusesWhatItCannotHold) {
  EXPECT_TRUE(fails_with("only tensors", [] { npz_file({{"a", Datum::empty_optional()}}); }));
  EXPECT_TRUE(fails_with("cannot be named", [] { npz_file({{"a\0b"s, Tensor()}}); }));
  EXPECT_TRUE(fails_with("cannot put 'a'", [] { npz_file({{"a", Tensor()}, {"a", Tensor()}}); }));
}

}  // namespace
}  // namespace nnferry
