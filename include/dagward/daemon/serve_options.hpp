#pragma once

#include "dagward/daemon/config.hpp"

namespace dagward::daemon {

struct ServeOptions {
  ConfigFlags config;
  bool adopt = false;
};

}  // namespace dagward::daemon
