#include "logscan/lines.hpp"

#include <re2/re2.h>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward::logscan {
namespace {

constexpr std::size_t kMostLines = 3000;
constexpr std::size_t kLongestLine = 2000;

Level level_named(const std::string& word) {
  const std::string name = lower_ascii(word);
  const auto starts_with_any = [&](const auto& starts) {
    return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
  };
  if (starts_with_any(names("err", "fatal", "crit", "severe", "panic", "emerg", "alert"))) return Level::Error;
  if (name.starts_with("warn")) return Level::Warning;
  // pino and bunyan number their levels.
  if (const auto number = parse_integer(name))
    return *number >= 50 ? Level::Error : *number >= 40 ? Level::Warning : Level::Info;
  return name.empty() ? Level::None : Level::Info;
}

Line read_plain(std::string_view printed) {
  static const RE2 time_in_front(
      R"(^(?:\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?:?|time="[^"]*") (?:- |\| )?)");
  // Up to three fields, such as a thread and a logger, may stand before the level.
  static const RE2 level_in_front(
      R"(^\s?(?:(?:\[[^\]]*\]|\{[^}]*\}|[\w.$/-]*[.\d][\w.$/:-]*|[\w.]+ [-|]) ){0,3})"
      R"((?:\[?(TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL|SEVERE|PANIC)\b *\]?|\[(?i:(debug|info|warn(?:ing)?|error|fatal)) *\]|level=(\w+)))"
      R"((?::[\w.]+:|:| - |\| | )?)");
  Line line{.shown = storable(printed, kLongestLine)};
  line.text = line.shown;
  RE2::Replace(&line.text, time_in_front, "");
  re2::StringPiece rest(line.text);
  std::array<std::string, 3> level;
  const bool has_level = RE2::Consume(&rest, level_in_front, level.data(), &level[1], &level[2]);
  line.level = has_level ? level_named(level[0] + level[1] + level[2]) : Level::None;
  line.message = std::string(rest);
  if (has_level && line.message.starts_with("- ")) line.message.erase(0, 2);
  return line;
}

/// The first of these fields that is there, as text. An error object gives its `stack` or `message`.
std::string first_field(const Json& record, const auto& fields, const char* inner = "message") {
  for (const std::string_view field : fields) {
    auto found = record.find(field);
    if (found != record.end() && found->is_object() && found->contains(inner))
      return found->at(inner).is_string() ? found->at(inner).template get<std::string>() : "";
    if (found != record.end() && found->is_string()) return *found;
    if (found != record.end() && found->is_number()) return found->dump();
  }
  return "";
}

bool read_json(std::string_view printed, std::vector<Line>& lines) {
  if (!printed.starts_with('{')) return false;
  const Json record =
      Json::parse(printed, [](int depth, Json::parse_event_t, const Json&) { return depth < 8; }, false);
  if (!record.is_object()) return false;
  const std::string level = first_field(record, names("level", "severity", "levelname", "log.level", "lvl"));
  const std::string error = first_field(record, names("error", "err"));
  std::string message = first_field(record, names("msg", "message", "event"));
  if (message.empty() && error.empty()) return false;
  if (!message.contains(error)) message += (message.empty() ? "" : ": ") + error;

  const std::string trace =
      first_field(record, names("exc_info", "exception", "stack_trace", "stacktrace", "stack", "traceback")) + "\n" +
      (record.contains("err") && record["err"].is_object() ? first_field(record, names("err"), "stack") : "");
  const auto parts = split(message, '\n');
  const std::string first = storable(without_colour(std::string(parts.front())), kLongestLine);
  lines.push_back({level.empty() ? first : level + ": " + first, first, first,
                   level.empty() && !error.empty() ? Level::Error : level_named(level)});
  for (const std::string_view part : std::span(parts).subspan(1)) lines.push_back(read_plain(storable(part)));
  for (const std::string_view part : split(trim(trace), '\n')) {
    if (!trim(trace).empty()) lines.push_back(read_plain(storable(part)));
  }
  return true;
}

}  // namespace

std::string without_colour(std::string text) {
  static const RE2 escape(R"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][A-Z0-9]))");
  if (text.contains('\x1b')) RE2::GlobalReplace(&text, escape, "");
  return text;
}

std::vector<Line> read_lines(std::string_view log) {
  const auto printed = split(log, '\n');
  std::vector<Line> lines;
  for (std::string_view each : std::span(printed).last(std::min(printed.size(), kMostLines))) {
    // A terminal would show only what follows the last carriage return.
    while (each.ends_with('\r')) each.remove_suffix(1);
    const std::string text = without_colour(storable(each.substr(each.rfind('\r') + 1)));
    if (!read_json(text, lines)) lines.push_back(read_plain(text));
  }
  return lines;
}

}  // namespace dagward::logscan
