#include "command.hpp"

#include <fmt/core.h>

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
  throw Stop(Exit::Usage,
             fmt::format("{} must be a whole number from {} to {}, not {}", name, least, most, in_quotes(text(name))));
}

void Arguments::refuse_together(const std::string& one, const std::string& other) const {
  if (has(one) && has(other)) throw Stop(Exit::Usage, fmt::format("give {} or {}, not both", one, other));
}

RunId Arguments::run() const {
  const auto id = parse_integer(text("RUN"));
  if (!id)
    throw Stop(Exit::Usage,
               fmt::format("RUN must be a run's number, not {}; 'dagward runs' lists them", in_quotes(text("RUN"))));
  return *id;
}

std::optional<daemon::Home> Arguments::named_home() const {
  if (find("--home") == "") throw Stop(Exit::Usage, "--home needs a folder");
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
  if (!config) throw Stop(Exit::Failed, "the configuration is invalid:\n" + config.error());
  return std::move(*config);
}

}  // namespace dagward::cli
