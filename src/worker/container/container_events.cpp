#include "worker/container/container_events.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

/// Docker keeps this many events, and only in memory. So after a restart it has none from before.
constexpr std::size_t kEventsKept = 256;

Result<std::string> ask_for_events(const ContainerCli& client, const std::stop_token& stop) {
  const std::int64_t now = std::chrono::floor<std::chrono::microseconds>(os::now().wall.time_since_epoch()).count();
  return run_container_cli(
      client,
      {"events", "--since=1", fmt::format("--until={}.{:06}000", now / 1'000'000, now % 1'000'000), "--format",
       R"({{.Actor.ID}} {{printf "%.8s" .Action}} {{index .Actor.Attributes "signal"}})"},
      stop);
}

/// SIGHUP, SIGUSR1 and SIGUSR2 ask a program to reload or to report, and not to end.
bool asks_to_end(std::string_view signal) { return signal != "1" && signal != "10" && signal != "12"; }

}  // namespace

Result<EndInEvents> ask_how_it_ended(const ContainerCli& client, const std::string& container_id,
                                     const std::stop_token& stop) {
  auto events = ask_for_events(client, stop);
  if (!events) {
    if (const auto answer = run_container_cli(client, {"ps", "--quiet"}, stop); !answer)
      return std::unexpected(answer.error());
    // An engine that answers other questions, and still not this one, does not show its events.
    events = ask_for_events(client, stop);
    if (!events) return EndInEvents::Forgotten;
  }
  const auto lines = split(*events, '\n');
  for (const std::string_view line : lines) {
    const auto words = split_words(line);
    if (words.size() < 2 || words[0] != container_id) continue;
    if (words[1] == "kill" && asks_to_end(words.back())) return EndInEvents::Stopped;
    if (words[1] == "die") return EndInEvents::EndedByItself;
  }
  if (lines.size() >= kEventsKept) return EndInEvents::Forgotten;
  // Docker's client can also talk to Podman, whose containers need no engine.
  const auto version = run_container_cli(client, {"version", "--format", "{{json .Server}}"}, stop);
  if (!version) return std::unexpected(version.error());
  if (version->contains("Podman")) return EndInEvents::OutlivedEngine;
  const auto keeps_containers = run_container_cli(client, {"info", "--format", "{{.LiveRestoreEnabled}}"}, stop);
  if (!keeps_containers) return std::unexpected(keeps_containers.error());
  return *keeps_containers == "true" ? EndInEvents::OutlivedEngine : EndInEvents::Stopped;
}

}  // namespace dagward::worker
