#pragma once

// The daemon's own log, on standard error. It hides spdlog, which is slow to compile. Any thread may write.

#include <string_view>

#include "dagward/engine/engine.hpp"

namespace dagward::daemon::log {

void write(engine::Notice::Level level, std::string_view text);

inline void info(std::string_view text) { write(engine::Notice::Level::Info, text); }
inline void warning(std::string_view text) { write(engine::Notice::Level::Warning, text); }
inline void error(std::string_view text) { write(engine::Notice::Level::Error, text); }

/// While an object of this class exists, a separate thread writes the lines, so that a blocked terminal or pipe does
/// not stop scheduling. If the output stays blocked, the oldest lines are dropped, and a later line says so.
class BackgroundWriter {
 public:
  BackgroundWriter();
  ~BackgroundWriter();
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
};

}  // namespace dagward::daemon::log
