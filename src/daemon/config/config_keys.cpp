#include "daemon/config/config_keys.hpp"

#include <deque>

#include "daemon/config/channel_keys.hpp"
#include "daemon/config/git_keys.hpp"
#include "daemon/config/kubernetes_keys.hpp"
#include "dagward/dagfile/container.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::daemon {
namespace {

using dagfile::Key;
using dagfile::Value;

constexpr int kMostWorkers = 10'000;

void read_path(const Value& value, const os::Path& base, os::Path& path) {
  if (std::string text; value.nonempty_text(text)) path = os::absolute(base / text);
}

void read_database(const Value& value, ConfigDraft& draft) {
  std::string& url = draft.config.database;
  if (!value.nonempty_text(url)) return;
  if (url == "embedded") {
    url.clear();
  } else if (!url.starts_with("postgresql://") && !url.starts_with("postgres://") &&
             (!url.contains('=') || url.contains("://"))) {
    value.report_must("be 'embedded', or a URL like postgresql://USER@HOST/NAME");
  }
}

void read_timezone(const Value& value, ConfigDraft& draft) {
  if (!value.nonempty_text(draft.config.timezone)) return;
  if (const auto zone = schedule::find_zone(draft.config.timezone); !zone) value.report(zone.error());
}

void read_pass_env(const Value& value, ConfigDraft& draft) {
  draft.config.pass_env.clear();
  value.each(draft.config.pass_env, &Value::variable_name);
}

void read_shared_env(const Value& map, ConfigDraft& draft) {
  for (const dagfile::Entry& entry : map.entries("NAME: value")) {
    std::string name;
    const Value value = map.value_of(entry);
    if (!map.key_of(entry).variable_name(name) || !value.text(draft.config.env[name])) continue;
    if (name.starts_with("DAGWARD_"))
      map.key_of(entry).report("names that start with 'DAGWARD_' are set by Dagward itself");
    if (value.node().text.contains("${{"))
      value.report("references such as ${{ params.NAME }} work only in a DAG file");
    if (name.size() + value.node().text.size() + 2 > kArgumentLimit)
      value.report("this is over Linux's limit of 128KiB for a variable");
  }
}

void read_pools(const Value& map, ConfigDraft& draft) {
  draft.config.pools.clear();
  for (const dagfile::Entry& entry : map.entries("database: 4")) {
    if (std::string name; map.key_of(entry).id(name))
      map.value_of(entry).integer(draft.config.pools[name], 1, 1'000'000);
  }
}

void read_listen(const Value& value, ConfigDraft& draft) {
  std::string text;
  if (!value.text(text)) return;
  auto& endpoint = draft.config.listen = text == "off" ? std::nullopt : os::parse_endpoint(text);
  if (text != "off" && (!endpoint || !endpoint->port))
    value.report_must("be 'off', or HOST:PORT, such as 127.0.0.1:8780, or 0.0.0.0:8780 for every interface");
}

void read_public_url(const Value& value, ConfigDraft& draft) {
  std::string text;
  if (!value.nonempty_text(text)) return;
  text = lower_ascii(text);
  if (text.ends_with('/')) text.pop_back();
  const std::string scheme = text.starts_with("https://") ? "https://" : "http://";
  auto endpoint = text.starts_with(scheme) ? os::parse_endpoint(text.substr(scheme.size())) : std::nullopt;
  if (!endpoint) return value.report_must("be like https://dagward.example.com: http or https, a host, and no path");
  if (endpoint->port == (scheme == "https://" ? 443 : 80)) endpoint->port.reset();
  draft.config.public_url = scheme + endpoint->text();
}

void read_allowed_hosts(const Value& list, ConfigDraft& draft) {
  draft.config.allowed_hosts.clear();
  for (const Value& value : list.items()) {
    const auto endpoint = os::parse_endpoint(value.node().text);
    if (!endpoint || endpoint->port) value.report_must("list host names, with no scheme, port or wildcard");
    if (endpoint) draft.config.allowed_hosts.push_back(endpoint->host);
  }
}

void read_on_sigterm(const Value& value, ConfigDraft& draft) {
  const auto mode = from_name<StopMode>(value.node().text);
  if (!mode || mode == StopMode::Cancel) value.report_must("be detach or drain");
  draft.config.on_sigterm = mode.value_or(StopMode::Detach);
}

void read_heartbeat_url(const Value& value, ConfigDraft& draft) {
  if (!value.nonempty_text(draft.config.heartbeat_url)) return;
  if (const auto problem = alert::url_problem(draft.config.heartbeat_url, false)) value.report_must(*problem);
}

/// A list may also be given as text with spaces, since an environment variable cannot hold a list.
void read_words(const Value& value, std::vector<std::string>& out,
                void (*read_list)(const Value&, std::vector<std::string>&)) {
  const dagfile::Node& node = value.node();
  if (node.kind != dagfile::Node::Kind::Text || node.null) return read_list(value, out);
  std::deque<dagfile::Node> words;
  dagfile::Node list{.kind = dagfile::Node::Kind::List};
  for (const std::string_view word : split_words(node.text)) {
    list.items.push_back(&words.emplace_back(node));
    words.back().text = word;
  }
  read_list(Value(value.source(), list, "container_args"), out);
}

void read_command(const Value& list, std::vector<std::string>& command) {
  command.clear();
  list.each(command, &Value::nonempty_text);
}

// clang-format off
constexpr auto kKeys = std::to_array<Key<ConfigDraft>>({
    {"dags",          [](const Value& v, ConfigDraft& d) { read_path(v, d.base, d.config.dags); }},
    {"git",           read_git},
    {"schedules",     [](const Value& v, ConfigDraft& d) { v.boolean(d.config.schedules); }},
    {"env",           read_shared_env},
    {"database",      read_database},
    {"workers",       [](const Value& v, ConfigDraft& d) { v.integer(d.config.workers, 1, kMostWorkers); }},
    {"pools",         read_pools},
    {"listen",        read_listen},
    {"public_url",    read_public_url},
    {"allowed_hosts", read_allowed_hosts},
    {"timezone",      read_timezone},
    {"pass_env",      read_pass_env},
    {"secrets_dir",   [](const Value& v, ConfigDraft& d) { read_path(v, d.base, d.config.secrets_dir); }},
    {"memory_budget", [](const Value& v, ConfigDraft& d) { v.size(d.config.memory_budget, kMiB); }},
    {"max_log_size",  [](const Value& v, ConfigDraft& d) { v.size(d.config.max_log_size, 1000); }},
    {"retention",     [](const Value& v, ConfigDraft& d) { v.duration(d.config.retention, 1s); }},
    {"min_free_disk", [](const Value& v, ConfigDraft& d) { v.size(d.config.min_free_disk, 0); }},
    {"on_sigterm",    read_on_sigterm},
    {"channels",      read_channels},
    {"remind_every",  [](const Value& v, ConfigDraft& d) { v.duration(d.config.remind_every, 1s); }},
    {"heartbeat_url", read_heartbeat_url},
    {"heartbeat_every", [](const Value& v, ConfigDraft& d) { v.duration(d.config.heartbeat_every, 100ms); }},
    {"container_engine", [](const Value& v, ConfigDraft& d) { read_words(v, d.config.container_engine, read_command); }},
    {"container_args", [](const Value& v, ConfigDraft& d) { read_words(v, d.config.container_args, dagfile::read_container_args); }},
    {"kubernetes",    read_kubernetes},
});
// clang-format on

}  // namespace

std::span<const Key<ConfigDraft>> config_keys() { return kKeys; }

}  // namespace dagward::daemon
