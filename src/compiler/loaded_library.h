#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/tensors/datum.h"
#include "compiler/compiled_model.h"

namespace nnferry::compiler {

// An instance of a compiled model, called through its C interface as a user's program would.
class LoadedLibrary {
 public:
  LoadedLibrary(const std::string& path, const CompiledModel& model, int threads);

  // Fails with the library's own message.
  std::vector<Datum> run(const runtime::Variant& variant, const Feeds& feeds) const;

 private:
  template <class Function>
  Function* function(const std::string& name) const;

  const CompiledModel& model_;
  std::shared_ptr<void> library_;
  std::shared_ptr<void> instance_;
};

}  // namespace nnferry::compiler
