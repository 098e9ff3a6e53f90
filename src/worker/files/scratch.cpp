#include "worker/files/scratch.hpp"

#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "dagward/os/file_tree.hpp"

namespace dagward::worker {
namespace {

bool is_unchanged(const std::string& path, const struct stat& before) {
  const auto traits = [](const struct stat& of) {
    return std::tuple(of.st_dev, of.st_ino, of.st_mode, of.st_uid, of.st_gid, of.st_nlink, of.st_size);
  };
  struct stat now{};
  return ::lstat(path.c_str(), &now) == 0 && traits(now) == traits(before);
}

/// What is there already may be a mount that an earlier attempt left, so it is never used.
void make_new_folder(const os::Path& path) {
  const auto make = [&] { return ::mkdir(path.c_str(), 0700) == 0; };
  if (make()) return;
  if (errno == EEXIST) remove_scratch(path);
  if (!make()) os::throw_errno("cannot create " + path.string());
}

}  // namespace

void give_to_task_user(const Job& job, const os::Fd& file) {
  if (!job.account) return;
  os::checked(::fchown(file.get(), job.account->uid, job.account->gid), "cannot hand a file to the task's user");
}

std::string write_inputs(const Job& job) {
  std::string path = job.scratch + "/.inputs.json";
  const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  // The task may have any uid, and its folder keeps all others out.
  os::checked(::fchmod(file.get(), 0444), "cannot write the task's inputs");
  os::write_at(file, 0, job.inputs);
  return path;
}

std::string remove_scratch(const std::string& scratch) {
  if (scratch.empty()) return {};
  std::string left;
  const auto remove = [&](const std::string& path) {
    if (const auto removed = os::remove_tree_or_explain(path); !removed)
      left += (left.empty() ? "" : "; ") + removed.error();
  };
  for (const std::string& file : {output_path(scratch), script_path(scratch)}) {
    if (::unlink(file.c_str()) < 0 && errno != ENOENT) remove(file);
  }
  remove(scratch);
  return left;
}

bool is_partly_removed(const std::string& scratch) {
  return ::access(scratch.c_str(), F_OK) != ::access(output_path(scratch).c_str(), F_OK);
}

void ScratchFiles::make(const std::string& path, bool is_private) {
  try {
    rename_or_create(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    const os::Path parent = os::Path(path).parent_path();
    if (is_private) os::make_folder(parent.parent_path(), 0711);
    os::make_folder(parent, is_private ? 0700 : 0711);
    rename_or_create(path);
  }
}

void ScratchFiles::take_over(const std::string& path) {
  folder_ = os::open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  output_ = os::open_file(output_path(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  path_ = path;
}

void ScratchFiles::rename_or_create(const std::string& path) {
  const bool is_renamed = !path_.empty() && std::rename(path_.c_str(), path.c_str()) == 0 &&
                          std::rename(output_path(path_).c_str(), output_path(path).c_str()) == 0;
  if (!is_renamed) remove();
  path_ = path;
  if (is_renamed) return;
  make_new_folder(path);
  folder_ = os::open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  ::unlink(output_path(path).c_str());
  output_ = os::open_file(output_path(path), O_RDONLY | O_CREAT | O_EXCL);
  os::checked(::fstat(folder_.get(), &new_folder_), "cannot make the task's TMPDIR");
  os::checked(::fstat(output_.get(), &new_output_), "cannot make the task's output file");
}

bool ScratchFiles::is_unused() const {
  return is_unchanged(output_path(path_), new_output_) && is_unchanged(path_, new_folder_) &&
         os::is_empty_folder(folder_);
}

void ScratchFiles::remove() { remove_scratch(std::exchange(path_, {})); }

void ScratchFiles::close_if_removed() {
  if (!path_.empty()) return;
  folder_ = {};
  output_ = {};
}

}  // namespace dagward::worker
