#pragma once

#include "daemon/config/config_draft.hpp"

namespace dagward::daemon {

void read_channels(const dagfile::Value& map, ConfigDraft& draft);

}  // namespace dagward::daemon
