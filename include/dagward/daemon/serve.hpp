#pragma once

#include "dagward/daemon/config.hpp"

namespace dagward::daemon {

struct ServeOptions {
  ConfigFlags config;
  bool adopt = false;
};

/// Runs the daemon until it is stopped. Throws, with the cause and the remedy, if it cannot start.
void serve(const Home& home, const ServeOptions& options);

}  // namespace dagward::daemon
