// yaml-cpp's emitter cannot be told to leave a value plain, or how a block ends. Both change what a DAG file means.

#include "dagfile/extends/resolved_text.hpp"

#include <algorithm>

#include "dagfile/shell/placed_text.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

/// YAML looks only so far for the `:` after a key, unless a `?` has announced the key.
constexpr std::size_t kLongestBareKey = 1000;

bool has_controls_but(std::string_view text, std::string_view allowed) {
  return std::ranges::any_of(
      text, [&](char each) { return static_cast<unsigned char>(each) < ' ' && !allowed.contains(each); });
}

/// A value that was plain between brackets, or over several lines, may not be so on a line of its own.
bool can_stay_plain(const Node& node) {
  const std::string& text = node.text;
  if (!node.plain || text.empty() || has_controls_but(text, "")) return false;
  const bool starts_with_sign = std::string_view("?:,[]{}#&*!|>'\"%@`").contains(text.front());
  return !starts_with_sign && text != "-" && !text.starts_with("- ") && !text.ends_with(':') && !text.contains(": ");
}

bool fits_a_block(std::string_view text) {
  if (!text.contains('\n') || has_controls_but(text, "\n\t")) return false;
  if (text.ends_with('\n')) text.remove_suffix(1);
  return !text.empty() && trim(text).size() == text.size();
}

class YamlWriter {
 public:
  explicit YamlWriter(SourceFile& source) : source_(source) {}

  // A file's depth is bounded.
  // NOLINTBEGIN(misc-no-recursion)
  void write_content(const Node& node, std::size_t indent) {
    for (const Node* item : node.items) {
      if (is_full()) return;
      text_.append(indent, ' ') += '-';
      write_value(*item, indent + 2);
    }
    for (const Entry& entry : node.entries) {
      if (is_full()) return;
      write_key(*entry.key, indent);
      write_value(*entry.value, indent + 2);
    }
  }

  [[nodiscard]] bool is_full() const { return std::ssize(text_) > kLargestFile; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void write_value(const Node& node, std::size_t indent) {
    if (node.kind == Node::Kind::Text) return write_scalar(node, indent);
    if (node.items.empty() && node.entries.empty()) text_ += node.kind == Node::Kind::List ? " []" : " {}";
    text_ += '\n';
    write_content(node, indent);
  }
  // NOLINTEND(misc-no-recursion)

  void write_key(const Node& key, std::size_t indent) {
    const std::string written = can_stay_plain(key) ? key.text : json_quoted(key.text);
    text_.append(indent, ' ');
    if (written.size() > kLongestBareKey) {
      text_.append("? " + written + "\n").append(indent, ' ');
    } else {
      text_ += written;
    }
    text_ += ':';
  }

  void write_scalar(const Node& node, std::size_t indent) {
    if (!node.null || !node.text.empty()) text_ += ' ';
    if (node.null || can_stay_plain(node)) {
      text_ += node.text;
    } else if (SourceMappedText(source_, node).style() == '\'') {
      write_in_single_quotes(node.text, indent);
    } else if (fits_a_block(node.text)) {
      write_block(node.text, indent);
    } else {
      text_ += json_quoted(node.text);
    }
    text_ += '\n';
  }

  /// These quotes tell the checks that a `$` is meant as it stands. In them, an empty line stands for a line break.
  void write_in_single_quotes(std::string_view text, std::size_t indent) {
    text_ += '\'';
    for (std::size_t at = 0; at < text.size() && !is_full(); ++at) {
      text_.append(text[at] == '\'' ? 2 : 1, text[at]);
      if (text[at] == '\n' && !text.substr(at + 1).starts_with('\n')) text_.append("\n").append(indent, ' ');
    }
    text_ += '\'';
  }

  void write_block(std::string_view text, std::size_t indent) {
    text_ += text.ends_with('\n') ? "|" : "|-";
    for (const std::string_view line : split(trim(text), '\n')) {
      if (is_full()) return;
      text_.append("\n").append(line.empty() ? 0 : indent, ' ').append(line);
    }
  }

  SourceFile& source_;
  std::string text_;
};

}  // namespace

std::string resolved_text(const Node& root, SourceFile& source) {
  YamlWriter writer(source);
  writer.write_content(root, 0);
  if (writer.is_full())
    root.report(source, "with its bases merged in, the file is over the limit of " + format_size(kLargestFile));
  return writer.text();
}

}  // namespace dagward::dagfile
