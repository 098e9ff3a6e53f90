#pragma once

// A job, as the command line that Docker and Podman have in common.

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

struct CreateRequest {
  Arguments arguments;
  std::string input;  ///< Most variables. No value is an argument, since any account can read those.
  Variables env;      ///< For the client, with the variables that a line of `input` cannot hold.
};

Result<CreateRequest> create_request(const Job& job, const ContainerJob& container);

/// Shows a path of the machine at `target`. Unlike `--volume`, it never makes a missing one.
std::string mount_option(const std::string& source, const std::string& target);

}  // namespace dagward::worker
