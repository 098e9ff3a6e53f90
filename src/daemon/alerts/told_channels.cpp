#include "daemon/alerts/told_channels.hpp"

#include <algorithm>
#include <system_error>

#include "daemon/host/log.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

os::Path path_in(const Home& home) { return home.root() / "told_channels"; }

std::uint32_t checksum_of(const alert::Channel& channel) {
  std::uint64_t sum = kEmptyChecksum;
  const auto add = [&](std::string_view setting) { sum = checksum("\n", checksum(setting, sum)); };
  for (const std::string_view setting : {name_of(channel.type), name_of(channel.min_severity)}) add(setting);
  for (const std::string& setting : {channel.url, channel.ca_file, channel.routing_key, channel.from, channel.username,
                                     channel.password, channel.workdir})
    add(setting);
  add(channel.tls ? "tls" : "");
  for (const auto* list : {&channel.headers, &channel.to, &channel.argv}) std::ranges::for_each(*list, add);
  // The other variables come from the daemon's own environment, which may differ from one start to the next.
  for (const auto& [name, value] : channel.env) {
    if (std::ranges::count(channel.secrets, value) > 0) add(value);
  }
  return static_cast<std::uint32_t>(sum >> 32U);
}

}  // namespace

ChannelChecksums checksums_of(const std::vector<alert::Channel>& channels) {
  ChannelChecksums checksums;
  for (const alert::Channel& channel : channels) checksums.emplace(channel.name, checksum_of(channel));
  return checksums;
}

std::set<std::string> pagers_changed_since(const ChannelChecksums& told, const std::vector<alert::Channel>& channels) {
  std::set<std::string> names;
  for (const alert::Channel& channel : channels) {
    const auto earlier = told.find(channel.name);
    if (channel.type == alert::ChannelType::PagerDuty && earlier != told.end() &&
        earlier->second != checksum_of(channel))
      names.insert(channel.name);
  }
  return names;
}

ChannelChecksums read_told_channels(const Home& home) try {
  return Json::parse(os::try_read_file(path_in(home), kMiB).value_or("{}")).get<ChannelChecksums>();
} catch (const Json::exception&) {
  return {};
}

void write_told_channels(const Home& home, const ChannelChecksums& channels) try {
  os::replace_file(path_in(home), json_text(Json(channels)));
} catch (const std::system_error& error) {
  log::warning(error.what());
}

}  // namespace dagward::daemon
