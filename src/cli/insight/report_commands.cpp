#include "cli/framework/command.hpp"

namespace dagward::cli {

std::vector<Command> report_commands() { return {}; }

}  // namespace dagward::cli
