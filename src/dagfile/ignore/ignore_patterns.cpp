#include "dagfile/ignore/ignore_patterns.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <ranges>
#include <system_error>

#include "dagward/dagfile/source.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr Bytes kLargestListFile = 256 * kKiB;
constexpr std::string_view kAnyNames = "**";

/// Returns how long the character, escape or `[...]` is with which the pattern starts, or 0 if it never ends.
std::size_t length_of_element(std::string_view pattern) {
  if (pattern.starts_with('\\')) return pattern.size() > 1 ? 2 : 0;
  if (!pattern.starts_with('[')) return 1;
  const std::size_t first = pattern.find_first_of("!^", 1) == 1 ? 2 : 1;
  bool is_in_class = false;
  for (std::size_t at = first; at < pattern.size(); ++at) {
    if (pattern[at] == ']' && at > first && (!std::exchange(is_in_class, false) || pattern[at - 1] != ':'))
      return at + 1;
    is_in_class = is_in_class || pattern.substr(at, 2) == "[:";
    if (pattern[at] == '\\') ++at;
  }
  return 0;
}

std::string_view without_final_spaces(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != ' ') end = (line[at] == '\\' ? ++at : at) + 1;
  }
  return line.substr(0, end);
}

/// Only the latest `**` is ever given more names, so the time is at most the product of the two lengths.
bool matches_path(std::span<const std::string> parts, std::span<const std::string> path) {
  std::optional<std::pair<std::size_t, std::size_t>> retry;
  std::size_t part = 0;
  for (std::size_t name = 0; name < path.size();) {
    if (part < parts.size() && parts[part] == kAnyNames) {
      retry = {++part, name};
    } else if (part < parts.size() && ::fnmatch(parts[part].c_str(), path[name].c_str(), 0) == 0) {
      ++part;
      ++name;
    } else if (retry) {
      part = retry->first;
      name = ++retry->second;
    } else {
      return false;
    }
  }
  return part == parts.size();
}

}  // namespace

Result<std::string> read_list_file(const os::Path& path) {
  const auto refuse = [&](const std::string& cause) {
    return std::unexpected(fmt::format("cannot read {}: {}", one_line(path.native(), 4 * kKiB), cause));
  };
  try {
    const std::string bytes = os::read_file(path, kLargestListFile + 1);
    if (std::ssize(bytes) > kLargestListFile) return refuse("it is over the limit of " + format_size(kLargestListFile));
    std::string text = SourceFile(path, bytes).text();
    if (text.contains('\0')) return refuse("it is not text; save it as UTF-8");
    return text;
  } catch (const std::system_error& error) {
    return refuse(error.code().message());
  }
}

IgnorePatterns::IgnorePatterns(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with('#')) add(without_final_spaces(line));
  }
}

void IgnorePatterns::add(std::string_view line) {
  Pattern pattern{.parts = {""}, .is_negated = line.starts_with('!'), .is_for_folders = line.ends_with('/')};
  if (pattern.is_negated) line.remove_prefix(1);
  if (pattern.is_for_folders) line.remove_suffix(1);
  const bool is_anchored = line.contains('/');
  if (line.starts_with('/')) line.remove_prefix(1);
  if (line.empty()) return;
  while (!line.empty()) {
    const std::string_view element = line.substr(0, length_of_element(line));
    if (element.empty()) return;
    line.remove_prefix(element.size());
    if (element == "/" || element == "\\/") {
      pattern.parts.emplace_back();
    } else if (element != "*" || pattern.parts.back() != kAnyNames) {
      pattern.parts.back() += element;
    }
  }
  // A final `**` stands for what is inside a folder, and not for the folder itself.
  if (pattern.parts.back() == kAnyNames) pattern.parts.emplace_back("*");
  if (!is_anchored) pattern.parts.emplace(pattern.parts.begin(), kAnyNames);
  patterns_.push_back(std::move(pattern));
}

std::optional<bool> IgnorePatterns::ignores(std::span<const std::string> path, bool is_folder) const {
  for (const Pattern& pattern : std::views::reverse(patterns_)) {
    if ((is_folder || !pattern.is_for_folders) && matches_path(pattern.parts, path)) return !pattern.is_negated;
  }
  return std::nullopt;
}

}  // namespace dagward::dagfile
