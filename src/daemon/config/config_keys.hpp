#pragma once

#include <span>

#include "daemon/config/config_draft.hpp"

namespace dagward::daemon {

std::span<const dagfile::Key<ConfigDraft>> config_keys();

}  // namespace dagward::daemon
