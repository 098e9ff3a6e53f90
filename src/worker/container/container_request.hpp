#pragma once

// Turns a job into a `create` command that both Docker and Podman understand.

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

struct CreateRequest {
  Arguments arguments;
  std::string input;  ///< The task's variables. They are not arguments, since any account can read those.
  Variables env;      ///< The client's variables, and those of the task that a line of `input` cannot hold.
};

Result<CreateRequest> create_request(const Job& job, const ContainerJob& container);

}  // namespace dagward::worker
