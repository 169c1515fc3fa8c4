#include "ops/core/registry.h"

#include <gtest/gtest.h>

#include "schema/schema.h"

namespace nnferry {
namespace {

TEST(Registry, HasAnOperatorForEverySignature) {
  for (const Schema& schema : all_schemas()) {
    EXPECT_NE(find_operator(&schema), nullptr)
        << "no table defines " << schema.name << " in domain '" << schema.domain
        << "'; check its traits and src/ops/core/families.inc";
  }
}

}  // namespace
}  // namespace nnferry
