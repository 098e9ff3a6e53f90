#pragma once

#include <optional>
#include <string>

#include "dagward/daemon/home.hpp"

namespace dagward::daemon {

/// What is short on the disks that the home uses, in words; nothing if there is room.
std::optional<std::string> disk_shortage(const Home& home, Bytes min_free);

// The reserve is a few files that hold nothing. On a disk that something has filled to the brim, giving them up lets
// the daemon and the embedded database start, so that they can say so.
void keep_reserve(const Home& home);
void release_reserve_if_full(const Home& home);

}  // namespace dagward::daemon
