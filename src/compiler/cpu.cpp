#include "compiler/cpu.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"

namespace nnferry::compiler {
namespace {

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

}  // namespace

std::string Cpu::instructions() const {
  using enum kernels::VectorSet;
  const kernels::VectorSet vectors = processor.vectors;
  const kernels::DotProducts dots = processor.dots;
  if (vectors == kPortable) return "no vector instructions";
  if (vectors == kSse4) return "SSE4";
  if (vectors == kNeon) return dots.bytes ? "NEON with dot products" : "NEON";
  return fmt::format("{}{}{}", vectors == kAvx2 ? "AVX2" : "AVX-512", dots.bytes ? " with VNNI" : "",
                     dots.bfloat16 ? " and BF16" : "");
}

Cpu cpu_named(std::string_view name) {
  using enum kernels::VectorSet;
  const auto cpu = [&](kernels::VectorSet vectors) {
    const bool is_x86 = vectors != kNeon;
    return Cpu{std::string(name), {vectors}, is_x86 == kIsX86 && kernels::is_built_in(vectors)};
  };
  if (name == "native") return {std::string(name), kernels::running_processor()};
  if (name == "x86-64") return cpu(kPortable);
  if (name == "x86-64-v2") return cpu(kSse4);
  if (name == "x86-64-v3") return cpu(kAvx2);
  if (name == "x86-64-v4") return cpu(kAvx512);
  if (name == "aarch64") return cpu(kNeon);
  fail("there is no processor {}; give {} native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64",
       quote(name), Option::kCpu);
}

}  // namespace nnferry::compiler
