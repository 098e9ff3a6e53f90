#include "dagward/logscan/masker.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "dagward/model/text.hpp"

namespace dagward::logscan {
namespace {

// memmem, since `find` crawls through text that is full of the needle's first byte.
std::size_t find_from(std::string_view text, std::string_view needle, std::size_t from) {
  const void* found = ::memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  return found == nullptr ? text.size() : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

bool says_something(std::string_view line) {
  return std::ranges::any_of(line, [](unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; });
}

}  // namespace

Masker::Masker(std::span<const std::string> secrets) {
  for (const std::string& secret : secrets) {
    const auto lines = split(trim(secret), '\n');
    for (const std::string_view line : lines) {
      // The `{` and `}` lines of a JSON key file would mask every brace in the log.
      if (!trim(line).empty() && (lines.size() == 1 || says_something(line))) needles_.emplace_back(trim(line));
    }
  }
}

std::string_view Masker::feed(std::string_view piece) {
  if (needles_.empty()) return piece;
  const std::string joined = held_.empty() ? "" : held_ + std::string(piece);
  const std::string_view text = held_.empty() ? piece : joined;
  const std::size_t end = text.size() - undecided_length(text);
  out_.clear();
  covered_ = append_masked(out_, text, end, covered_);
  held_ = text.substr(end);
  return out_;
}

std::string_view Masker::finish() {
  out_.clear();
  covered_ = append_masked(out_, held_, held_.size(), covered_);
  held_.clear();
  return out_;
}

std::string Masker::masked(std::string_view text) const {
  std::string out;
  append_masked(out, text, text.size(), 0);
  return out;
}

bool Masker::finds_secret_in(std::string_view text) const {
  return std::ranges::any_of(needles_, [&](const std::string& needle) { return text.contains(needle); });
}

std::size_t Masker::undecided_length(std::string_view text) const {
  std::size_t longest = 0;
  for (const std::string& needle : needles_) {
    for (std::size_t length = std::min(needle.size() - 1, text.size()); length > longest; --length) {
      if (needle.starts_with(text.substr(text.size() - length))) longest = length;
    }
  }
  return longest;
}

std::size_t Masker::append_masked(std::string& out, std::string_view text, std::size_t end, std::size_t covered) const {
  std::vector<std::pair<std::size_t, std::size_t>> matches;
  for (const std::string& needle : needles_) {
    for (std::size_t at = 0; at < end && (at = find_from(text, needle, at)) < end; ++at) {
      matches.emplace_back(at, at + needle.size());
    }
  }
  std::ranges::sort(matches);
  // Secrets that overlap share one mask, so that no part of either shows.
  std::size_t done = covered;
  for (const auto& [from, to] : matches) {
    if (from >= done) out.append(text.substr(done, from - done)).append("***");
    done = std::max(done, to);
  }
  if (done < end) out.append(text.substr(done, end - done));
  return done - std::min(done, end);
}

}  // namespace dagward::logscan
