#pragma once

#include <any>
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

// The position of K in kernels.inc. A kernel that is missing there does not link.
template <class K>
int kernel_id();

// Which kernel, and its parameters: a struct of numbers, with `Description describe() const` and
// `void run(const Call&) const`.
class Kernel {
 public:
  Kernel() = default;
  template <class K>
  requires requires(const K& parameters) { parameters.describe(); }
  Kernel(K parameters) : id_(kernel_id<K>()), parameters_(std::move(parameters)) {}

  template <class K>
  bool is() const {
    return id_ == kernel_id<K>();
  }
  // Null if it is another kernel.
  template <class K>
  K* as() {
    return std::any_cast<K>(&parameters_);
  }

  Description describe() const;
  void run(const Call& call) const;

 private:
  int id_ = 0;
  std::any parameters_;
};

}  // namespace nnferry::runtime
