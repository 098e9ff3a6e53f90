#include "cli/framework/command.hpp"

#include <fmt/core.h>

#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::cli {

std::optional<std::string> Arguments::find(const std::string& name) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  const auto found = given_.find(name);
  return found == given_.end() ? std::vector<std::string>() : found->second;
}

std::optional<std::int64_t> Arguments::number(const std::string& name, std::int64_t least, std::int64_t most) const {
  if (!has(name)) return std::nullopt;
  const auto value = parse_integer(text(name));
  if (value && *value >= least && *value <= most) return value;
  throw CommandError(Exit::Usage, fmt::format("{} must be a whole number from {} to {}, not {}", name, least, most,
                                              in_quotes(text(name))));
}

std::optional<std::string> Arguments::absolute_path(const std::string& name) const {
  const auto path = find(name);
  if (path && !std::filesystem::exists(*path))
    throw CommandError(Exit::Failed, fmt::format("{}: there is no file {}", name, in_quotes(*path)));
  return path ? std::optional(os::absolute(*path).string()) : std::nullopt;
}

Variables Arguments::pairs(const std::string& name) const {
  Variables values;
  for (const std::string& pair : all(name)) {
    const std::size_t sign = pair.find('=');
    if (sign == 0 || sign == std::string::npos)
      throw CommandError(Exit::Usage, fmt::format("{} takes NAME=VALUE, not {}", name, in_quotes(pair)));
    if (find_unstorable(pair) != std::string::npos) throw CommandError(Exit::Failed, "an argument is not UTF-8 text");
    if (!values.emplace(pair.substr(0, sign), pair.substr(sign + 1)).second)
      throw CommandError(Exit::Usage, fmt::format("{} {} is given twice", name, one_line(pair.substr(0, sign))));
  }
  return values;
}

void Arguments::refuse_together(const std::string& one, const std::string& other) const {
  if (has(one) && has(other)) throw CommandError(Exit::Usage, fmt::format("give {} or {}, not both", one, other));
}

RunId Arguments::run() const {
  if (!has("RUN")) throw CommandError(Exit::Usage, "give a run's number, or --backfill ID");
  const auto id = parse_integer(text("RUN"));
  if (!id)
    throw CommandError(Exit::Usage, fmt::format("RUN must be a run's number, not {}; 'dagward runs' lists them",
                                                in_quotes(text("RUN"))));
  return *id;
}

std::optional<daemon::Home> Arguments::named_home() const {
  if (find("--home") == "") throw CommandError(Exit::Usage, "--home needs a folder");
  const std::string path = find("--home").value_or(os::environment("DAGWARD_HOME").value_or(""));
  return path.empty() ? std::nullopt : std::optional(daemon::Home(path));
}

daemon::ConfigFlags Arguments::config_flags() const {
  daemon::ConfigFlags flags;
  if (const std::string file = find("--config").value_or(os::environment("DAGWARD_CONFIG").value_or("")); !file.empty())
    flags.file = file;
  for (const std::string key : {"dags", "database", "workers", "listen"}) {
    if (const auto value = find("--" + key)) flags.values[key] = *value;
  }
  return flags;
}

daemon::Config Arguments::config() const {
  auto config = daemon::load_config(home(), config_flags());
  if (!config) throw CommandError(Exit::Failed, "the configuration is invalid:\n" + config.error());
  return std::move(*config);
}

DagPtr valid_dag(const std::string& path, const std::string& default_timezone) {
  const dagfile::Checked file = dagfile::check_file(path, default_timezone);
  if (!file.dag) throw CommandError(Exit::Failed, dagfile::render(file.diagnostics));
  return file.dag;
}

}  // namespace dagward::cli
