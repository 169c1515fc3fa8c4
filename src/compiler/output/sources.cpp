#include "compiler/output/sources.h"

#include <zlib.h>

#include <set>

#include "base/files/mapped_file.h"
#include "base/text.h"
#include "compiler/output/bundle.h"
#include "compiler/output/header.h"
#include "compiler/output/trimming.h"
#include "kernels/simd/instruction_set.h"

namespace nnferry::compiler {
namespace {

constexpr const char* kProjectTemplate =
#include "project.cmake.txt.inc"
    ;

std::vector<std::string_view> own_includes(std::string_view source) {
  constexpr std::string_view kInclude = "#include \"";
  std::vector<std::string_view> headers;
  for (const std::string_view line : split(source, '\n')) {
    if (line.starts_with(kInclude)) headers.push_back(split(line, '"')[1]);
  }
  return headers;
}

// A header needs the files that define its functions, which are those that include it first.
std::set<std::string_view> needed_files(const Bundle& bundle, const Image& image) {
  std::multimap<std::string_view, std::string_view> definitions;
  std::vector<std::string_view> pending = {"runtime/standalone/interface.cpp"};
  for (const auto& [path, source] : bundle) {
    if (!path.ends_with(".cpp")) continue;
    for (const std::string_view header : own_includes(source)) {
      definitions.emplace(header, path);
      if (!header.ends_with("-inl.h")) break;
    }
    for (const std::string_view kernel : image.kernels) {
      if (source.find(fmt::format("void {}::run(", kernel)) != std::string_view::npos)
        pending.push_back(path);
    }
  }
  std::set<std::string_view> needed;
  while (!pending.empty()) {
    const std::string_view path = pending.back();
    pending.pop_back();
    if (!needed.insert(path).second) continue;
    std::ranges::copy(own_includes(bundle.at(path)), std::back_inserter(pending));
    for (auto [entry, end] = definitions.equal_range(path); entry != end; ++entry)
      pending.push_back(entry->second);
  }
  return needed;
}

// The portable kernels have one lane or four, depending on the compiler, and the weights are packed for one.
std::string definitions_for(kernels::Processor processor) {
  using enum kernels::VectorSet;
  if (processor.vectors == kNeon) return "NNFERRY_TARGETS=NNFERRY_NEON";
  if (processor.vectors == kSse4) return "NNFERRY_TARGETS=HWY_SSE4";
  if (processor.vectors == kAvx2) return "NNFERRY_TARGETS=HWY_AVX2";
  if (processor.vectors == kAvx512) return "NNFERRY_TARGETS=HWY_AVX3";
  const kernels::PlanningScope planning(processor);
  return kernels::tile_shape().lanes == 1 ? "HWY_COMPILE_ONLY_SCALAR" : "HWY_COMPILE_ONLY_EMU128";
}

constexpr const char* kChecksumFile = "checksum";

// Of the CMake file, and of the names and contents of all sources.
std::string checksum_of_sources(const std::filesystem::path& root, std::string_view name) {
  std::set<std::filesystem::path> files = {root / "CMakeLists.txt"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root / sources_folder_of(name)))
    files.insert(entry);
  uLong sum = 0;
  const auto add = [&](std::string_view bytes) {
    if (!bytes.empty()) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  for (const std::filesystem::path& file : files) {
    if (!std::filesystem::is_regular_file(file) || file.filename() == kChecksumFile) continue;
    add(file.lexically_relative(root).string());
    add(map_file(file).view);
  }
  return fmt::format("{:08x}\n", sum);
}

}  // namespace

std::string sources_folder_of(std::string_view name) { return fmt::format("{}-sources", name); }

void write_sources(const CompiledModel& model, const WorkFolder& folder) {
  const runtime::Executable& executable = model.linked.executable;
  const std::string root = sources_folder_of(model.name);
  const auto inside = [&](std::string_view path) { return fmt::format("{}/{}", root, path); };
  folder.write(inside("plan.S"), model.image.assembly);
  folder.write(inside("weights.S"),
               weights_assembly(model.name, model.linked.weight_bytes, executable.processor));
  folder.write(inside("weights.bin"), model.linked.weights);

  const Bundle bundle = bundled_files();
  const std::set<std::string_view> needed = needed_files(bundle, model.image);
  std::vector<std::string> compiled;
  for (const auto& [path, source] : bundle) {
    if (needed.contains(path) || path.starts_with("hwy/")) folder.write(inside(path), source);
    if (needed.contains(path) && path.ends_with(".cpp")) compiled.emplace_back(path);
  }
  const Trimming trimming = trimming_for(model.image.gates, model.name);
  folder.write("CMakeLists.txt",
               fmt::format(fmt::runtime(kProjectTemplate), fmt::arg("marker", marker_of(model.name)),
                           fmt::arg("name", model.name),
                           fmt::arg("cpu", model.cpu.name + ", with " + model.cpu.instructions()),
                           fmt::arg("folder", root), fmt::arg("sources", join(compiled, "\n  ")),
                           fmt::arg("definitions", definitions_for(executable.processor)),
                           fmt::arg("cut_sections", join(trimming.cut_sections, "\n    ")),
                           fmt::arg("keep_reachable", join(trimming.keep_reachable, "\n    ")),
                           fmt::arg("hide_symbols", join(trimming.hide_symbols, "\n    "))));
  folder.write(inside(kChecksumFile), checksum_of_sources(folder.path("."), model.name));
}

bool are_sources_unchanged(const std::filesystem::path& root, std::string_view name) {
  const std::filesystem::path recorded = root / sources_folder_of(name) / kChecksumFile;
  return std::filesystem::is_regular_file(recorded) &&
         map_file(recorded).view == checksum_of_sources(root, name);
}

}  // namespace nnferry::compiler
