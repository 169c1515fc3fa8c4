#include "formats/failed_download.h"

#include <algorithm>
#include <initializer_list>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr size_t kLongestErrorBody = 4096;
constexpr size_t kLongestQuotation = 200;

bool starts_with_any(std::string_view text, Words starts) {
  const std::string start = lowercase(text.substr(0, 32));
  return std::ranges::any_of(starts, [&](std::string_view word) { return start.starts_with(word); });
}

bool has_any(std::string_view text, Words words) {
  const std::string lower = lowercase(text);
  return std::ranges::any_of(words, [&](std::string_view word) { return lower.find(word) != lower.npos; });
}

bool is_lfs_pointer(std::string_view text) {
  return text.starts_with("version https://git-lfs") && text.size() < kLongestErrorBody;
}

// ONNX text begins with '<' too, but with none of these.
bool is_html(std::string_view text) {
  if (starts_with_any(text, {"<?xml"})) return has_any(text.substr(0, kLongestErrorBody), {"<html"});
  return starts_with_any(text, {"<!doctype", "<!--", "<html", "<head", "<body", "<title", "<script", "<meta ",
                                "<h1", "<a href"});
}

bool is_error_body(std::string_view text) {
  if (text.size() > kLongestErrorBody) return false;
  if (starts_with_any(text, {"<?xml", "<error"})) return has_any(text, {"<error"});
  if (text.starts_with('{')) {
    return has_any(text, {"\"error", "\"message\"", "\"detail\""}) && !has_any(text, {"\"nodes\""});
  }
  const bool is_sentence = printable(text) == text && !has_any(text, {"<", "=>"});
  return is_sentence && has_any(text, {"not found", "denied", "forbidden", "unauthorized", "restricted",
                                       "invalid username", "invalid credentials", "too many requests"});
}

}  // namespace

std::string_view significant_text(std::string_view contents) {
  if (contents.starts_with("\xEF\xBB\xBF")) contents.remove_prefix(3);
  return trim(contents);
}

std::optional<std::string> failed_download(std::string_view contents) {
  if (contents.empty()) return "the file is empty; download, copy or save it again";
  const std::string_view text = significant_text(contents);
  if (is_lfs_pointer(text))
    return "it is a Git LFS pointer, not the file itself; fetch the file with `git lfs pull`";
  if (is_html(text)) {
    return "it is an HTML page, not the file itself; download it again from the raw file's address, signed "
           "in if the site asks for that";
  }
  if (is_error_body(text)) {
    return fmt::format(
        "it is a server's error message from a failed download, {}; check the address and your access, and "
        "download it again",
        quote(text.substr(0, kLongestQuotation)));
  }
  return std::nullopt;
}

void reject_failed_download(std::string_view contents) {
  if (const std::optional<std::string> cause = failed_download(contents)) fail("{}", *cause);
}

bool is_download_stub(std::string_view contents) {
  constexpr std::string_view kPageEnd = "</html>";
  const std::string_view text = significant_text(contents);
  return is_lfs_pointer(text) || (is_html(text) && text.size() > kPageEnd.size() &&
                                  lowercase(text.substr(text.size() - kPageEnd.size())) == kPageEnd);
}

}  // namespace nnferry
