#include "worker/files/container_files.hpp"

#include <sys/stat.h>

#include "dagward/os/file_tree.hpp"
#include "worker/files/scratch.hpp"
#include "worker/shell/interpreter.hpp"

namespace dagward::worker {

void open_files_to_container(const Job& job) {
  const auto set_mode = [](const std::string& path, mode_t mode) {
    if (::chmod(path.c_str(), mode) < 0) os::throw_errno("cannot open " + path + " to the container");
  };
  // An earlier container may have taken the run's folder over, and then its mode cannot be set again. A file system
  // that an earlier task has mounted there keeps its own mode.
  struct stat status{};
  const bool is_open = ::stat(job.run_dir.c_str(), &status) == 0 && (status.st_mode & 0777) == 0777;
  if (!job.run_dir.empty() && !is_open && !os::is_link_or_mount(job.run_dir)) set_mode(job.run_dir, 0777);
  set_mode(job.scratch, 01777);
  set_mode(output_path(job.scratch), 0666);
  if (job.script.empty()) return;
  os::write_at(os::open_file(script_path(job.scratch), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW), 0,
               text_to_run(job.script));
  set_mode(script_path(job.scratch), 0644);
}

}  // namespace dagward::worker
