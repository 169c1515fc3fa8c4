#pragma once

// Namesakes are sizes that share a name and may still differ. Exporters reuse names, and runtimes do not hold
// a run to them. Namesakes print alike, and `Dim::substitute` replaces them all, but none equals another.

#include <cstdint>
#include <functional>
#include <string>

#include "symbolic/dim.h"

namespace nnferry {

// The same number gives the same size. Number 0 is `Dim::symbol(name)`.
Dim namesake(std::string name, uint32_t number);
// One that equals only itself.
Dim fresh_namesake(std::string name);

// Replaces each named symbol, where namesakes count as different ones.
Dim replace_symbols(const Dim& dim, const std::function<Dim(const Dim& symbol)>& replacement);

// What `dim` is in a run in which sizes of one name are equal. Placeholder names become unknowns.
Dim with_namesakes_equal(const Dim& dim);

// Of two sizes that are equal and print alike: whether `size` is a lone symbol that `other` should replace.
bool gives_way_to(const Dim& size, const Dim& other);

}  // namespace nnferry
