#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nnferry {

// What came in place of a file, and what to do about it: nothing at all, a Git LFS pointer, a web page or a
// server's error. Raw data could look the same, so this explains a failure rather than causes one.
std::optional<std::string> failed_download(std::string_view contents);

// Fails with the above, if there is any.
void reject_failed_download(std::string_view contents);

// Whether all of it is a Git LFS pointer or a web page.
bool is_placeholder(std::string_view contents);

// Without a byte-order mark and blanks.
std::string_view significant_text(std::string_view contents);

}  // namespace nnferry
