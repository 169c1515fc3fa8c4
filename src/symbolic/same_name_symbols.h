#pragma once

// Distinct symbols that share a name. Exporters reuse a name for unrelated sizes, and runtimes do not check
// that sizes of one name are equal. Such symbols print alike, and `Dim::substitute` replaces them all, but
// they do not compare equal.

#include <cstdint>
#include <functional>
#include <string>

#include "symbolic/dim.h"

namespace nnferry {

// The same name and `instance` give the same symbol. Instance 0 is `Dim::symbol(name)`.
Dim symbol_instance(std::string name, uint32_t instance);
// A symbol of that name that equals only itself.
Dim fresh_symbol_instance(std::string name);

// Replaces each named symbol. Unlike `Dim::substitute`, it tells symbols of one name apart.
Dim replace_symbols(const Dim& dim, const std::function<Dim(const Dim& symbol)>& replacement);

// What `dim` is in a run in which sizes of one name are equal. Placeholder names become unknowns.
Dim assuming_names_equal(const Dim& dim);

// For two sizes known to be equal: whether `size` is a lone symbol that should be replaced by `other`, which
// prints alike. The lower instance is kept, so that merging always goes in one direction.
bool should_merge_into(const Dim& size, const Dim& other);

}  // namespace nnferry
