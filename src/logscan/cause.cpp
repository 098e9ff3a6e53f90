#include "dagward/logscan/cause.hpp"

#include <ranges>

#include "dagward/model/text.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kTailSize = 128 * 1024UL;

std::string_view last_bytes(std::string_view bytes) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), kTailSize));
}

}  // namespace

void Tail::append(std::string_view bytes) {
  if (bytes_.size() > 2 * kTailSize) bytes_.erase(0, bytes_.size() - kTailSize);
  bytes_.append(last_bytes(bytes));
}

std::string_view Tail::text() const { return last_bytes(bytes_); }

std::string find_cause(std::string_view log) {
  const auto lines = split(log, '\n');
  for (const std::string_view line : std::views::reverse(lines)) {
    if (std::string text = one_line(trim(line)); !trim(text).empty()) return text;
  }
  return "";
}

}  // namespace dagward::logscan
