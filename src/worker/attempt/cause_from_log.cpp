#include "worker/attempt/cause_from_log.hpp"

#include <fmt/core.h>

#include <csignal>

#include "dagward/logscan/cause.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/process.hpp"

namespace dagward::worker {
namespace {

/// When a shell's command is killed, the shell exits with this plus the signal's number.
constexpr int kKilledBase = 128;

std::string signal_in_words(int signal) {
  std::string name = os::signal_name(signal);
  switch (signal) {
    case SIGKILL: return name + ", as when the machine runs out of memory";
    case SIGPIPE: return name + ": it wrote to a pipe whose reader had gone, as in '... | head'";
    case SIGSEGV:
    case SIGBUS: return name + ": it crashed on a bad memory access";
    case SIGABRT: return name + ": it aborted";
    case SIGTERM:
    case SIGINT:
    case SIGHUP: return name + ", which Dagward did not send";
    default: return name;
  }
}

/// Explains a signal, or an exit code that shells give a meaning to. The result is empty for any other exit code.
std::string status_in_words(const Outcome& outcome) {
  const int code = outcome.exit_code.value_or(0);
  if (outcome.signal) return "it was killed by " + signal_in_words(*outcome.signal);
  if (code == 126) return "exit 126: a command could not be executed";
  if (code == 127) return "exit 127: a command was not found";
  for (const int signal : {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGPIPE, SIGTERM}) {
    if (code == kKilledBase + signal)
      return fmt::format("exit {}: a command was killed by {}", code, signal_in_words(signal));
  }
  return "";
}

std::string cause_of_exit(const Outcome& outcome, const logscan::Cause& found) {
  const std::string words = status_in_words(outcome);
  if (words.empty())
    return found.line.empty() ? fmt::format("it exited with {} and printed nothing", outcome.exit_code.value_or(0))
                              : found.line;
  // The last thing that a killed task happened to print is not why it died, and nor is an error long before.
  const bool was_killed = outcome.signal || outcome.exit_code > kKilledBase;
  return found.is_error && !(was_killed && found.is_far_from_end) ? fmt::format("{} ({})", found.line, words) : words;
}

}  // namespace

void add_cause_from_log(Outcome& outcome, std::string_view log, const std::optional<logscan::Match>& match) {
  if (match && outcome.reason == Reason::LogMatch) {
    outcome.cause = fmt::format("{} (it matches {})", match->line, in_quotes(match->pattern));
    outcome.excerpt = logscan::excerpt_around(log, match->line);
    return;
  }
  const logscan::Cause found = logscan::find_cause(log);
  outcome.excerpt = found.excerpt;
  if (outcome.reason == Reason::Exit || outcome.reason == Reason::Signal) {
    outcome.cause = cause_of_exit(outcome, found);
    outcome.cause_is_last_line = !found.is_error && outcome.cause == found.line;
  } else if (found.is_error && !found.is_far_from_end &&
             (outcome.reason == Reason::Timeout || outcome.reason == Reason::Stalled ||
              outcome.reason == Reason::Leftover)) {
    outcome.cause += "; it logged: " + found.line;
  } else if (found.is_error && !outcome.reason && !outcome.stopped) {
    outcome.cause = found.line;
  }
}

}  // namespace dagward::worker
