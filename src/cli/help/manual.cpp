#include <fmt/core.h>

#include "cli/help/describe.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::cli {
namespace {

constexpr std::string_view kPage = R"(.TH DAGWARD 1 "" "dagward {version}"
.nh
.ad l
.SH NAME
dagward \- run DAGs of commands on a schedule
.SH SYNOPSIS
.B dagward
.I COMMAND
.RI [ ARGUMENT ...]
.br
.B dagward
.BR \-\-help " | " \-\-version
.SH DESCRIPTION
{purpose}
It is one daemon with local workers, and keeps runs and cursors in PostgreSQL.
Commands reach the daemon through a socket in its home, which is open to root, the daemon's user and its group.
.PP
Every command takes these options:
{options}.SH COMMANDS
{commands}.SH EXIT STATUS
{statuses}
.SH ENVIRONMENT
.TP
.BR DAGWARD_HOME ", " DAGWARD_CONFIG
Stand for \fB\-\-home\fR and \fB\-\-config\fR.
.TP
.BI DAGWARD_ KEY
Overrides that key of the configuration file.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I /var/lib/dagward
The system's home: the control socket, the logs and the embedded database.
.TP
.I /etc/dagward/config.yaml
Its configuration. Any other home has its own \fIconfig.yaml\fR.
.TP
.I ~/.local/state/dagward
An ordinary user's home. A command that finds no daemon there tries the system's.
.SH SEE ALSO
The manual, with the keys of DAG files and of the configuration, is in \fI/usr/share/doc/dagward\fR,
or in \fIshare/doc/dagward\fR under another prefix.
)";

/// Escapes the text, so that roff reads no request in it and prints what can be pasted into a shell.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"},
                                                        {'"', "\\(dq"}, {'`', "\\(ga"}, {'~', "\\(ti"},
                                                        {'^', "\\(ha"}, {'\n', "\n\\&"}};
  std::string escaped = "\\&";
  for (const char each : text) escaped += escapes.contains(each) ? escapes.at(each) : std::string_view(&each, 1);
  return escaped;
}

std::string option_list(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options)
    text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(option.synopsis), roff(option.help));
  return text;
}

std::string section_of(const Command& command) {
  std::string synopsis = fmt::format("dagward {}", command.name);
  for (const Option& option : command.options) {
    if (!option.synopsis.starts_with("--")) synopsis += fmt::format(" {}", option.synopsis);
  }
  return fmt::format(".SS \"{}\"\n{}.\n{}.PP\n.RS\n.EX\n$ {}\n.EE\n.RE\n", roff(synopsis), roff(command.summary),
                     option_list(command.options), roff(command.example));
}

}  // namespace

std::string manual_page(std::span<const Command> commands) {
  std::string sections;
  for (const Command& command : commands) {
    if (command.run != nullptr) sections += section_of(command);
  }
  return fmt::format(fmt::runtime(kPage), fmt::arg("version", version()), fmt::arg("purpose", roff(kPurpose)),
                     fmt::arg("options", option_list(kCommonOptions)), fmt::arg("commands", sections),
                     fmt::arg("statuses", roff(kExitStatuses)));
}

}  // namespace dagward::cli
