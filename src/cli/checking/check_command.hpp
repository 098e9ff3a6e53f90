#pragma once

#include "cli/framework/command.hpp"

namespace dagward::cli {

Command check_command();

/// The zone of a DAG file that names none. An author may not be allowed to read the daemon's configuration, or its
/// secrets, and then gets UTC.
std::string default_timezone(const Arguments& arguments);

}  // namespace dagward::cli
