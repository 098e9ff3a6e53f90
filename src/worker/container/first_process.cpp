#include "worker/container/first_process.hpp"

#include <fmt/format.h>

#include "dagward/model/text.hpp"
#include "worker/container/mount_option.hpp"
#include "worker/files/scratch.hpp"
#include "worker/shell/image_shell.hpp"

namespace dagward::worker {
namespace {

constexpr const char* kScriptInside = "/.dagward-run.sh";

/// Runs the script, waits for its leftovers and writes the report. The script's errors go to its standard output, which
/// keeps the log in order. After SIGTERM, daemons get `kill_grace` like every other process. If the container shares
/// its pid namespace, process 1 has another root folder, and only processes of this session count as the task's.
constexpr const char* kFirstProcess = R"sh(exec 2> /dev/null
trap 'dagward_stopped=1' TERM
({launch})
code=$? rounds=0 left= IFS=' '
read_stat() {{
  read -r line < "$1" || return
  pid=${{line%% *}} name=${{line#*\(}}; name=${{name%\)*}}
  set -- ${{line##*\) }}; state=$1 parent=$2 session=$4
}}
read_stat /proc/$$/stat; own_session=$session
while kill -0 -1; do
  sleep 0.1; rounds=$((rounds + 1)) left= daemons=
  for file in /proc/[0-9]*/stat; do
    read_stat $file && [ $state != Z ] && [ $pid != 1 ] && [ $pid != $$ ] || continue
    if [ $session = $own_session ]; then left="${{left}}killed $name
"
    elif [ $parent = 1 ] && [ /proc/1/root -ef / ]; then
      daemons=1; [ "$dagward_stopped" ] || {{ kill -KILL $pid && echo "daemon $name" >> {report}; }}
    fi
  done
  [ "$left$daemons" ] || break
  if [ "$dagward_stopped" ]; then most={rounds_after_sigterm}; else most={rounds}; fi
  [ $rounds -lt $most ] || break
  left=
done
[ "$dagward_stopped" ] && echo sigterm >> {report}
if [ $code = 137 ] && read -r line < /proc/$$/cgroup && [ "$line" = 0::/ ]; then
  while read -r name count; do
    [ "$name" = oom_kill ] && [ "$count" != 0 ] && echo oom >> {report}
  done < /sys/fs/cgroup/memory.events
fi
printf '%sexit %s\n' "$left" $code >> {report} || [ -z "$left" ] || [ $code != 0 ] || code=1
exit $code)sh";

ShellFiles shell_files_outside(const ContainerHandle& handle) {
  return {handle.client_folder + "/strict.sh", handle.client_folder + "/pipes.sh", handle.client_folder + "/report"};
}

std::int64_t tenths_of_second(Duration span) { return (span + 100ms - Duration(1)) / 100ms; }

}  // namespace

Arguments first_process_arguments(const Job& job, const ContainerHandle& handle) {
  const ShellFiles outside = shell_files_outside(handle);
  const ShellFiles inside{"/.dagward-strict.sh", "/.dagward-pipes.sh", "/.dagward-report"};
  return {mount_option(script_path(job.scratch), kScriptInside) + ",readonly",
          mount_option(outside.strict_script, inside.strict_script) + ",readonly",
          mount_option(outside.pipe_test, inside.pipe_test) + ",readonly",
          mount_option(outside.report, inside.report),
          "--entrypoint=/bin/sh",
          handle.image,
          "-c",
          fmt::format(kFirstProcess, fmt::arg("launch", launch_commands(interpreter_of(job.script), inside)),
                      fmt::arg("report", inside.report), fmt::arg("rounds", tenths_of_second(time_for_leftovers(job))),
                      fmt::arg("rounds_after_sigterm", tenths_of_second(job.kill_grace))),
          kScriptInside};
}

// Any user in the container may use these files. Other accounts of the machine cannot pass through the client's folder.
void write_first_process_files(const Job& job, const ContainerHandle& handle) {
  write_shell_files(job.script, shell_files_outside(handle));
}

FirstProcessReport read_first_process_report(const ContainerHandle& handle) {
  FirstProcessReport report;
  const std::string text = os::try_read_file(shell_files_outside(handle).report, 16 * kMiB).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view word = line.substr(0, line.find(' '));
    const std::string_view rest = trim(line.substr(word.size()));
    if (word == "killed") report.leftovers.killed.add(rest);
    if (word == "daemon") report.leftovers.killed_daemons.add(rest);
    if (word == "oom") report.ran_out_of_memory = true;
    if (word == "sigterm") report.got_sigterm = true;
    if (word == kLacksPipefail) report.lacks_pipefail = true;
    if (const auto code = parse_integer(rest); word == "exit" && code) report.exit_code = static_cast<int>(*code);
  }
  return report;
}

}  // namespace dagward::worker
