// Expected values are worked from the specification. tests/judged compares with ONNX Runtime.
#include "support/op_case.h"

namespace nnferry {
namespace {

TEST(Strings, JoinSplitNormalizeAndMatch) {
  const OpCase cases[] = {
      {"a scalar suffix",
       20,
       "y = StringConcat(x, x1)",
       {R"(string[2] {"a",""})", R"(string {"!"})"},
       {R"(string[2] {"a!","!"})"}},
      {"short rows are padded",
       20,
       "y, y1 = StringSplit(x)",
       {R"(string[2] {" a  b ","c"})"},
       {R"(string[2,2] {"a","b","c",""})", "int64[2] {2,1}"}},
      {"nothing to split", 20, "y, y1 = StringSplit(x)", {"string[0] {}"}, {"string[0,0] {}", "int64[0] {}"}},
      {"only stop words",
       10,
       R"(y = StringNormalizer<stopwords=["É"]>(x))",
       {R"(string[1,2] {"é","É"})"},
       {R"(string[1,1] {""})"}},
      {"two rows", 10, "y = StringNormalizer(x)", {R"(string[2,1] {"a","b"})"}, {}, "the one row allowed"},
      {"the whole string must match",
       20,
       R"(y = RegexFullMatch<pattern="a+">(x))",
       {R"(string[2] {"aa","ab"})"},
       {"bool[2] {1,0}"}},
      {"a broken pattern",
       20,
       R"(y = RegexFullMatch<pattern="[a">(x))",
       {R"(string {"a"})"},
       {},
       "RE2's syntax"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

TEST(TfIdfVectorizer, CountsTheNgramsOfItsPool) {
  const std::string node = R"(y = TfIdfVectorizer<mode="TF", min_gram_length=2, max_gram_length=2,
      max_skip_count=1, ngram_counts=[0,0], ngram_indexes=[1,0], pool_int64s=)";
  const OpCase cases[] = {
      {"with a skip", 9, node + "[5,6,6,7]>(x)", {"int64[4] {5,6,6,7}"}, {"float[2] {2,2}"}},
      {"no tokens", 9, node + "[5,6,6,7]>(x)", {"int32[1,0] {}"}, {"float[1,2] {0,0}"}},
      {"half a pair", 9, node + "[5,6,6]>(x)", {"int64[1] {5}"}, {}, "do not hold whole 2-grams"},
  };
  for (const OpCase& c : cases) EXPECT_TRUE(holds_everywhere(c)) << c.name;
}

}  // namespace
}  // namespace nnferry
