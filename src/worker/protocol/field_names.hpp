#pragma once

// The name of each field of a job and of its results, which workers also keep in their records. A name must never
// change.

#include "dagward/worker/job.hpp"

// clang-format off
namespace dagward {

constexpr void each_field(AttemptKey*, auto visit) {
  using T = AttemptKey;
  visit("run", &T::run); visit("task", &T::task); visit("number", &T::number);
}

constexpr void each_field(Tree*, auto visit) {
  visit("folder", &Tree::folder); visit("identity", &Tree::identity); visit("revision", &Tree::revision);
}

constexpr void each_field(Report*, auto visit) {
  using T = Report;
  visit("key", &T::key); visit("checkpoint", &T::checkpoint); visit("progress", &T::progress);
  visit("number", &T::number);
}

constexpr void each_field(LoggedError*, auto visit) {
  using T = LoggedError;
  visit("kind", &T::kind); visit("line", &T::line); visit("excerpt", &T::excerpt); visit("count", &T::count);
  visit("is_traceback", &T::is_traceback); visit("is_transient", &T::is_transient);
}

constexpr void each_field(Outcome*, auto visit) {
  using T = Outcome;
  visit("key", &T::key); visit("stopped", &T::stopped); visit("reason", &T::reason); visit("cause", &T::cause);
  visit("exit_code", &T::exit_code); visit("signal", &T::signal); visit("started_at", &T::started_at);
  visit("ended_at", &T::ended_at); visit("peak_memory", &T::peak_memory); visit("cpu_time", &T::cpu_time);
  visit("log_size", &T::log_size); visit("outputs", &T::outputs); visit("excerpt", &T::excerpt);
  visit("said_no_error", &T::cause_is_last_line); visit("image_digest", &T::image_digest);
  visit("run_dir_is_empty", &T::run_dir_is_empty); visit("removed_files", &T::removed_files);
  visit("errors", &T::errors); visit("has_all_errors", &T::has_all_errors);
}

namespace os {

constexpr void each_field(Account*, auto visit) {
  using T = Account;
  visit("name", &T::name); visit("uid", &T::uid); visit("gid", &T::gid); visit("groups", &T::groups);
  visit("home", &T::home);
}

}  // namespace os

namespace worker {

constexpr void each_field(ContainerCli*, auto visit) {
  visit("command", &ContainerCli::command); visit("env", &ContainerCli::env); visit("options", &ContainerCli::options);
}

constexpr void each_field(ContainerHandle*, auto visit) {
  using T = ContainerHandle;
  visit("client", &T::client); visit("name", &T::name); visit("image", &T::image); visit("folders", &T::folders);
  visit("client_folder", &T::client_folder);
}

constexpr void each_field(ContainerJob*, auto visit) {
  using T = ContainerJob;
  visit("handle", &T::handle); visit("volumes", &T::volumes); visit("options", &T::options);
  visit("workdir", &T::workdir); visit("user", &T::user); visit("pull_env", &T::pull_env);
  visit("keeps_entrypoint", &T::keeps_entrypoint);
}

constexpr void each_field(TakeOver*, auto visit) {
  using T = TakeOver;
  visit("started_at", &T::started_at); visit("runtime_id", &T::runtime_id); visit("image_digest", &T::image_digest);
  visit("report", &T::report); visit("container_cgroup", &T::container_cgroup);
}

constexpr void each_field(Job*, auto visit) {
  using T = Job;
  visit("key", &T::key); visit("run_folder", &T::run_folder); visit("script", &T::script); visit("argv", &T::argv);
  visit("env", &T::env); visit("secrets", &T::secrets); visit("workdir", &T::workdir); visit("account", &T::account);
  visit("open_files", &T::open_files); visit("timeout", &T::timeout); visit("kill_grace", &T::kill_grace);
  visit("run_deadline", &T::run_deadline); visit("memory", &T::memory); visit("has_cursor", &T::has_cursor);
  visit("cursor_order", &T::cursor_order); visit("cursor", &T::cursor); visit("log", &T::log);
  visit("max_log_size", &T::max_log_size); visit("run_dir", &T::run_dir); visit("scratch", &T::scratch);
  visit("stall_timeout", &T::stall_timeout); visit("fail_if_log_matches", &T::fail_if_log_matches);
  visit("is_judged_later", &T::has_expectations); visit("container", &T::container);
  visit("ends_with_daemon", &T::ends_with_daemon); visit("kills_leftovers", &T::kills_leftovers);
  visit("if_no_run_dir", &T::if_no_run_dir); visit("is_cleanup", &T::is_cleanup);
  visit("skip_exit_codes", &T::skip_exit_codes); visit("cgroup", &T::cgroup); visit("take_over", &T::take_over);
  visit("tree", &T::tree); visit("inputs", &T::inputs); visit("last_line", &T::last_line);
  visit("go_socket", &T::go_socket);
}

}  // namespace worker
}  // namespace dagward
// clang-format on
