#pragma once

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

/// Runs a container that does nothing, from the first of the images that the engine has, or else from the first of
/// all, which is then pulled. It returns why that failed, or an empty text. It blocks.
std::string try_container(const ContainerCli& client, const std::vector<std::string>& images);

}  // namespace dagward::worker
