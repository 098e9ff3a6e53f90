#include "dagfile/yaml/syntax_hints.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

struct Hint {
  std::size_t column;
  std::string message;
};

/// The value that follows `key: ` or `- ` on this line, if any.
std::string_view value_on(std::string_view line) {
  std::string_view rest = trim(line);
  if (rest.starts_with('#')) return {};
  const bool item = rest.starts_with("- ");
  if (item) rest = trim(rest.substr(2));
  const std::size_t colon = rest.find(": ");
  if (colon != std::string_view::npos && rest.substr(0, colon).find_first_of("\"'[{") == std::string_view::npos) {
    return trim(rest.substr(colon + 2));
  }
  return item ? rest : std::string_view();
}

std::optional<std::string> value_hint(std::string_view value) {
  const char first = value.front();
  const bool alias = first == '*' && value.size() > 1 && !std::string_view("/ ,").contains(value[1]);
  if (std::string_view("*@`%").contains(first) && !alias) {
    return fmt::format("YAML gives a leading '{}' a meaning of its own; put it in quotes: \"{}\"", first,
                       one_line(trim(value.substr(0, value.find(" #"))), 80));
  }
  if (first == '"' || first == '\'') {
    if (!closes_quote(value)) return "this quote is never closed";
    const std::string_view after = trim(value.substr(value.rfind(first) + 1));
    if (after.empty() || after.starts_with('#')) return std::nullopt;
    return "text follows the closing quote; put the whole value in quotes, or use a '|' block";
  }
  if (first == '[' || first == '{') {
    const std::size_t close = value.rfind(first == '[' ? ']' : '}');
    if (close == std::string_view::npos) return std::nullopt;
    const std::string_view after = trim(value.substr(close + 1));
    if (after.empty() || after.starts_with('#') || after.starts_with(',')) return std::nullopt;
    return fmt::format("YAML reads a leading '{}' as a list or map; put it in quotes, or use a '|' block", first);
  }
  if (const auto plain = trim(value.substr(0, value.find(" #"))); plain.contains(": ") || plain.ends_with(':')) {
    return "YAML reads ': ' inside a value as another key; put it in quotes, or use a '|' block";
  }
  return std::nullopt;
}

/// The place of a `${{` that stands bare in a flow list or map.
std::size_t unquoted_reference(std::string_view value) {
  if (!value.starts_with('[') && !value.starts_with('{')) return std::string_view::npos;
  char quote = 0;
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (quote == 0 && value.substr(at).starts_with("${{")) return at;
    if (value[at] == '"' || value[at] == '\'') quote = quote == 0 ? value[at] : quote == value[at] ? '\0' : quote;
  }
  return std::string_view::npos;
}

std::optional<Hint> line_hint(std::string_view line) {
  const std::size_t indent = line.find_first_not_of(' ');
  if (indent == std::string_view::npos) return std::nullopt;
  if (line[indent] == '\t') return Hint{indent, "YAML does not allow tabs in indentation; use spaces"};
  if (line.starts_with("```")) return Hint{0, "this is a Markdown fence, and no part of the YAML; remove it"};
  if (const std::size_t blank = line.find("\u00A0");
      blank == indent || (blank != std::string_view::npos && line[blank - 1] == ':')) {
    return Hint{blank, "this is a no-break space, as in text copied from a web page; type a plain one"};
  }
  const std::string_view value = value_on(line);
  if (const std::size_t reference = unquoted_reference(value); reference != std::string_view::npos) {
    return Hint{static_cast<std::size_t>(value.data() - line.data()) + reference,
                "inside [ ] or { }, YAML takes these braces for its own; put the value in quotes: \"${{ ... }}\""};
  }
  if (value.empty()) return std::nullopt;
  auto message = value_hint(value);
  if (!message) return std::nullopt;
  return Hint{static_cast<std::size_t>(value.data() - line.data()), std::move(*message)};
}

std::string in_plain_words(const std::string& parser_message) {
  if (parser_message == "end of map not found" || parser_message == "end of sequence not found") {
    return "this line is not indented like the ones it belongs with";
  }
  if (parser_message == "illegal map value")
    return "a key is not expected here; check this line's indentation, and the ':' of the line above";
  if (parser_message == "end of sequence flow not found") return "a '[' is not closed, or a ',' is missing";
  if (parser_message == "end of map flow not found") return "a '{' is not closed, or a ',' is missing";
  if (parser_message == "the referenced anchor is not defined") {
    return "no anchor above has this name; if it is meant as text, put it in quotes";
  }
  if (parser_message.starts_with("unknown escape character")) {
    return "this is not an escape that YAML knows; use single quotes, in which '\\' is itself";
  }
  return "this is not valid YAML: " + one_line(parser_message);
}

}  // namespace

bool closes_quote(std::string_view text) {
  const char quote = text.front();
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (quote == '"' ? text[i] == '\\' : text.substr(i, 2) == "''") {
      ++i;
    } else if (text[i] == quote) {
      return true;
    }
  }
  return false;
}

void report_syntax_error(SourceFile& source, std::size_t offset, std::size_t last_good,
                         const std::string& parser_message) {
  if (offset < source.text().size() && source.text()[offset] == '?')
    return source.report(offset, "inside [ ] or { }, a value with a '?' must be in quotes");
  // The parser often notices a mistake only on the next line.
  const std::size_t line_above = source.line_start(offset) - std::min<std::size_t>(1, source.line_start(offset));
  for (const std::size_t suspect : {last_good, offset, line_above}) {
    if (auto hint = line_hint(source.line_at(suspect))) {
      source.report(source.line_start(suspect) + hint->column, std::move(hint->message));
      return;
    }
  }
  source.report(offset, in_plain_words(parser_message));
}

}  // namespace dagward::dagfile
