#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dagfile/shell/shell_syntax.hpp"
#include "dagward/dagfile/yaml.hpp"

namespace dagward::dagfile {

/// Text that knows where each of its characters stands in the file, even after YAML and shells have removed its quotes,
/// indentation and line breaks. It owns neither the text nor the source, node or outer text that it came from.
class SourceMappedText {
 public:
  SourceMappedText(SourceFile& source, const Node& node) : source_(&source), node_(&node), text_(node.text) {}
  /// `text` is what a shell makes of that stretch of `outer`.
  SourceMappedText(const SourceMappedText& outer, TextRange stretch, std::string_view text)
      : source_(outer.source_), node_(outer.node_), text_(text), outer_(&outer), stretch_(stretch) {}

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] SourceFile& source() const { return *source_; }

  /// Returns the character that the YAML value starts with: a quote, `|` or `>`. It returns 0 for a plain value.
  [[nodiscard]] char style() const;

  /// Returns the offset of the first character of each line that YAML has joined to the line before.
  [[nodiscard]] std::vector<std::size_t> folds() const;

  /// Returns the offset in the file of the comment that ends a plain value, if there is one.
  [[nodiscard]] std::optional<std::size_t> comment_place() const;

  void report(std::size_t offset, std::string message) const;
  /// Reports a mistake at an offset in the file, rather than in the text.
  void report_in_file(std::size_t place, std::string message) const;

 private:
  [[nodiscard]] std::size_t value_start() const;
  [[nodiscard]] const std::vector<std::uint32_t>& places() const;
  void place_in_file() const;
  void place_in_outer() const;

  SourceFile* source_;
  const Node* node_;
  std::string_view text_;
  const SourceMappedText* outer_ = nullptr;
  TextRange stretch_;
  /// Each character's offset in the file, computed when first needed. The list ends early at an escape such as
  /// `\u00e9`.
  mutable std::vector<std::uint32_t> places_;
};

}  // namespace dagward::dagfile
