#pragma once

#include "dagward/engine/retry_request.hpp"
#include "support/memory_store.hpp"

namespace dagward::test {

/// Reads what the daemon reads beside a run that is retried or marked. The relatives' folders have their files.
inline engine::Relatives relatives_of(const MemoryStore& store, RunId run) {
  return engine::find_relatives(store.run(run), [&](RunId id) {
    return store.runs.contains(id) ? std::optional(engine::Relative{store.run(id)}) : std::nullopt;
  });
}

}  // namespace dagward::test
