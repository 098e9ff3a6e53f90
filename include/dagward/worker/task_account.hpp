#pragma once

#include <functional>
#include <memory>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/worker/folder_content.hpp"

namespace dagward::worker {

struct ContainerCli;
class Channel;

/// The task service, which runs tasks under an account that is not the daemon's.
struct TaskService {
  os::Account account;
  os::Path socket;
};

/// Does what takes the rights of the tasks' account: through the task service if there is one, and otherwise in this
/// process. So the daemon never walks, changes or trusts a file of the tasks with rights that they lack.
///
/// One thread at a time may use it. Every call blocks, and throws `std::runtime_error` if the service fails it.
class TaskAccount {
 public:
  /// A wait for the service is given up once `goes_on` returns false, or without that after 100 seconds.
  explicit TaskAccount(std::optional<TaskService> service, std::function<bool()> goes_on = {});
  ~TaskAccount();
  TaskAccount(const TaskAccount&) = delete;
  TaskAccount& operator=(const TaskAccount&) = delete;

  /// These return the names in a folder, and none if it cannot be read.
  std::vector<std::string> list(const os::Path& folder);
  std::vector<std::string> list_unchanged_since(const os::Path& folder, Time cutoff);
  FolderContent look_into(const os::Path& folder);
  /// The size is partial if `deadline` has passed by the time that the call returns.
  os::TreeSize measure(const os::Path& tree, SteadyTime deadline);
  bool rename(const os::Path& from, const os::Path& to);
  /// Returns what had to stay, or an empty text.
  std::string remove(const os::Path& tree);
  /// Whether the account has these rights to the path. `rights` is made of `R_OK`, `W_OK` and `X_OK`.
  bool may_use(const os::Path& path, int rights);

  /// The cores and the memory that tasks can use.
  os::Capacity capacity();
  bool has_living_tasks(const os::Path& workers);
  /// Returns the pids of the workers that do not run when they are woken. If there is one, it takes two seconds.
  std::vector<pid_t> unresponsive_workers(const os::Path& workers);
  /// Returns why no container of these images starts, or an empty text. With no image, it only asks the engine.
  std::string try_container(const ContainerCli& client, const std::vector<std::string>& images);

 private:
  template <auto kFunction, class... Argument>
  auto call(const Argument&... arguments);
  std::string ask_service(std::string_view function, std::string arguments);

  std::optional<TaskService> service_;
  std::function<bool()> goes_on_;
  std::unique_ptr<Channel> channel_;  ///< It is made at the first call.
};

}  // namespace dagward::worker
