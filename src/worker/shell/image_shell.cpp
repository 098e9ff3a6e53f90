#include "worker/shell/image_shell.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "dagward/model/text.hpp"
#include "dagward/os/file.hpp"
#include "worker/shell/shell_text.hpp"

namespace dagward::worker {
namespace {

/// Runs the text in the strictest shell that the image has. Debian 12's sh lacks `pipefail`, and BusyBox's drops `-e`
/// inside `$(...)`. It sets no variable, since the task may have one of that name.
constexpr const char* kChooseShell = R"sh(
is_strict() {{ [ -z "$("$@" -e -o pipefail -c 'echo "$(false; echo no)"' || echo no)" ]; }}
is_strict {shell} && exec {shell} {options} -e -o pipefail "$0" 2>&1
is_strict {bash} -O inherit_errexit && exec {bash} {options} -e -o pipefail -O inherit_errexit "$0" 2>&1
{shell} -o pipefail -c : && exec {shell} {options} -e -o pipefail {strict_script} 2>&1
{shell} -n "$0" 2>&1 || exit
{shell} -n {pipe_test} && exec {shell} {options} -e "$0" 2>&1
echo {lacks_pipefail} >> {report}; exit 126
)sh";

std::string shell_words(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + shell_word(word);
  return text;
}

}  // namespace

void write_shell_files(std::string_view script, const ShellFiles& files) {
  const auto write = [](const std::string& path, std::string_view text, mode_t mode) {
    const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    os::write_at(file, 0, text);
    os::checked(::fchmod(file.get(), mode), "cannot open a file to the container");
  };
  write(files.strict_script, with_strict_substitutions(text_to_run(script)), 0644);
  write(files.pipe_test, with_pipes_made_invalid(script), 0644);
  write(files.report, "", 0666);
}

std::string launch_commands(const Interpreter& interpreter, const ShellFiles& files) {
  using enum Interpreter::Kind;
  const std::string program = interpreter.kind == Unnamed ? "/bin/sh" : shell_words(interpreter.program);
  const std::string options = shell_words(interpreter.options);
  const std::string strict_script = shell_word(files.strict_script);
  if (interpreter.kind == Other) return fmt::format(R"(exec 2>&1; exec {} {} "$0")", program, options);
  if (interpreter.kind == Sh && !interpreter.may_have_pipeline)
    return fmt::format("exec 2>&1; exec {} {} -e {}", program, options, strict_script);
  return fmt::format(kChooseShell, fmt::arg("strict_script", strict_script), fmt::arg("shell", program),
                     fmt::arg("bash", interpreter.kind == Bash ? program : "bash"), fmt::arg("options", options),
                     fmt::arg("pipe_test", shell_word(files.pipe_test)), fmt::arg("report", shell_word(files.report)),
                     fmt::arg("lacks_pipefail", kLacksPipefail));
}

}  // namespace dagward::worker
