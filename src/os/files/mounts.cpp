#include "dagward/os/mounts.hpp"

#include "dagward/model/text.hpp"

namespace dagward::os {

std::vector<Mount> parse_mounts(std::string_view table) {
  std::vector<Mount> mounts;
  for (const std::string_view line : split(table, '\n')) {
    // The fields are those of proc(5). Their number varies, so the last ones are counted from the end.
    const auto fields = split(line, ' ');
    if (fields.size() >= 10) mounts.push_back({fields[3], fields[4], fields[fields.size() - 3], fields.back()});
  }
  return mounts;
}

}  // namespace dagward::os
