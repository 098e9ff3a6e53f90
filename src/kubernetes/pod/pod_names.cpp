#include "kubernetes/pod/pod_names.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::kubernetes {
namespace {

constexpr std::size_t kLongestLabelValue = 63;
constexpr std::string_view kLettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

}  // namespace

std::string pod_name(std::string_view installation, const Launch& launch) {
  const AttemptKey key = launch.key;
  return fmt::format("dagward-{}-{}-{}-{:012x}", key.run, key.task, key.number,
                     checksum(launch.run_folder, checksum(installation)) & 0xffff'ffff'ffff);
}

std::string label_value(std::string_view text) {
  std::string value;
  for (const char each : text) {
    if (kLettersAndDigits.contains(each)) {
      value += each;
    } else if (!value.empty() && kLettersAndDigits.contains(value.back())) {
      value += each == '_' || each == '.' ? each : '-';
    }
  }
  value = value.substr(0, kLongestLabelValue);
  return value.substr(0, value.find_last_of(kLettersAndDigits) + 1);
}

}  // namespace dagward::kubernetes
