#include "symbolic/same_name_symbols.h"

#include <gtest/gtest.h>

#include "symbolic/placeholder_names.h"

namespace nnferry {
namespace {

TEST(SameNameSymbols, PrintAlikeAndMayDiffer) {
  const Dim first = Dim::symbol("N");
  const Dim second = symbol_instance("N", 1);
  EXPECT_EQ(equal(first, second), Truth::kMaybe);
  EXPECT_EQ(equal(second, symbol_instance("N", 1)), Truth::kYes);
  EXPECT_EQ(equal(fresh_symbol_instance("N"), fresh_symbol_instance("N")), Truth::kMaybe);
  EXPECT_EQ((first + second).text(), "N+N");
  EXPECT_EQ(assuming_names_equal(first + second), first * 2);
}

TEST(SameNameSymbols, TheirBroadcastPrintsAsOneOfThem) {
  const Dim first = Dim::symbol("N");
  const Dim second = symbol_instance("N", 1);
  EXPECT_EQ(broadcast(first, second).text(), "N");
  EXPECT_EQ((broadcast(first, second) * 2).text(), "N*2");
  EXPECT_EQ(broadcast(broadcast(first, Dim::symbol("M")), second).text(), "broadcast(M,N)");
}

TEST(SameNameSymbols, TheOrderOfBroadcastsDoesNotMatter) {
  const Dim a = symbol_instance("N", 0);
  const Dim b = symbol_instance("N", 1);
  const Dim c = symbol_instance("N", 2);
  EXPECT_EQ(broadcast(broadcast(a, c), b), broadcast(broadcast(b, a), broadcast(c, b)));
}

TEST(PlaceholderNames, AreRecognizedInAnyLetterCase) {
  for (const char* name : {"", "?", "-1", "None", "unk", "UNK", "Dynamic", "dynamic_axis", "<unknown>"})
    EXPECT_TRUE(is_placeholder_name(name)) << name;
  for (const char* name : {"N", "batch", "unk__7", "dynamic_batch"})
    EXPECT_FALSE(is_placeholder_name(name)) << name;
}

}  // namespace
}  // namespace nnferry
