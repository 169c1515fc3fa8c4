#include "compiler/loaded_library.h"

#include <dlfcn.h>

#include "base/codes.h"
#include "base/text.h"

namespace nnferry::compiler {

template <class Function>
Function* LoadedLibrary::function(const std::string& name) const {
  return reinterpret_cast<Function*>(dlsym(library_.get(), (model_.name + "_" + name).c_str()));
}

LoadedLibrary::LoadedLibrary(const std::string& path, const CompiledModel& model, int threads)
    : model_(model) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    unsupported("cannot load the library to verify it: {}",
                printable(dlerror()));  // NOLINT(concurrency-mt-unsafe)
  library_ = {library, dlclose};
  instance_ = {function<void*(int)>("create")(threads), function<void(void*)>("destroy")};
  if (!instance_) unsupported("there is not enough memory to run the library");
}

std::vector<Datum> LoadedLibrary::run(const runtime::Variant& variant, const Feeds& feeds) const {
  std::vector<const void*> inputs;
  for (const NamedPort& input : model_.inputs)
    inputs.push_back(find_named(feeds, input.name)->tensor().bytes().data());
  std::vector<std::shared_ptr<char[]>> buffers;
  std::vector<void*> outputs;
  for (const runtime::PortLayout& output : variant.outputs) {
    buffers.emplace_back(new char[output.bytes]);
    outputs.push_back(buffers.back().get());
  }
  using Run = int(void*, const int64_t*, const void* const*, void* const*);
  if (function<Run>("run")(instance_.get(), variant.sizes.data(), inputs.data(), outputs.data()) !=
      runtime::kDone) {
    const char* message = function<const char*(void*)>("error")(instance_.get());
    throw Error(ErrorKind::kCheckFailed, "the library fails: " + printable(message), {}, Code::kResultFails);
  }
  std::vector<Datum> results;
  for (int index = 0; index < std::ssize(outputs); ++index) {
    Ints shape = variant.outputs[index].shape;
    function<int(void*, int, int64_t*)>("result_shape")(instance_.get(), index, shape.data());
    const DType dtype = model_.outputs[index].dtype;
    const std::string_view bytes(buffers[index].get(), element_count(shape) * byte_width(dtype));
    results.emplace_back(Tensor::from_bytes(dtype, shape, {buffers[index], bytes}));
  }
  return results;
}

}  // namespace nnferry::compiler
