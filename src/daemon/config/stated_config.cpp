#include "dagward/daemon/stated_config.hpp"

#include <fmt/core.h>

#include <system_error>

#include "daemon/config/config_keys.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

bool names_secret(const dagfile::Node& node) { return node.text.contains("${"); }

void read_channel_names(const dagfile::Value& map, ConfigDraft& draft) {
  for (const dagfile::Entry& entry : map.entries("ops: {type: slack, url: ...}"))
    map.key_of(entry).id(draft.config.channels.emplace_back().name);
}

void read_run_volume(const dagfile::Value& map, ConfigDraft& draft) {
  const dagfile::Entry* claim = map.node().find("run_volume");
  draft.config.kubernetes.emplace().run_volume = claim != nullptr ? claim->value->text : "";
}

bool is_about_dags(std::string_view key) {
  return key == "pools" || key == "timezone" || key == "memory_budget" || key == "kubernetes";
}

/// The other keys stay in the table, so that a misspelt one, or a file that is no configuration, is still refused.
std::vector<dagfile::Key<ConfigDraft>> keys_about_dags() {
  std::vector<dagfile::Key<ConfigDraft>> keys(config_keys().begin(), config_keys().end());
  for (auto& key : keys) {
    if (!is_about_dags(key.name)) key.read = [](const dagfile::Value&, ConfigDraft&) {};
    if (key.name == "channels") key.read = read_channel_names;
    if (key.name == "kubernetes") key.read = read_run_volume;
  }
  return keys;
}

void read_stated_keys(dagfile::SourceFile& source, ConfigDraft& draft) {
  const dagfile::Document document(source);
  if (document.root() == nullptr) return;
  dagfile::Node root = *document.root();
  dagfile::Node pools;
  const dagfile::Node largest_pool{.text = "1000000"};
  for (dagfile::Entry& entry : root.entries) {
    if (entry.key->text != "pools") continue;
    entry.value = &(pools = *entry.value);
    // A size that a secret gives may be any.
    for (dagfile::Entry& pool : pools.entries) pool.value = names_secret(*pool.value) ? &largest_pool : pool.value;
  }
  std::erase_if(root.entries, [](const dagfile::Entry& entry) {
    return entry.key->text.starts_with("x-") || (is_about_dags(entry.key->text) && names_secret(*entry.value));
  });
  dagfile::Value(source, root, "the configuration").keys<ConfigDraft>(keys_about_dags(), draft, "workers: 8");
}

}  // namespace

Result<StatedConfig> read_stated_config(const os::Path& path) try {
  ConfigDraft draft;
  std::string errors;
  dagfile::SourceFile file(path, os::read_file(path, dagfile::kLargestFile + 1));
  read_stated_keys(file, draft);
  // The line itself is left out, since it may hold a password.
  for (const dagfile::Diagnostic& mistake : file.diagnostics()) errors += "\n" + mistake.headline();
  for (const auto& key : config_keys()) {
    const std::string variable = "DAGWARD_" + upper_ascii(key.name);
    const std::string value = is_about_dags(key.name) ? os::environment(variable).value_or("") : "";
    if (value.empty()) continue;
    dagfile::SourceFile line(variable, fmt::format("{}: {}", key.name, value));
    read_stated_keys(line, draft);
    for (const dagfile::Diagnostic& mistake : line.diagnostics())
      errors += fmt::format("\n{}: {}", variable, mistake.message);
  }
  if (!errors.empty()) return std::unexpected(errors.substr(1));

  const Config& config = draft.config;
  StatedConfig stated{config.timezone,
                      {.pools = config.pools,
                       .has_cluster = config.kubernetes.has_value(),
                       .has_run_volume = config.kubernetes && !config.kubernetes->run_volume.empty()}};
  for (const alert::Channel& channel : config.channels) stated.offers.channels.push_back(channel.name);
  if (config.memory_budget > 0) stated.offers.memory_budget = config.memory_budget;
  return stated;
} catch (const std::system_error& error) {
  return std::unexpected(error.what());
}

}  // namespace dagward::daemon
