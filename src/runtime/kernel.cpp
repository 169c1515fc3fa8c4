#include "runtime/kernel.h"

#define NNFERRY_KERNEL(K)
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL

namespace nnferry::runtime {
namespace {

template <class K>
constexpr KernelMethods kMethods = {
    [](const void* parameters, const Call& call) { static_cast<const K*>(parameters)->run(call); },
    [](const void* parameters) { return static_cast<const K*>(parameters)->describe(); },
    [](const void* parameters) -> void* { return new K(*static_cast<const K*>(parameters)); },
    [](void* parameters) { delete static_cast<K*>(parameters); }};

}  // namespace

#define NNFERRY_KERNEL(K)                \
  template <>                            \
  const KernelMethods& methods_of<K>() { \
    return kMethods<K>;                  \
  }
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL

Kernel::Kernel(const Kernel& other)
    : methods_(other.methods_),
      parameters_(other.parameters_ ? methods_->copy(other.parameters_) : nullptr) {}

Kernel& Kernel::operator=(Kernel other) noexcept {
  std::swap(methods_, other.methods_);
  std::swap(parameters_, other.parameters_);
  return *this;
}

Kernel::~Kernel() {
  if (parameters_) methods_->destroy(parameters_);
}

}  // namespace nnferry::runtime
