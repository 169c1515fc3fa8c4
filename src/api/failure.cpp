#include "api/failure.h"

#include <new>
#include <stdexcept>

#include "base/budget.h"

namespace nnferry {

Error current_error() {
  constexpr const char* kOutOfMemory = "the model needs more memory than there is";
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const TooCostly& costly) {
    return {ErrorKind::kUnsupported, std::vector<Problem>{costly.problem()}};
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kUnsupported, kOutOfMemory};
  } catch (const std::length_error&) {
    return {ErrorKind::kUnsupported, kOutOfMemory};
  } catch (const std::exception& error) {
    return {ErrorKind::kBadInput, error.what()};
  }
}

}  // namespace nnferry
