#pragma once

// Output for a person. Colour is used only on a terminal, and never carries meaning alone.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dagward/model/time.hpp"

namespace dagward::cli {

enum class Tone : std::uint8_t { Plain, Good, Bad, Notable, Active, Skipped, Faint, Strong };

/// Returns the tone in which to show the name of a state, a health or a level.
Tone tone_of(std::string_view word);

std::string styled(std::string_view text, Tone tone);

/// Prints the bytes as they are.
void print(std::string_view text);
void print_line(std::string_view text = "");
void print_error(std::string_view text);
void report_failure(std::string_view message, bool as_json_too);
/// Throws if the output could not be written.
void flush_output();

/// Indents each line of the text, and makes it safe to print on a terminal.
std::string indented(std::string_view text, std::string_view indent);

/// Formats a time relative to now, as in `3m ago` or `in 2h`.
std::string relative(Time time);
/// Formats a time in this machine's zone.
std::string local_time(Time time);

/// Returns a bar such as `[#####...............] 1/4`.
std::string progress_bar(std::int64_t done, std::int64_t all);
/// Formats an elapsed time in whole seconds.
std::string stopwatch(Duration span);

class Table {
 public:
  struct Cell {
    Cell(std::string_view words = "", Tone shade = Tone::Plain);
    Cell(const std::string& words, Tone shade = Tone::Plain) : Cell(std::string_view(words), shade) {}
    Cell(const char* words, Tone shade = Tone::Plain) : Cell(std::string_view(words), shade) {}

    std::string text;
    Tone tone;
  };

  /// A column that is empty in every row is left out.
  explicit Table(const std::vector<std::string_view>& headings);
  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  void print() const;

 private:
  std::vector<std::vector<Cell>> rows_;
};

/// A line on standard error that is rewritten in place, and shown only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { show(""); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  [[nodiscard]] bool is_shown() const { return shown_; }
  void show(std::string_view text) const;

 private:
  bool shown_;
};

/// From now on, a Ctrl-C prints this line on standard error before it ends the command.
void say_on_interrupt(const std::string& line);

}  // namespace dagward::cli
