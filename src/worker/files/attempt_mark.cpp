#include "worker/files/attempt_mark.hpp"

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

constexpr std::int64_t kLeastMark = std::int64_t{1} << 62;

}  // namespace

std::uint64_t mark_of(const std::string& run_folder, const std::string& scratch) {
  return static_cast<std::uint64_t>(kLeastMark) | (checksum(scratch, checksum(run_folder)) >> 2);
}

std::optional<std::uint64_t> mark_on(pid_t process) {
  constexpr std::string_view kLabel = "Max file locks";
  const std::string limits = os::read_proc_file(process, "limits", 16 * kKiB).value_or("");
  for (const std::string_view line : split(limits, '\n')) {
    if (!line.starts_with(kLabel)) continue;
    const auto value = parse_integer(split_words(line.substr(kLabel.size())).at(0));
    if (value && *value >= kLeastMark) return static_cast<std::uint64_t>(*value);
  }
  return std::nullopt;
}

}  // namespace dagward::worker
