#include "compiler/output/image.h"

#include <fmt/format.h>
#include <bitset>
#include <cstring>
#include <map>
#include <optional>
#include <span>

#include "compiler/output/fields.h"

#define NNFERRY_KERNEL(K)
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL

namespace nnferry::compiler {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr const char* kNoExecutableStack = ".section .note.GNU-stack, \"\", %progbits\n";
// On x86, code reaches only 2 GB of ordinary data.
constexpr int64_t kMostOrdinaryBytes = int64_t{1} << 29;

template <class T>
constexpr bool kIsBitset = false;
template <size_t kBits>
constexpr bool kIsBitset<std::bitset<kBits>> = true;

// Only fields are copied, so padding stays zero and the same plan gives the same bytes.
class ImageWriter {
 public:
  template <class T>
  size_t append(std::span<const T> objects) {
    static_assert(alignof(T) <= kWord);
    const size_t first = bytes_.size();
    bytes_.resize(first + kernels::round_up(objects.size_bytes(), kWord));
    for (size_t index = 0; index < objects.size(); ++index) write(first + index * sizeof(T), objects[index]);
    return first;
  }

  std::string words() const {
    std::string text;
    for (size_t at = 0; at < bytes_.size(); at += kWord) {
      int64_t word = 0;
      std::memcpy(&word, &bytes_[at], kWord);
      const auto address = addresses_.find(at);
      text += at % (8 * kWord) == 0 ? "\n.quad " : ",";
      text += address != addresses_.end() ? address->second : std::to_string(word);
    }
    return text;
  }

  std::set<std::string_view> kernel_names;
  OpenGates gates;

 private:
  void point(size_t at, size_t target) { addresses_[at] = fmt::format("nnferry_executable+{}", target); }

  template <class T>
  void write(size_t at, const T& object) {
    gates.add(object);
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || kIsBitset<T>) {
      std::memcpy(&bytes_[at], &object, sizeof(T));
    } else if constexpr (!std::is_pointer_v<T>) {  // those in a plan are null
      std::apply([&](const auto&... fields) { (write_field(at, object, fields), ...); }, fields_of(object));
    }
  }

  void write_field(size_t at, const auto& object, const auto& field) {
    write(at + (reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&object)), field);
  }

  template <class T, size_t kSize>
  void write(size_t at, const std::array<T, kSize>& objects) {
    for (const T& object : objects) write_field(at, objects, object);
  }

  // libstdc++ and libc++ agree on these two: a value and then a flag; a beginning, an end and a capacity.
  template <class T>
  void write(size_t at, const std::optional<T>& object) {
    static_assert(sizeof object == sizeof(T) + alignof(T));
    if (object) write(at, *object);
    write(at + sizeof(T), object.has_value());
  }

  template <class T>
  void write(size_t at, const std::vector<T>& objects) {
    static_assert(sizeof objects == 3 * kWord);
    if (objects.empty()) return;
    const size_t first = append<T>(objects);
    point(at, first);
    for (const size_t word : {1, 2}) point(at + word * kWord, first + objects.size() * sizeof(T));
  }

  void write(size_t at, const runtime::Kernel& kernel) {
    static_assert(sizeof kernel == 2 * kWord);
#define NNFERRY_KERNEL(K) write_kernel(at, #K, kernel.as<runtime::K>());
#include "runtime/kernels.inc"
#undef NNFERRY_KERNEL
  }

  // A member function takes its object first, so `run` itself can stand in the table of methods.
  template <class K>
  void write_kernel(size_t at, std::string_view name, const K* parameters) {
    if (parameters == nullptr) return;
    kernel_names.insert(name);
    addresses_[at] = fmt::format("methods_of_{}", name);
    point(at + kWord, append<K>({parameters, 1}));
  }

  std::string bytes_;
  std::map<size_t, std::string> addresses_;  // by their positions
};

std::string large_section(std::string_view kind, int64_t bytes, kernels::Processor processor) {
  const bool is_large = bytes > kMostOrdinaryBytes && processor.vectors != kernels::VectorSet::kNeon;
  return fmt::format(".section .{}{}\n.balign {}\n", is_large ? "l" : "", kind, kernels::in_cache_lines(1));
}

}  // namespace

Image image_of(const runtime::Executable& executable, std::string_view name) {
  ImageWriter writer;
  writer.append<runtime::Executable>({&executable, 1});
  std::string text = "/* The plan of the model, as the structs of runtime/standalone/executable.h. */\n";
  text += ".section .data.rel.ro, \"aw\"\n.balign 8\n.globl nnferry_executable, nnferry_constants\n";
  text += fmt::format("nnferry_constants: .quad {}_weights, .Lprepared\n", name);
  for (const std::string_view kernel : writer.kernel_names)
    text += fmt::format("methods_of_{0}: .quad _ZNK7nnferry7runtime{1}{0}3runERKNS0_4CallE\n", kernel,
                        kernel.size());
  text += "nnferry_executable:" + writer.words() + "\n";
  text += large_section("bss", executable.prepared_bytes, executable.processor);
  text += fmt::format(".Lprepared: .zero {}\n", std::max<int64_t>(executable.prepared_bytes, 1));
  return {text + kNoExecutableStack, std::move(writer.kernel_names), writer.gates};
}

std::string weights_assembly(std::string_view name, int64_t bytes, kernels::Processor processor) {
  return fmt::format(
      "{0}.globl {1}_weights\n.hidden {1}_weights\n{1}_weights: .incbin NNFERRY_WEIGHTS\n.byte 0\n{2}",
      large_section("rodata", bytes, processor), name, kNoExecutableStack);
}

}  // namespace nnferry::compiler
