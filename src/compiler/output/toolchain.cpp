#include "compiler/output/toolchain.h"

#include <cstdlib>
#include <system_error>

#include "base/files/mapped_file.h"
#include "base/process/child_process.h"
#include "base/progress.h"
#include "base/text.h"
#include "compiler/output/bundle.h"
#include "compiler/output/elf_section.h"
#include "compiler/output/trimming.h"

namespace nnferry::compiler {
namespace {

using Words = std::vector<std::string>;

struct Tool {
  const char* variable;
  const char* program;
};
constexpr Tool kCompiler = {"CC", "cc"};
constexpr Tool kObjcopy = {"OBJCOPY", "objcopy"};
constexpr Tool kArchiver = {"AR", "ar"};
constexpr const char* kHowToInstall =
    "install a C toolchain with `sudo apt install gcc libc6-dev`, or on Fedora with `sudo dnf install gcc`";

// As in make, the variable may hold options too.
Words command_of(const Tool& tool) {
  const char* chosen = std::getenv(tool.variable);  // NOLINT(concurrency-mt-unsafe)
  Words words;
  for (const std::string_view word : split(chosen != nullptr ? chosen : "", ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words.empty() ? Words{tool.program} : words;
}

void run_tool(const Tool& tool, const Words& arguments, const Words& options = {}) {
  Words words = command_of(tool);
  const std::string program = quote(words.front());
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), arguments.begin(), arguments.end());
  try {
    ChildProcess child(words);
    child.close_input();
    child.read();
    if (const std::optional<std::string> ending = child.wait())
      throw Error(ErrorKind::kUnsupported,
                  fmt::format("{} failed with {}: {}", program, *ending,
                              printable(split(trim(child.messages()), '\n').front())),
                  fmt::format("if a part of it is missing, {}", kHowToInstall));
  } catch (const std::system_error& error) {
    throw Error(ErrorKind::kUnsupported, fmt::format("cannot run {}: {}", program, error.code().message()),
                kHowToInstall);
  }
}

std::string as_assembly_string(std::string_view text) {
  std::string literal = "\"";
  for (const char byte : text) literal += fmt::format("\\{:03o}", static_cast<uint8_t>(byte));
  return literal + "\"";
}

}  // namespace

void require_toolchain() {
  for (const Tool& tool : {kCompiler, kObjcopy, kArchiver}) run_tool(tool, {"--version"});
}

void build_libraries(const CompiledModel& model, const WorkFolder& folder) {
  const Bundle bundle = bundled_files();
  if (!bundle.contains("objects.a"))
    unsupported("this build of nnferry has no objects to link; use a release build");
  const Progress progress("linking", 1);
  const runtime::Executable& executable = model.linked.executable;
  const Trimming trimming = trimming_for(model.image.gates, model.name);
  const std::string objects = folder.path("objects.a");
  const std::string code = folder.path(model.name + "_code.o");
  const std::string weights = folder.path(model.name + "_weights.o");

  folder.write("objects.a", bundle.at("objects.a"));
  folder.write("plan.S", model.image.assembly);
  run_tool(kObjcopy, {objects}, trimming.cut_sections);
  run_tool(kCompiler, {folder.path("plan.S"), objects, "-o", code}, trimming.keep_reachable);
  run_tool(kObjcopy, {code}, trimming.hide_symbols);

  folder.write("weights.bin", model.linked.weights);
  folder.write("weights.S", weights_assembly(model.name, model.linked.weight_bytes, executable.processor));
  run_tool(kCompiler, {"-DNNFERRY_WEIGHTS=" + as_assembly_string(folder.path("weights.bin")), "-c",
                       folder.path("weights.S"), "-o", weights});

  const std::string library = "lib" + model.name;
  run_tool(kArchiver, {"rcsD", folder.path(library + ".a"), code, weights});
  run_tool(kCompiler, {code, weights, "-o", folder.path(library + ".so"), "-lm", "-pthread"},
           {"-shared", "-s", "-Wl,--no-undefined", "-Wl,-Bsymbolic", "-Wl,-soname," + library + ".so"});
}

int64_t code_bytes_of(const std::string& path) {
  return std::ssize(elf_section(map_file(path), ".text").view);
}

}  // namespace nnferry::compiler
