#include "dagfile/extends/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

/// The comparisons that one file may spend on finding what a `null` was meant to remove.
constexpr std::size_t kNearNameBudget = 1'000'000;
/// Shorter names are all similar to each other.
constexpr std::size_t kShortestMisspeltName = 4;

/// What a value is, as far as that matters for finding the keys that have a short form.
enum class Role : std::uint8_t { Dag, Params, Param, Tasks, Task, Secrets, Cursor, Other };

Role role_of(std::string_view key, Role map) {
  if (map == Role::Params) return Role::Param;
  if (map == Role::Tasks || (map == Role::Dag && key == "defaults")) return Role::Task;
  if (map == Role::Dag && key == "params") return Role::Params;
  if (map == Role::Dag && key == "tasks") return Role::Tasks;
  if ((map == Role::Dag || map == Role::Task) && key == "secrets") return Role::Secrets;
  return map == Role::Task && key == "cursor" ? Role::Cursor : Role::Other;
}

bool is_map(const Node* node) { return node != nullptr && node->kind == Node::Kind::Map; }
bool is_text(const Node* node) { return node != nullptr && node->kind == Node::Kind::Text && !node->null; }

class Merger {
 public:
  Merger(SourceFile& source, std::deque<Node>& nodes) : source_(source), nodes_(nodes) {}

  Node& add_layer(const Node* under, const Node& layer) {
    extends_ = layer.find("extends") != nullptr;
    return merge_maps(under, layer, Role::Dag);
  }

 private:
  // A file's depth is bounded.
  // NOLINTBEGIN(misc-no-recursion)
  const Node& merge(const Node* under, const Node& over, Role role) {
    if (is_map(under) && is_text(&over)) {
      if (role == Role::Cursor && lower_ascii(over.text) == "true") return *under;
      if (role == Role::Param) return merge_maps(under, param_as_map(over), role);
    }
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): every node belongs to a document.
    if (!is_map(&over)) return over;
    if (role == Role::Param && is_text(under)) under = &param_as_map(*under);
    if (role == Role::Secrets && under != nullptr && !under->null && !is_map(under)) {
      const std::vector<const Node*> names = is_text(under) ? std::vector{under} : under->items;
      // The list stays, so that its mistake is reported.
      if (!std::ranges::all_of(names, is_text)) return *under;
      under = &secrets_as_map(*under, names);
    }
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): each node belongs to a document.
    return is_map(under) || extends_ ? merge_maps(is_map(under) ? under : nullptr, over, role) : over;
  }

  /// A key keeps the place that it had in `under`, and new keys follow.
  Node& merge_maps(const Node* under, const Node& over, Role role) {
    Node& map = new_map_at(over);
    if (under != nullptr) map.entries = under->entries;
    std::unordered_map<std::string_view, std::size_t> untouched;
    for (const Entry& entry : map.entries) untouched.emplace(entry.key->text, untouched.size());
    std::vector<const Node*> idle_removals;
    for (const Entry& entry : over.entries) {
      const std::string& key = entry.key->text;
      if (role == Role::Dag && (key == "extends" || key.starts_with("x-"))) continue;
      const auto place = untouched.extract(key);
      const Node* inherited = place ? map.entries[place.mapped()].value : nullptr;
      const Node* value = removes(entry, inherited) ? nullptr : &merge(inherited, *entry.value, role_of(key, role));
      (place ? map.entries[place.mapped()] : map.entries.emplace_back()) = {entry.key, value};
      if (value == nullptr && !place) idle_removals.push_back(entry.key);
    }
    std::erase_if(map.entries, [](const Entry& entry) { return entry.value == nullptr; });
    if (!idle_removals.empty()) report_misspelt(idle_removals, untouched);
    return map;
  }
  // NOLINTEND(misc-no-recursion)

  /// A key with nothing after it is what remains when the lines under it are commented out. YAML takes that for null,
  /// but to remove a whole task for it would be a surprise.
  bool removes(const Entry& entry, const Node* inherited) {
    if (!entry.value->null) return false;
    const bool has_value = inherited != nullptr && !inherited->null;
    if (!entry.value->text.empty()) return extends_ || has_value;
    if (has_value) {
      entry.key->report(source_, fmt::format("{} is empty here, and a base has it; write null to remove it, or leave "
                                             "the key out to keep it",
                                             in_quotes(entry.key->text)));
    }
    return false;
  }

  /// It is no mistake to remove what no base has, or else a base could never drop a key. But a misspelt name would
  /// leave in force what was meant to go.
  void report_misspelt(const std::vector<const Node*>& keys,
                       const std::unordered_map<std::string_view, std::size_t>& inherited) {
    compared_ += keys.size() * inherited.size();
    if (compared_ > kNearNameBudget) return;
    std::vector<std::string_view> names;
    names.reserve(inherited.size());
    for (const auto& [name, place] : inherited) names.push_back(name);
    std::ranges::sort(names);
    for (const Node* key : keys) {
      if (key->text.size() < kShortestMisspeltName) continue;
      if (const std::string hint = did_you_mean(key->text, names); !hint.empty())
        key->report(source_, fmt::format("no base has {}, so this removes nothing{}", in_quotes(key->text), hint));
    }
  }

  Node& new_map_at(const Node& place) {
    return nodes_.emplace_back(Node{.kind = Node::Kind::Map, .offset = place.offset, .file = place.file});
  }

  const Node& param_as_map(const Node& value) {
    Node& map = new_map_at(value);
    const Node& key =
        nodes_.emplace_back(Node{.plain = true, .offset = value.offset, .text = "default", .file = value.file});
    map.entries.push_back({&key, &value});
    return map;
  }

  const Node& secrets_as_map(const Node& list, const std::vector<const Node*>& names) {
    Node& map = new_map_at(list);
    std::set<std::string_view> seen;
    for (const Node* name : names) {
      if (seen.insert(name->text).second) map.entries.push_back({name, name});
    }
    return map;
  }

  SourceFile& source_;
  std::deque<Node>& nodes_;
  bool extends_ = false;  ///< Whether the layer that is being added has `extends`.
  std::size_t compared_ = 0;
};

}  // namespace

const Node& merge_layers(std::span<const Node* const> layers, SourceFile& source, std::deque<Node>& nodes) {
  Merger merger(source, nodes);
  Node* root = &merger.add_layer(nullptr, *layers.front());
  for (const Node* layer : layers.subspan(1)) root = &merger.add_layer(root, *layer);
  // Whichever user of the base came first would get the history and the cursors of that id.
  std::erase_if(root->entries, [&](const Entry& entry) {
    const std::string& key = entry.key->text;
    if ((key != "id" && key != "renamed_from") || entry.key->file == &source) return false;
    entry.key->report(source, fmt::format("'{0}' belongs to one DAG, so it cannot come from a base; move it to that "
                                          "DAG's file, or write '{0}: null' in the files that extend this one",
                                          key));
    return true;
  });
  return *root;
}

}  // namespace dagward::dagfile
