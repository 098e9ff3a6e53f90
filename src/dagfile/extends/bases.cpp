#include "dagfile/extends/bases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/dagfile/folder.hpp"
#include "dagward/dagfile/value.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostBases = 32;

/// A `..` takes a name off the path as it is written, so that it leads from a linked folder back to the DAG folder.
os::Path path_beside(const os::Path& file, const os::Path& relative) {
  os::Path path = file.parent_path();
  for (const os::Path& part : relative.lexically_normal()) {
    const bool goes_back = part == ".." && path.has_filename() && path.filename() != ".." && path.filename() != ".";
    path = goes_back ? path.parent_path() : path / part;
  }
  return path;
}

}  // namespace

os::Path normal_path(const os::Path& path) {
  const os::Path normal = std::filesystem::absolute(path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

bool is_inside(const os::Path& path, const os::Path& folder) {
  const os::Path outer = normal_path(folder);
  return std::ranges::mismatch(outer, normal_path(path)).in1 == outer.end();
}

/// Follows `extends` from one DAG file, depth first.
class Bases::Walk {
 public:
  Walk(Bases& bases, SourceFile& source, const os::Path& dag_folder)
      : bases_(bases), source_(source), dag_folder_(dag_folder) {}

  // `kMostBases` bounds the recursion.
  // NOLINTBEGIN(misc-no-recursion)
  void visit(const ParsedFile& file, const os::Path& path) {
    const Node& root = *file.document.root();
    nodes_ += file.document.size();
    chain_.push_back(path);
    if (const Entry* entry = root.find("extends")) {
      const Value value(source_, *entry->value, "extends");
      const std::vector<Value> items = value.items();
      if (items.empty()) value.report_must("name a file, such as _base.yaml");
      for (const Value& item : items) follow(item, path);
    }
    chain_.pop_back();
    layers_.push_back(&root);
  }

  std::vector<const Node*> take_layers() { return std::move(layers_); }

 private:
  void follow(const Value& item, const os::Path& from) {
    std::string name;
    if (is_over_limit() || !item.nonempty_text(name)) return;
    if (name.starts_with('/')) return item.report_must("be a path from this file's folder, such as ../_base.yaml");
    if (name.contains(", ")) return item.report("this is one name; write several as a list: [_a.yaml, _b.yaml]");
    if (!has_yaml_ending(name)) return item.report_must("name a file that ends in .yaml or .yml");
    const os::Path path = path_beside(from, name);
    if (!dag_folder_.empty() && !is_inside(path, dag_folder_)) {
      return item.report(fmt::format("{} is outside the DAG folder {}, and a base must be inside it", in_quotes(name),
                                     one_line(dag_folder_.native(), 4 * kKiB)));
    }
    if (std::ranges::count(chain_, path) > 0) return report_cycle(item, path);
    if (!met_.insert(path).second) return;
    if (is_over_limit()) return item.report(fmt::format("a DAG may have at most {} bases, direct or not", kMostBases));
    const ParsedFile* base = parse(item, path);
    if (base == nullptr) return;
    if (nodes_ + base->document.size() > kMostNodes)
      return item.report("with this base, the file is over the limit of 2 million nodes, with aliases expanded");
    visit(*base, path);
  }
  // NOLINTEND(misc-no-recursion)

  [[nodiscard]] bool is_over_limit() const { return met_.size() > kMostBases; }

  /// Returns null if the base cannot be used.
  const ParsedFile* parse(const Value& item, const os::Path& path) {
    const FileBytes& bytes = bases_.files_.use(path);
    const auto shown = [&] { return path_beside(item.node().file->name(), item.node().text).native(); };
    if (!bytes) {
      item.report(cannot_read("the base " + one_line(shown(), 4 * kKiB), bytes.error()));
      return nullptr;
    }
    auto found = bases_.parsed_.find(path);
    if (found == bases_.parsed_.end()) {
      found = bases_.parsed_.try_emplace(path, shown(), *bytes).first;
      check_root(found->second);
    }
    const ParsedFile& base = found->second;
    source_.report_all_of(base.source);
    return base.source.mistake_count() == 0 ? &base : nullptr;
  }

  /// An empty base is refused because a failed copy leaves one, and its users would go on without what it had.
  static void check_root(ParsedFile& base) {
    if (base.document.root() == nullptr) return;
    const Value root(base.source, *base.document.root(), "");
    if (root.node().null) root.report("the base is empty; if it is meant to add nothing, write {}");
    std::ignore = root.entries("defaults: ...");
  }

  void report_cycle(const Value& item, const os::Path& path) const {
    std::string cycle;
    for (auto link = std::ranges::find(chain_, path); link != chain_.end(); ++link)
      cycle += link->filename().native() + " -> ";
    item.report("'extends' forms a cycle: " + one_line(cycle + path.filename().native(), 4 * kKiB));
  }

  Bases& bases_;
  SourceFile& source_;
  const os::Path& dag_folder_;
  std::vector<os::Path> chain_;
  std::set<std::string> met_;
  std::vector<const Node*> layers_;
  std::int64_t nodes_ = 0;
};

std::vector<const Node*> Bases::layers_of(ParsedFile& file, const os::Path& dag_folder) {
  const std::size_t mistakes_before = file.source.mistake_count();
  Walk walk(*this, file.source, dag_folder);
  walk.visit(file, os::absolute(file.source.name()));
  return file.source.mistake_count() == mistakes_before ? walk.take_layers() : std::vector<const Node*>();
}

}  // namespace dagward::dagfile
