#pragma once

#include "cli/framework/command.hpp"

namespace dagward::cli {

Command check_command();

/// Reads a DAG folder as the daemon would, and throws `CommandError` with its files' mistakes if they have any.
Catalog valid_dag_folder(const Arguments& arguments, const std::string& folder, const std::string& timezone);

/// The zone of a DAG file that names none. An author may not be allowed to read the daemon's configuration, or its
/// secrets, and then gets UTC.
std::string default_timezone(const Arguments& arguments);

}  // namespace dagward::cli
