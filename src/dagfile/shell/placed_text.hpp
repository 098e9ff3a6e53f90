#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dagfile/shell/shell_syntax.hpp"
#include "dagward/dagfile/yaml.hpp"

namespace dagward::dagfile {

/// Text that knows where each of its characters stands in the file, though YAML and shells have taken away its quotes,
/// indentation and line breaks. It owns neither the text nor what that came from.
class PlacedText {
 public:
  PlacedText(Source& source, const Node& node) : source_(&source), node_(&node), text_(node.text) {}
  /// `text` is what a shell makes of that stretch of `outer`.
  PlacedText(const PlacedText& outer, Stretch stretch, std::string_view text)
      : source_(outer.source_), node_(outer.node_), text_(text), outer_(&outer), stretch_(stretch) {}

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] Source& source() const { return *source_; }

  /// The sign with which the YAML value starts: a quote, `|` or `>`. It is 0 for a plain value.
  [[nodiscard]] char style() const;

  /// The offset of each line's first character, where YAML has joined that line to the one before.
  [[nodiscard]] std::vector<std::size_t> folds() const;

  /// The place in the file of the comment that ends a plain value.
  [[nodiscard]] std::optional<std::size_t> comment_place() const;

  void report(std::size_t offset, std::string message) const;

 private:
  [[nodiscard]] std::size_t value_start() const;
  [[nodiscard]] const std::vector<std::uint32_t>& places() const;
  void place_in_file() const;
  void place_in_outer() const;

  Source* source_;
  const Node* node_;
  std::string_view text_;
  const PlacedText* outer_ = nullptr;
  Stretch stretch_;
  /// Made when first needed. It ends early at an escape such as `\u00e9`, which it does not follow.
  mutable std::vector<std::uint32_t> places_;
};

}  // namespace dagward::dagfile
