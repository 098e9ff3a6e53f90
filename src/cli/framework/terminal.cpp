#include "cli/framework/terminal.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::cli {
namespace {

bool is_terminal(int fd) { return ::isatty(fd) == 1 && os::environment("TERM") != "dumb"; }

std::optional<std::size_t> terminal_width(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) < 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

std::string cut_to(std::string_view text, std::size_t width) {
  std::string cut(text);
  for (std::size_t bytes = std::min(text.size(), 4 * width); bytes > 0 && display_width(cut) > width; --bytes)
    cut = storable(text, bytes);
  return cut;
}

}  // namespace

Tone tone_of(std::string_view word) {
  const auto is_among = [&](const auto& words) { return std::ranges::find(words, word) != words.end(); };
  if (is_among(names("success", "ok", "resolved"))) return Tone::Good;
  if (is_among(names("failed", "failing", "broken", "problem", "stale", "frozen", "flapping", "critical")))
    return Tone::Bad;
  if (is_among(names("upstream_failed", "cancelled", "waiting", "suspect", "warning"))) return Tone::Notable;
  if (word == "skipped") return Tone::Skipped;
  return word == "running" ? Tone::Active : Tone::Faint;
}

std::string styled(std::string_view text, Tone tone) {
  static const bool has_colour = is_terminal(STDOUT_FILENO) && os::environment("NO_COLOR").value_or("").empty();
  constexpr auto kCodes = names("", "32", "31", "33", "36", "35", "2", "1");
  if (!has_colour || tone == Tone::Plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(std::to_underlying(tone)), text);
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void print_error(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void report_failure(std::string_view message, bool as_json_too) {
  if (as_json_too) print_line(json_text({{"error", message}}));
  print_error("dagward: " + indented(message, ""));
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) os::throw_errno("cannot write the output");
}

std::string indented(std::string_view text, std::string_view indent) {
  std::string lines;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t blanks = std::min(line.find_first_not_of(' '), line.size());
    lines += fmt::format("{}{}{}\n", indent, line.substr(0, blanks), one_line(line.substr(blanks), 8 * kKiB));
  }
  return lines;
}

std::string relative(Time time) {
  const Duration ahead = time - os::now().wall;
  const Duration span = std::chrono::abs(ahead);
  if (span < 1s) return ahead > 0s ? "in 1s" : "just now";
  const std::string amount = span < 1min  ? fmt::format("{}s", span / 1s)
                             : span < 2h  ? fmt::format("{}m", span / 1min)
                             : span < 48h ? fmt::format("{}h", span / 1h)
                                          : fmt::format("{}d", span / 24h);
  return ahead > 0s ? "in " + amount : amount + " ago";
}

std::string local_time(Time time) { return cctz::format("%Y-%m-%d %H:%M:%S %Z", time, cctz::local_time_zone()); }

std::string progress_bar(std::int64_t done, std::int64_t all) {
  constexpr std::int64_t kWidth = 20;
  const auto filled = static_cast<std::size_t>(kWidth * done / std::max<std::int64_t>(all, 1));
  return fmt::format("[{:.<{}}] {}/{}", std::string(filled, '#'), kWidth, done, all);
}

std::string stopwatch(Duration span) { return format_duration(std::chrono::floor<std::chrono::seconds>(span)); }

Table::Cell::Cell(std::string_view words, Tone shade) : text(one_line(words, 600)), tone(shade) {}

Table::Table(const std::vector<std::string_view>& headings) : rows_(1) {
  for (const std::string_view heading : headings) rows_.front().emplace_back(heading, Tone::Strong);
}

void Table::print() const {
  std::vector<std::size_t> widths(rows_.front().size());
  for (const auto& row : std::span(rows_).subspan(1)) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], display_width(row[column].text));
  }
  for (std::size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] > 0) widths[column] = std::max(widths[column], display_width(rows_.front()[column].text));
  }
  const auto screen = terminal_width(STDOUT_FILENO);
  const bool has_headings = std::ranges::any_of(rows_.front(), [](const Cell& cell) { return !cell.text.empty(); });
  for (const auto& row : std::span(rows_).subspan(has_headings ? 0 : 1)) {
    std::string line;
    std::size_t used = 0;
    std::size_t start = 0;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      // The last column holds free text, which is cut short rather than wrapped.
      const bool gives_way = screen && column + 1 == widths.size();
      const std::string text = !gives_way             ? row[column].text
                               : *screen >= start + 8 ? cut_to(row[column].text, *screen - start)
                                                      : "";
      if (!text.empty()) {
        line += std::string(start - used, ' ') + styled(text, row[column].tone);
        used = start + display_width(text);
      }
      start += widths[column] + 2;
    }
    print_line(line);
  }
}

ProgressLine::ProgressLine() : shown_(is_terminal(STDERR_FILENO)) {}

void ProgressLine::show(std::string_view text) const {
  if (shown_)
    print_error(fmt::format("\r{}\x1b[K", cut_to(one_line(text), terminal_width(STDERR_FILENO).value_or(80) - 1)));
}

void say_on_interrupt(const std::string& line) {
  static std::string last_log_error;
  // A shell starts its background jobs with SIGINT ignored, and that must stay so.
  if (std::signal(SIGINT, SIG_IGN) == SIG_IGN) return;
  last_log_error = "\n" + line + "\n";
  std::signal(SIGINT, [](int signal) {
    [[maybe_unused]] const ssize_t best_effort = ::write(STDERR_FILENO, last_log_error.data(), last_log_error.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
}

}  // namespace dagward::cli
