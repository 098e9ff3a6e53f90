#pragma once

// Which channels have been told of the incidents that are open. It is kept in the home, so that a channel that is added
// or changed is told even if that happens while no daemon runs, or just before one dies.

#include <map>
#include <set>

#include "dagward/alert/channel.hpp"
#include "dagward/daemon/home.hpp"

namespace dagward::daemon {

/// For each channel's name, a number that changes with its settings. It is too short to give a secret away.
using ChannelChecksums = std::map<std::string, std::uint32_t>;

ChannelChecksums checksums_of(const std::vector<alert::Channel>& channels);

/// Returns the names of the PagerDuty channels that had other settings when they were told.
std::set<std::string> pagers_changed_since(const ChannelChecksums& told, const std::vector<alert::Channel>& channels);

/// Empty if the home has no such record, so that every channel is told.
ChannelChecksums read_told_channels(const Home& home);
/// A failure is only logged, since all that it costs is a reminder after the next start.
void write_told_channels(const Home& home, const ChannelChecksums& channels);

}  // namespace dagward::daemon
