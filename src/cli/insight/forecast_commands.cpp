#include "cli/framework/command.hpp"

namespace dagward::cli {

std::vector<Command> forecast_commands() { return {}; }

}  // namespace dagward::cli
