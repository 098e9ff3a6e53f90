#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "dagward/dagfile/source.hpp"

namespace dagward::dagfile {

/// The most text that aliases and `defaults` may expand a file to.
inline constexpr Bytes kMostExpandedText = 64 * kMiB;
inline constexpr std::int64_t kMostNodes = 2'000'000;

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
  const SourceFile* file = nullptr;  ///< The file that `offset` is in. Every node of a `Document` has one.

  [[nodiscard]] const Entry* find(std::string_view key) const;
  /// Reports a mistake at this node to `source`, which is the node's own file or one that extends it.
  void report(SourceFile& source, std::string message) const { source.report(file, offset, std::move(message)); }
};

/// The one YAML document of a source. Mistakes are reported to the source.
class Document {
 public:
  explicit Document(SourceFile& source);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  /// Returns the root, or null if a mistake left no tree. The root of an empty file is a node with `null` set.
  [[nodiscard]] const Node* root() const { return root_; }
  /// Returns the number of nodes, with aliases expanded.
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace dagward::dagfile
