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
  if (name == "e" || name == "f" || starts_with_any(names("err", "fatal", "crit", "severe", "panic", "emerg", "alert")))
    return Level::Error;
  if (name == "w" || name.starts_with("warn")) return Level::Warning;
  // pino and bunyan number their levels.
  if (const auto number = parse_integer(name))
    return *number >= 50 ? Level::Error : *number >= 40 ? Level::Warning : Level::Info;
  return name.empty() ? Level::None : Level::Info;
}

/// Takes a level off the front of the text, with the fields that stand before it.
Level take_level(re2::StringPiece& text, bool had_time) {
  // Up to three fields, such as a thread and a logger, may stand before the level.
  static const RE2 level_in_front(
      R"(^\s?(?:(?:\[[^\]]*\]|\{[^}]*\}|[\w.$/-]*[.\d][\w.$/:-]*|[\w.]+ [-|]|\w+=\S+) ){0,3})"
      R"((?:\[?(TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL|SEVERE|PANIC)\b *\]?)"
      R"(|\[(?i:(debug|info|warn(?:ing)?|error|fatal)) *\]|level=(\w+))"
      R"(|npm (error|ERR|warn|WARN|notice)!?|([IWEF])\d{4} [\d:.]+ +\d+ \S+\]))"
      R"((?::[\w.]+:|:|-- \w*:| - |\| | )?)");
  std::array<std::string, 5> found;
  const auto take = [&](re2::StringPiece rest) {
    if (!RE2::Consume(&rest, level_in_front, found.data(), &found[1], &found[2], &found[3], &found[4])) return false;
    text = rest;
    return true;
  };
  // Only after a time is a plain word before the level sure to be a logger's name.
  if (!take(text) && !(had_time && take(text.substr(text.find(' ') + 1)))) return Level::None;
  if (text.starts_with("- ")) text.remove_prefix(2);
  return level_named(found[0] + found[1] + found[2] + found[3] + found[4]);
}

Line read_plain(std::string_view printed) {
  // Docker, Compose, git and Terraform put a mark before each line that they pass on.
  static const RE2 relayed(R"(^(?:#\d+ \d+\.\d+ |[\w.-]+[-_]\d+ +\| |remote: |│ ?))");
  static const RE2 time_in_front(
      R"(^(?:(?:[A-Z], )?\[?(?:\d{2,4}[-/.]\w{2,3}[-/.]\d{2,4}[T ]|(?:[A-Z][a-z]{2} ){1,2}[ \d]\d )?\d\d:\d\d:\d\d)"
      R"((?:[.,]\d+)?)"
      R"((?:Z| ?[+-]\d\d:?\d\d| UTC)?(?: 20\d\d| #\d+)?\]?:?|time="[^"]*")(?: |\t|$)(?:- |\| )?)");
  Line line{.shown = storable(printed, kLongestLine)};
  re2::StringPiece rest(line.shown);
  RE2::Consume(&rest, relayed);
  const bool had_time = RE2::Consume(&rest, time_in_front);
  line.text = std::string(rest);
  line.level = take_level(rest, had_time);
  // Some loggers put the time after the level.
  if (line.level != Level::None && !had_time) RE2::Consume(&rest, time_in_front);
  line.message = std::string(rest);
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
  const Json whole = Json::parse(printed, [](int depth, Json::parse_event_t, const Json&) { return depth < 8; }, false);
  if (!whole.is_object()) return false;
  // dbt keeps the level and the message in an object of their own.
  const Json& record = whole.contains("info") && whole["info"].contains("msg") ? whole["info"] : whole;
  const std::string level = first_field(record, names("level", "severity", "levelname", "log.level", "lvl"));
  const std::string error = first_field(record, names("error", "err"));
  std::string message = first_field(record, names("msg", "message", "event"));
  if (message.empty() && error.empty() && !record.contains("msg")) return false;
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

bool has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch({text.data(), text.size()}, pattern); }

std::size_t indentation(std::string_view text) { return std::min(text.find_first_not_of(" \t"), text.size()); }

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
  // A JSON record may have given many lines.
  if (lines.size() > kMostLines) lines.erase(lines.begin(), lines.end() - kMostLines);
  return lines;
}

}  // namespace dagward::logscan
