#pragma once

#include "dagward/daemon/serve_options.hpp"

namespace dagward::daemon {

/// Runs the daemon until it is stopped. Throws, with the cause and the remedy, if it cannot start.
void serve(const Home& named_home, ServeOptions options);

}  // namespace dagward::daemon
