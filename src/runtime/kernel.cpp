#include "runtime/kernel.h"

#define NNFERRY_KERNEL(K)
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL

namespace nnferry::runtime {
namespace {

enum class Id {
#define NNFERRY_KERNEL(K) K,
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL
};

struct Methods {
  Description (*describe)(const std::any&);
  void (*run)(const std::any&, const Call&);
};

template <class K>
constexpr Methods methods_of() {
  return {[](const std::any& parameters) { return std::any_cast<K>(&parameters)->describe(); },
          [](const std::any& parameters, const Call& call) { std::any_cast<K>(&parameters)->run(call); }};
}

constexpr Methods kMethods[] = {
#define NNFERRY_KERNEL(K) methods_of<K>(),
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL
};

}  // namespace

#define NNFERRY_KERNEL(K)           \
  template <>                       \
  int kernel_id<K>() {              \
    return static_cast<int>(Id::K); \
  }
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL

Description Kernel::describe() const { return kMethods[id_].describe(parameters_); }

void Kernel::run(const Call& call) const { kMethods[id_].run(parameters_, call); }

}  // namespace nnferry::runtime
