#include "worker/container/first_process.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "dagward/model/text.hpp"
#include "worker/container/mount_option.hpp"
#include "worker/files/scratch.hpp"
#include "worker/shell/interpreter.hpp"
#include "worker/shell/shell_text.hpp"

namespace dagward::worker {
namespace {

constexpr const char* kScriptInside = "/.dagward-run.sh";
constexpr const char* kStrictScriptInside = "/.dagward-strict.sh";
constexpr const char* kPipeTestInside = "/.dagward-pipes.sh";
constexpr const char* kReportInside = "/.dagward-report";

/// Runs the text in the strictest shell that the image has. Debian 12's sh lacks `pipefail`, and BusyBox's drops `-e`
/// inside `$(...)`. It sets no variable, since the task may have one of that name.
constexpr const char* kChooseShell = R"sh(
is_strict() {{ [ -z "$("$@" -e -o pipefail -c 'echo "$(false; echo no)"' || echo no)" ]; }}
is_strict {shell} && exec {shell} {options} -e -o pipefail "$0" 2>&1
is_strict {bash} -O inherit_errexit && exec {bash} {options} -e -o pipefail -O inherit_errexit "$0" 2>&1
{shell} -o pipefail -c : && exec {shell} {options} -e -o pipefail {strict_script} 2>&1
{shell} -n "$0" 2>&1 || exit
{shell} -n {pipe_test} && exec {shell} {options} -e "$0" 2>&1
echo lacks_pipefail >> {report}; exit 126
)sh";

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
printf '%sexit %s\n' "$left" $code >> {report} || [ -z "$left" ] || [ $code != 0 ] || code=1
exit $code)sh";

std::string strict_script_path(const ContainerHandle& handle) { return handle.client_folder + "/strict.sh"; }
std::string pipe_test_path(const ContainerHandle& handle) { return handle.client_folder + "/pipes.sh"; }
std::string report_path(const ContainerHandle& handle) { return handle.client_folder + "/report"; }

std::string shell_words(const Arguments& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + shell_word(word);
  return text;
}

std::string launch_commands(const Interpreter& interpreter) {
  using enum Interpreter::Kind;
  const std::string program = interpreter.kind == Unnamed ? "/bin/sh" : shell_words(interpreter.program);
  const std::string options = shell_words(interpreter.options);
  if (interpreter.kind == Other) return fmt::format(R"(exec 2>&1; exec {} {} "$0")", program, options);
  if (interpreter.kind == Sh && !interpreter.may_have_pipeline)
    return fmt::format("exec 2>&1; exec {} {} -e {}", program, options, kStrictScriptInside);
  return fmt::format(kChooseShell, fmt::arg("strict_script", kStrictScriptInside), fmt::arg("shell", program),
                     fmt::arg("bash", interpreter.kind == Bash ? program : "bash"), fmt::arg("options", options),
                     fmt::arg("pipe_test", kPipeTestInside), fmt::arg("report", kReportInside));
}

std::int64_t tenths_of_second(Duration span) { return (span + 100ms - Duration(1)) / 100ms; }

}  // namespace

Arguments first_process_arguments(const Job& job, const ContainerHandle& handle) {
  return {mount_option(script_path(job.scratch), kScriptInside) + ",readonly",
          mount_option(strict_script_path(handle), kStrictScriptInside) + ",readonly",
          mount_option(pipe_test_path(handle), kPipeTestInside) + ",readonly",
          mount_option(report_path(handle), kReportInside),
          "--entrypoint=/bin/sh",
          handle.image,
          "-c",
          fmt::format(kFirstProcess, fmt::arg("launch", launch_commands(interpreter_of(job.script))),
                      fmt::arg("report", kReportInside), fmt::arg("rounds", tenths_of_second(time_for_leftovers(job))),
                      fmt::arg("rounds_after_sigterm", tenths_of_second(job.kill_grace))),
          kScriptInside};
}

// Any user in the container may use these files. Other accounts of the machine cannot pass through the client's folder.
void write_first_process_files(const Job& job, const ContainerHandle& handle) {
  const auto write = [](const std::string& path, std::string_view text, mode_t mode) {
    const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    os::write_at(file, 0, text);
    os::checked(::fchmod(file.get(), mode), "cannot open a file to the container");
  };
  write(strict_script_path(handle), with_strict_substitutions(text_to_run(job.script)), 0644);
  write(pipe_test_path(handle), with_pipes_made_invalid(job.script), 0644);
  write(report_path(handle), "", 0666);
}

FirstProcessReport read_first_process_report(const ContainerHandle& handle) {
  FirstProcessReport report;
  const std::string text = os::try_read_file(report_path(handle), 16 * kMiB).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view word = line.substr(0, line.find(' '));
    const std::string_view rest = trim(line.substr(word.size()));
    if (word == "killed") report.leftovers.killed.add(rest);
    if (word == "daemon") report.leftovers.killed_daemons.add(rest);
    if (word == "sigterm") report.got_sigterm = true;
    if (word == "lacks_pipefail") report.lacks_pipefail = true;
    if (const auto code = parse_integer(rest); word == "exit" && code) report.exit_code = static_cast<int>(*code);
  }
  return report;
}

}  // namespace dagward::worker
