#pragma once

#include "daemon/config/config_draft.hpp"

namespace dagward::daemon {

/// Reads `git`, which is a map, or a URL alone. No mistake quotes the URL, since that may hold a password.
void read_git(const dagfile::Value& value, ConfigDraft& draft);

/// Reports the mistakes that show only in the whole file, before its `${NAME}` are replaced.
void check_git_as_written(dagfile::SourceFile& source, const dagfile::Node& root);

}  // namespace dagward::daemon
