#include "daemon/host/log.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>

namespace dagward::daemon::log {
namespace {

constexpr std::size_t kQueuedLines = 2048;

/// The notice waits for room in the queue, where it would otherwise only push out more lines.
void tell_of_dropped_lines() {
  static std::atomic<std::size_t> told = 0;
  const auto pool = spdlog::thread_pool();
  const std::size_t dropped = pool ? pool->overrun_counter() : 0;
  if (dropped <= told || pool->queue_size() > kQueuedLines / 2) return;
  if (const std::size_t earlier = told.exchange(dropped); earlier < dropped)
    spdlog::warn("{} lines of this log were dropped, since they came faster than they were read", dropped - earlier);
}

}  // namespace

void write(engine::Notice::Level level, std::string_view text) {
  tell_of_dropped_lines();
  constexpr std::array kLevels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  spdlog::default_logger_raw()->log(kLevels.at(std::to_underlying(level)),
                                    spdlog::string_view_t(text.data(), text.size()));
}

BackgroundWriter::BackgroundWriter() {
  spdlog::init_thread_pool(kQueuedLines, 1);
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_color_sink_mt>("dagward"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%-7l%$ %v", spdlog::pattern_time_type::utc);
}

BackgroundWriter::~BackgroundWriter() {
  // The logger goes only after its thread has been joined, which is an order that ThreadSanitizer can see.
  const auto logger = spdlog::default_logger();
  spdlog::shutdown();
}

}  // namespace dagward::daemon::log
