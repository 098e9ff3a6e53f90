#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "dagward/dagfile/source.hpp"

namespace dagward::dagfile {

/// The most text that aliases and `defaults` may expand a file to.
inline constexpr Bytes kMostExpandedText = 64 * kMiB;

struct Node;

struct Entry {
  const Node* key;  ///< It is always of the kind `Text`.
  const Node* value;
};

/// A YAML value. An alias is the anchored node itself, and `<<` merges are already carried out.
struct Node {
  enum class Kind : std::uint8_t { Text, List, Map };

  Kind kind = Kind::Text;
  bool plain = false;  ///< Whether the value was written without quotes.
  bool null = false;   ///< Whether the value is missing, `~` or `null`. `text` still has it as written.
  std::size_t offset = 0;
  std::string text;
  std::vector<const Node*> items;
  std::vector<Entry> entries;

  [[nodiscard]] const Entry* find(std::string_view key) const;
};

/// The one YAML document of a source. Mistakes are reported to the source.
class Document {
 public:
  explicit Document(SourceFile& source);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  /// Returns the root, or null if a mistake left no tree. The root of an empty file is a node with `null` set.
  [[nodiscard]] const Node* root() const { return root_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
};

}  // namespace dagward::dagfile
