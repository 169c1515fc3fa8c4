// The reader of target profiles, the way back through their writer, and a model checked against them.

#include <string>

#include "api/commands/inspect.h"
#include "harness.h"
#include "target/catalog.h"
#include "target/profile_file.h"

namespace nnferry::fuzzing {
namespace {

constexpr const char* kModel = R"(<ir_version: 8, opset_import: ["": 17]>
    g (float[n,2,4,4] x, float[2,2,1,1] w) => (float[n,2,4,4] y) { a = Conv(x, w) b = Add(a, x) y = Softmax(b) })";

// Only shipped profiles may be extended, so that no file is read.
target::Profile shipped(const std::string& /*name*/) { return *target::find_profile("tract").profile; }

}  // namespace

void fuzz(const Bytes& input) {
  const std::string text = target::profile_text(target::parse_profile(input.view, shipped));
  std::string again;
  insist(attempt([&] { again = target::profile_text(target::parse_profile(text, shipped)); }),
         "a written profile can be read");
  insist(again == text, "a profile survives");
  check({.contents = Bytes::adopt(std::string(kModel))}, scratch_file("profile.json", text));
}

}  // namespace nnferry::fuzzing
