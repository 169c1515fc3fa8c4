#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nnferry {

// If the contents look like a failed download (an empty file, a Git LFS pointer, a web page or a server's
// error), returns a message with the remedy. Raw data could look the same, so call it only after reading has
// failed.
std::optional<std::string> failed_download(std::string_view contents);

// Fails with the above, if there is any.
void reject_failed_download(std::string_view contents);

// Whether all of it is a Git LFS pointer or a web page.
bool is_download_stub(std::string_view contents);

// Without a byte-order mark and blanks.
std::string_view significant_text(std::string_view contents);

}  // namespace nnferry
