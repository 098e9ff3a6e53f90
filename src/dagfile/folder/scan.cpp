#include "dagfile/folder/scan.hpp"

#include <algorithm>
#include <future>

#include "dagward/dagfile/folder_tree.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kLongestError = 16 * kKiB;

/// A second thread saves next to no time on fewer files than this, and would leave a heap of its own behind.
constexpr std::size_t kFilesForTwoThreads = 500;
/// Parsing takes many times a file's size in memory, so larger files are parsed one at a time.
constexpr Bytes kLargestForTwoThreads = 64 * kKiB;

}  // namespace

Scan::Scan(os::Path folder, const os::Path& left_out, std::string default_timezone, ChangeFeed& feed)
    : folder_(std::move(folder)),
      default_timezone_(std::move(default_timezone)),
      feed_(feed),
      named_files_([this](const std::string& path) {
        note_named_file(path);
        return read_bytes(path);
      }),
      links_(feed.watch_route(folder_, false)) {
  const auto note_folder = [this](const os::Path& path) {
    feed_.watch_folder(path);
    folders_.emplace(os::absolute(path), snapshot_.emplace_back(path, stamp_of(path)).second);
  };
  listing_ = list_dag_files(folder_, left_out,
                            {.folder = note_folder,
                             .symlink = std::bind_front(&Scan::note_symlink, this),
                             .ignore_file = std::bind_front(&Scan::note_named_file, this)});
  // An edit can make one of these a DAG file.
  for (const auto& [path, tool] : listing_.other_tools) note_file(path);
}

FileMetadata Scan::note_file(const std::string& path) {
  const FileMetadata stamp = snapshot_.emplace_back(path, stamp_of(path)).second;
  if (stamp.has_other_names) feed_.watch_file(path);
  return stamp;
}

// A link to something other than a DAG file or a folder, such as a log, may change all day, and so may what it leads
// to.
void Scan::note_symlink(const os::Path& path) {
  const bool is_dag_file = has_yaml_ending(path.native());
  ChangeFeed::Links links = feed_.watch_route(path, is_dag_file);
  std::error_code gone;
  const std::filesystem::file_status target = std::filesystem::status(path, gone);
  if (gone) snapshot_.emplace_back(path, FileMetadata());
  if (is_dag_file || !std::filesystem::is_regular_file(target)) links_.merge(links);
}

void Scan::note_named_file(const std::string& path) {
  links_.merge(feed_.watch_route(path, true));
  note_file(path);
}

Checker Scan::new_checker() {
  return Checker(default_timezone_, [this](const std::string& path) {
    const std::scoped_lock lock(named_files_mutex_);
    return named_files_.use(path);
  });
}

std::optional<LoadedFiles> Scan::load(const LoadedFiles& earlier, const std::atomic<bool>& stopping) {
  struct Queue {
    std::vector<std::pair<LoadedFiles::iterator, FileMetadata>> files;
    std::atomic<std::size_t> taken = 0;
  };
  LoadedFiles found;
  Queue small;
  Queue large;
  for (const std::string& path : listing_.files) {
    const FileMetadata stamp = note_file(path);
    Queue& queue = stamp.size() <= kLargestForTwoThreads ? small : large;
    queue.files.emplace_back(found.try_emplace(found.end(), path), stamp);
  }
  const auto load_from = [&](Queue& queue) {
    Checker checker = new_checker();
    for (std::size_t index = queue.taken++; index < queue.files.size() && !stopping; index = queue.taken++) {
      const auto& [file, stamp] = queue.files[index];
      file->second = load_file(file->first, stamp, earlier, checker);
    }
  };
  // Where no thread can be made, the call is deferred, and then finds nothing left to do.
  const auto launch =
      small.files.size() < kFilesForTwoThreads ? std::launch::deferred : std::launch::async | std::launch::deferred;
  std::future<void> second = std::async(launch, load_from, std::ref(small));
  load_from(large);
  load_from(small);
  second.get();
  if (stopping) return std::nullopt;
  return found;
}

LoadedFile Scan::load_file(const std::string& path, FileMetadata stamp, const LoadedFiles& earlier,
                           Checker& checker) const {
  const auto found = earlier.find(path);
  const bool may_stay =
      found != earlier.end() && found->second.digest && checker.named_files().still_are(found->second.named_files);
  if (may_stay && found->second.stamp == stamp) return found->second;
  const FileBytes bytes = read_bytes(path);
  const std::uint64_t digest = digest_of(bytes);
  if (may_stay && found->second.digest == digest) return {found->second.file, stamp, digest, found->second.named_files};
  const Checked checked = checker.check(path, bytes, folder_);
  return {{storable(path), checked.id, checked.dag, storable(render(checked.diagnostics), kLongestError)},
          stamp,
          digest,
          checker.named_files().used()};
}

const std::pair<std::string, Result<Tree>>& Scan::tree_of(const std::string& path) {
  const std::string_view listed = std::string_view(path).substr(0, path.rfind('/') + 1);
  if (const auto known = trees_.find(listed); known != trees_.end()) return known->second;
  const os::Path folder = os::absolute(listed);
  return trees_.try_emplace(std::string(listed), folder, present_tree(folder)).first->second;
}

// Tasks may make and remove other folders all day, so only those that hold DAG files count.
bool Scan::is_of_one_deploy() const {
  const auto is_as_listed = [&](const std::string& folder) {
    const auto listed = folders_.find(folder);
    return listed == folders_.end() || stamp_of(folder).is_of_same(listed->second);
  };
  return is_as_listed(os::absolute(folder_)) &&
         std::ranges::all_of(trees_, [&](const auto& each) { return is_as_listed(each.second.first); }) &&
         std::ranges::all_of(links_, [](const auto& link) { return link_state_of(link.first) == link.second; });
}

}  // namespace dagward::dagfile
