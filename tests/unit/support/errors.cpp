#include "support/errors.h"

#include "base/error.h"

namespace nnferry {

testing::AssertionResult fails_with(std::string_view fragment, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(fragment) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "expected '" << fragment << "' in: " << error.what();
  }
  return testing::AssertionFailure() << "no error; expected '" << fragment << "'";
}

}  // namespace nnferry
