#pragma once

// What Docker's events say of how a container has ended. Its exit code does not tell whether it was stopped, and
// neither does anything else in its record.

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

enum class EngineAccount : std::uint8_t {
  EndedByItself,
  Stopped,         ///< Somebody stopped it, or the engine has stopped since it began, which ends every container.
  OutlivedEngine,  ///< The engine leaves its containers running when it stops, and did not see this one end.
  Forgotten        ///< Later events may have pushed this container's out.
};

/// For a container that has ended. An error means that the engine is away, so ask again.
Result<EngineAccount> ask_how_it_ended(const ContainerCli& client, const std::string& container_id,
                                       const std::stop_token& stop);

}  // namespace dagward::worker
