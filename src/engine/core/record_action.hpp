#pragma once

#include <fmt/core.h>

#include "engine/core/context.hpp"

namespace dagward::engine {

/// Stores who did what, and says so in the daemon's log.
inline void record_action(Context& context, const std::string& actor, std::string verb, const std::string& dag,
                          std::optional<RunId> run = {}, std::string detail = {}) {
  context.batch.log(Notice::Level::Info, fmt::format("{} by {}{}{}{}", verb, actor, dag.empty() ? "" : ": ",
                                                     run ? fmt::format("run {} of ", *run) : "", dag));
  context.batch.add(Action{0, context.now.wall, actor, std::move(verb), dag, run, std::move(detail)});
}

}  // namespace dagward::engine
