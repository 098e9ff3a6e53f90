#pragma once

// What Docker's events say of how a container has ended. Its exit code does not tell whether it was stopped, and
// neither does anything else in its record.

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

enum class EndInEvents : std::uint8_t {
  EndedByItself,
  Stopped,  ///< Somebody stopped it, or the engine has stopped since the container began, which ends every container.
  OutlivedEngine,  ///< The engine leaves its containers running when it stops, and did not see this one end.
  Forgotten        ///< The engine keeps only its latest events, and none of those is about this container.
};

/// The container must have ended. An error means that the engine is unreachable, so the caller asks again.
Result<EndInEvents> ask_how_it_ended(const ContainerCli& client, const std::string& container_id,
                                     const std::stop_token& stop);

}  // namespace dagward::worker
