#pragma once

#include "config_keys.hpp"

namespace dagward::daemon {

void read_channels(const dagfile::Value& map, ConfigDraft& draft);

}  // namespace dagward::daemon
