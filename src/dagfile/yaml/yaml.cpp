#include "dagward/dagfile/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <spanstream>
#include <unordered_map>

#include "dagfile/yaml/syntax_hints.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostLevels = 64;

/// A mistake after which reading on would be useless or costly.
struct GiveUp : std::runtime_error {
  GiveUp(std::size_t where, const std::string& message) : std::runtime_error(message), offset(where) {}
  std::size_t offset;
};

GiveUp too_deep(std::size_t offset) {
  return {offset, fmt::format("nesting is over the limit of {} levels", kMostLevels)};
}

/// The parser holds all the tokens of a run of opening brackets before it reports the first of them.
void refuse_bracket_flood(std::string_view text) {
  std::size_t open = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '{') {
      if (++open > 250'000) throw too_deep(i);
    } else if ((text[i] == ']' || text[i] == '}') && open > 0) {
      --open;
    }
  }
}

/// The size of a node with its aliases expanded.
struct Extent {
  std::int64_t nodes = 0;
  Bytes text = 0;
  std::size_t levels = 0;
};

/// Builds the tree from parser events. yaml-cpp's own nodes are large, and accept what should be refused.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(SourceFile& source, std::deque<Node>& nodes) : source_(source), nodes_(nodes) {}

  [[nodiscard]] const Node* root() const { return root_; }
  [[nodiscard]] std::int64_t size() const { return total_.nodes; }
  [[nodiscard]] std::size_t last_offset() const { return last_offset_; }

  void OnDocumentStart(const YAML::Mark& mark) override { document_offset_ = offset_of(mark); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // A final `---` starts a document that holds nothing.
    if (root_ != nullptr && open_.empty()) return;
    const std::size_t offset = offset_of(mark);
    Node& node =
        nodes_.emplace_back(Node{.plain = true, .null = true, .text = null_as_written(offset), .file = &source_});
    // The parser places a missing value at whatever follows it.
    node.offset = node.text.empty() ? last_offset_ : offset;
    finish(node, anchor, {1, 0, 0});
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node& node = begin(mark, tag, Node::Kind::Text);
    node.text = value;
    node.plain = tag == "?";
    const std::string_view written = after_anchor(node.offset);
    if ((written.starts_with('"') || written.starts_with('\'')) && !closes_quote(written)) {
      throw GiveUp(node.offset, "this quote is never closed");
    }
    if (find_unstorable(value) != std::string::npos) {
      source_.report(node.offset, "an escape here gives a NUL or a byte that is not UTF-8");
    }
    finish(node, anchor, {1, std::ssize(value), 0});
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    last_offset_ = offset_of(mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw GiveUp(last_offset_, "this alias is inside the value that it names");
    count(found->second.extent);
    attach(*found->second.node, found->second.extent);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(begin(mark, tag, Node::Kind::List), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(begin(mark, tag, Node::Kind::Map), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Built {
    Node* node;
    Extent extent;
    YAML::anchor_t anchor = YAML::NullAnchor;
  };

  [[nodiscard]] std::size_t offset_of(const YAML::Mark& mark) const {
    return std::min(static_cast<std::size_t>(std::max(mark.pos, 0)), source_.text().size());
  }

  [[nodiscard]] std::string_view after_anchor(std::size_t offset) const {
    std::string_view text = std::string_view(source_.text()).substr(offset);
    if (!text.starts_with('&')) return text;
    text.remove_prefix(std::min(text.find_first_of(" \t\n"), text.size()));
    return text.substr(std::min(text.find_first_not_of(" \t\n"), text.size()));
  }

  /// The parser drops the spelling of a null, but `run: null` and a task named `null` are text here.
  [[nodiscard]] std::string null_as_written(std::size_t offset) const {
    const std::string_view text = after_anchor(offset);
    const bool is_key =
        !open_.empty() && open_.back().node->kind == Node::Kind::Map && open_.back().node->items.size() % 2 == 0;
    for (const std::string_view word : {"null", "Null", "NULL", "~"}) {
      if (!text.starts_with(word)) continue;
      const std::string_view rest = text.substr(std::min(text.find_first_not_of(" \t", word.size()), text.size()));
      if (rest.empty() || std::string_view(is_key ? ":,}" : "\n#,]}").contains(rest.front())) return std::string(word);
    }
    return "";
  }

  Node& begin(const YAML::Mark& mark, const std::string& tag, Node::Kind kind) {
    if (root_ != nullptr) throw GiveUp(document_offset_, "a second YAML document starts here; a file holds only one");
    last_offset_ = offset_of(mark);
    const bool has_tag =
        (tag != "?" && tag != "!") || (kind == Node::Kind::Text && after_anchor(last_offset_).starts_with('!'));
    if (has_tag && tag != "tag:yaml.org,2002:str") {
      source_.report(last_offset_, "YAML reads a leading '!' as a tag and drops it; put the value in quotes");
    }
    return nodes_.emplace_back(Node{.kind = kind, .offset = last_offset_, .file = &source_});
  }

  void open(Node& node, YAML::anchor_t anchor) {
    count({1, 0, 1});
    open_.push_back({&node, {1, 0, 1}, anchor});
  }

  void close() {
    const Built built = open_.back();
    open_.pop_back();
    if (built.node->kind == Node::Kind::Map) pair_up(*built.node);
    if (built.anchor != YAML::NullAnchor) anchors_[built.anchor] = built;
    attach(*built.node, built.extent);
  }

  void finish(Node& node, YAML::anchor_t anchor, Extent extent) {
    count(extent);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {&node, extent};
    attach(node, extent);
  }

  void count(Extent extent) {
    total_.nodes += extent.nodes;
    total_.text += extent.text;
    if (open_.size() + extent.levels > kMostLevels) throw too_deep(last_offset_);
    if (total_.nodes > kMostNodes) {
      throw GiveUp(last_offset_, "the file is over the limit of 2 million nodes, with aliases expanded");
    }
    if (total_.text > kMostExpandedText) {
      throw GiveUp(last_offset_, fmt::format("the file is over the limit of {} of text, with aliases expanded",
                                             format_size(kMostExpandedText)));
    }
  }

  void attach(const Node& node, Extent extent) {
    if (open_.empty()) {
      root_ = &node;
      return;
    }
    Built& parent = open_.back();
    parent.node->items.push_back(&node);
    parent.extent.nodes += extent.nodes;
    parent.extent.text += extent.text;
    parent.extent.levels = std::max(parent.extent.levels, extent.levels + 1);
  }

  /// Turns a map's alternating keys and values into entries. Its own keys win over merged ones.
  void pair_up(Node& map) {
    const std::vector<const Node*> items = std::exchange(map.items, {});
    std::unordered_map<std::string_view, const Node*> seen;
    std::vector<const Node*> merged;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const Node* key = items[i];
      const Node* value = items[i + 1];
      if (key->kind != Node::Kind::Text) {
        source_.report(key->offset, "a key must be text; if this is a value with '{{' in it, put it in quotes");
      } else if (key->plain && key->text == "<<") {
        const auto maps = value->kind == Node::Kind::List ? value->items : std::vector{value};
        if (std::ranges::any_of(maps, [](const Node* each) { return each->kind != Node::Kind::Map; })) {
          source_.report(key->offset, "'<<' merges a map or a list of maps, as in '<<: *base'");
        }
        merged.insert(merged.end(), maps.begin(), maps.end());
      } else if (const auto [first, is_new] = seen.emplace(key->text, key); is_new) {
        map.entries.push_back({key, value});
      } else {
        source_.report(key->offset,
                       fmt::format("the key {} is given twice: on line {} and on line {}", in_quotes(key->text),
                                   source_.line_number(first->second->offset), source_.line_number(key->offset)));
      }
    }
    for (const Node* other : merged) {
      for (const Entry& entry : other->entries) {
        if (seen.emplace(entry.key->text, entry.key).second) map.entries.push_back(entry);
      }
    }
  }

  SourceFile& source_;
  std::deque<Node>& nodes_;
  std::vector<Built> open_;
  std::unordered_map<YAML::anchor_t, Built> anchors_;
  Extent total_;
  const Node* root_ = nullptr;
  std::size_t last_offset_ = 0;
  std::size_t document_offset_ = 0;
};

}  // namespace

const Entry* Node::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) { return entry.key->text == key; });
  return found == entries.end() ? nullptr : &*found;
}

Document::Document(SourceFile& source) {
  if (source.mistake_count() > 0) return;
  TreeBuilder builder(source, nodes_);
  try {
    refuse_bracket_flood(source.text());
    std::ispanstream stream(std::span<const char>(source.text()));
    YAML::Parser parser(stream);
    // On some junk the parser finds empty documents for ever.
    for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 2) throw GiveUp(builder.last_offset(), "something that is not part of the YAML document follows");
    }
    root_ = builder.root() != nullptr ? builder.root() : &nodes_.emplace_back(Node{.null = true, .file = &source});
    size_ = builder.size();
  } catch (const GiveUp& mistake) {
    source.report(mistake.offset, mistake.what());
  } catch (const YAML::Exception& error) {
    const auto offset = std::min(static_cast<std::size_t>(std::max(error.mark.pos, 0)), source.text().size());
    report_syntax_error(source, offset, builder.last_offset(), error.msg);
  }
}

}  // namespace dagward::dagfile
