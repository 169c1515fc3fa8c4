#pragma once

#include <utility>

namespace nnferry::runtime {

class Call;

// The terms of an epilogue as bits, rising in the order in which kernels apply them.
enum EpilogueTerm : unsigned { kScale = 1, kShift = 2, kAddend = 4, kActivation = 8 };
constexpr unsigned kTermsAfterScale = ~unsigned{kScale};

struct Description {
  const char* name;
  double flops = 0;             // without those of a fused epilogue
  unsigned epilogue_terms = 0;  // those that it can apply to the first slot that it writes
  bool can_overwrite_addend = false;
};

struct KernelMethods {
  void (*run)(const void* parameters, const Call& call);  // a compiled model has only this one
  Description (*describe)(const void* parameters);
  void* (*copy)(const void* parameters);
  void (*destroy)(void* parameters);
};

// A kernel that is missing in kernels.inc does not link.
template <class K>
const KernelMethods& methods_of();

// Which kernel, and its parameters: a struct of numbers, with `Description describe() const` and
// `void run(const Call&) const`.
class Kernel {
 public:
  Kernel() = default;
  template <class K>
  requires requires(const K& parameters) { parameters.describe(); }
  Kernel(K parameters) : methods_(&methods_of<K>()), parameters_(new K(std::move(parameters))) {}
  Kernel(const Kernel& other);
  Kernel(Kernel&& other) noexcept
      : methods_(other.methods_), parameters_(std::exchange(other.parameters_, nullptr)) {}
  Kernel& operator=(Kernel other) noexcept;
  ~Kernel();

  template <class K>
  bool is() const {
    return methods_ == &methods_of<K>();
  }
  // Null if it is another kernel.
  template <class K>
  K* as() {
    return is<K>() ? static_cast<K*>(parameters_) : nullptr;
  }
  template <class K>
  const K* as() const {
    return is<K>() ? static_cast<const K*>(parameters_) : nullptr;
  }

  Description describe() const { return methods_->describe(parameters_); }
  void run(const Call& call) const { methods_->run(parameters_, call); }

 private:
  const KernelMethods* methods_ = nullptr;
  void* parameters_ = nullptr;
};

}  // namespace nnferry::runtime
