// Slack refuses the whole message if it passes any one limit. Lengths are counted in bytes here, which never gives less
// than Slack's count of characters.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "alert/wording.hpp"
#include "dagward/alert/formats.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::alert {
namespace {

constexpr std::size_t kLongestSection = 3000;
constexpr std::size_t kMostInFull = 3;
/// Slack refuses a message from about 11,000 characters in all. This leaves room for a title and a footer.
constexpr std::size_t kLongestText = 8000;

/// Escapes and shortens the text, so that it can neither mention anybody nor end the code span around it.
std::string escaped(std::string_view text, std::size_t limit, bool is_code = false) {
  std::string out;
  for (std::size_t room = limit; true; room = room * 3 / 4) {
    out.clear();
    for (const char byte : storable(text, room)) {
      out += byte == '&'              ? "&amp;"
             : byte == '<'            ? "&lt;"
             : byte == '>'            ? "&gt;"
             : byte == '`' && is_code ? "'"
                                      : std::string(1, byte);
    }
    if (out.size() <= limit) return out;
  }
}

std::string code(std::string_view text, std::size_t limit) { return fmt::format("`{}`", escaped(text, limit, true)); }
std::string code_block(std::string_view text) {
  return fmt::format("```{}```", escaped(text, kLongestSection - 6, true));
}

/// The URL needs no escaping for Slack, since its host is checked and its path is percent-encoded.
std::string link(const std::string& url, std::string_view words) { return fmt::format("<{}|{}>", url, words); }

Json markdown(const std::string& text) { return {{"type", "mrkdwn"}, {"text", text}, {"verbatim", true}}; }

const char* mark_of(const Alert& alert) {
  if (alert.event == AlertEvent::Resolved) return "✅";
  if (alert.kind == IncidentKind::Report) return "📋";
  return severity_of(alert.kind, alert.trouble) == Severity::Critical ? "🔴" : "🟡";
}

/// Packs lines into as few sections as hold them.
void add_sections(Json& blocks, const std::vector<std::string>& lines) {
  std::string text;
  const auto flush = [&] {
    if (!text.empty()) blocks.push_back({{"type", "section"}, {"text", markdown(std::exchange(text, {}))}});
  };
  for (const std::string& line : lines) {
    if (text.size() + 1 + line.size() > kLongestSection) flush();
    text.append(text.empty() ? "" : "\n").append(line);
  }
  flush();
}

/// Packs lines into as few code blocks as hold them.
std::vector<std::string> code_blocks(const std::vector<std::string>& lines) {
  std::vector<std::string> texts;
  for (const std::string& line : lines) {
    const std::string text = escaped(line, kLongestSection / 2, true);
    if (texts.empty() || texts.back().size() + text.size() + 7 > kLongestSection) texts.emplace_back();
    texts.back().append(text).push_back('\n');
  }
  for (std::string& text : texts) text = fmt::format("```{}```", text);
  return texts;
}

/// Leaves out each line that `room` is too small for, and takes the others' size from it.
void keep_within(std::vector<std::string>& lines, std::size_t& room) {
  std::vector<std::string> kept;
  for (std::string& line : lines) {
    if (line.size() >= room) continue;
    room -= line.size() + 1;
    kept.push_back(std::move(line));
  }
  lines = std::move(kept);
}

void add_in_full(Json& blocks, const Alert& alert, const Origin& origin) {
  std::size_t room = kLongestText;
  const Wording wording = word(alert, origin);
  std::vector<std::string> lines{fmt::format("{} *{}*", mark_of(alert), escaped(wording.title, 1200))};
  if (!wording.cause.empty()) lines.push_back(code_block(wording.cause));
  if (!wording.url.empty()) lines.push_back(link(wording.url, "Open in Dagward"));
  for (const std::string& note : wording.notes) lines.push_back(escaped(note, 1000));
  for (const Step& step : wording.steps)
    lines.push_back(fmt::format("{}: {}", escaped(step.purpose, 100), code(step.command, 1300)));
  keep_within(lines, room);
  add_sections(blocks, lines);
  lines = code_blocks(wording.listing);
  if (!wording.failures.empty()) lines.push_back(code_block(fmt::to_string(fmt::join(wording.failures, "\n"))));
  if (!wording.log.empty()) lines.push_back(code_block(wording.log));
  if (!wording.commits.empty()) {
    lines.push_back(fmt::format("*{}:*", kCommitsLabel));
    lines.push_back(code_block(fmt::to_string(fmt::join(wording.commits, "\n"))));
  }
  for (const auto& [label, value] : wording.facts) {
    const bool is_link =
        label == "Runbook" && value.starts_with("http") && value.find_first_of(" |<>") == std::string::npos;
    lines.push_back(fmt::format("*{}:* {}", label, is_link ? "<" + escaped(value, 2500) + ">" : escaped(value, 1000)));
  }
  keep_within(lines, room);
  add_sections(blocks, lines);
  blocks.push_back({{"type", "context"}, {"elements", Json::array({markdown(escaped(wording.footer, 1000))})}});
}

std::string digest_line(const Alert& alert, const Origin& origin) {
  Wording wording = word(alert, origin);
  std::string line = fmt::format("{} *{}*", mark_of(alert), escaped(wording.title, 900));
  if (!wording.cause.empty()) line += " " + code(wording.cause, 240);
  if (!alert.owner.empty() && alert.event != AlertEvent::Resolved)
    line += fmt::format(" ({})", escaped(alert.owner, 60));
  wording.steps.resize(std::min(wording.steps.size(), alert.trouble.steps.size()));
  // The last step of a suspect accepts it as normal, which must not pass for the remedy.
  if (alert.kind == IncidentKind::Suspect && !wording.steps.empty()) wording.steps.resize(1);
  if (!wording.steps.empty()) line += " → " + code(wording.steps.back().command, 1300);
  const std::string linked = line + " " + link(wording.url, "Open");
  return wording.url.empty() || linked.size() > kLongestSection ? line : linked;
}

}  // namespace

std::size_t slack_capacity(std::span<const Alert> alerts, const Origin& origin) {
  // A list or a report would be lost in a line of a digest, so it has a message of its own.
  const auto goes_alone = [](const Alert& alert) { return lists_dags(alert) || alert.kind == IncidentKind::Report; };
  if (!alerts.empty() && goes_alone(alerts.front())) return 1;
  std::size_t count = 0;
  for (std::size_t size = 0; count < alerts.size() && !goes_alone(alerts[count]); ++count) {
    size += digest_line(alerts[count], origin).size();
    if (size > kLongestText) break;
  }
  while (count > 1 && count <= kMostInFull && slack_body(alerts.first(count), origin).size() > kLongestText) --count;
  return count;
}

std::string slack_body(std::span<const Alert> alerts, const Origin& origin) {
  Json blocks = Json::array();
  const std::string title = alerts.size() > 1 ? digest_title(alerts) : word(alerts.front(), origin).headline();
  if (alerts.size() <= kMostInFull) {
    for (const Alert& alert : alerts) add_in_full(blocks, alert, origin);
  } else {
    std::vector<std::string> lines{
        fmt::format("*{}*", escaped(fmt::format("{}, from Dagward on {}", title, origin.host), 1000))};
    for (const Alert& alert : alerts) lines.push_back(digest_line(alert, origin));
    lines.push_back("For more on one: " + code("dagward why DAG", 100));
    add_sections(blocks, lines);
  }
  // `text` is what a phone's notification shows.
  return json_text({{"text", escaped(title, 600)}, {"blocks", blocks}, {"unfurl_links", false}});
}

}  // namespace dagward::alert
