#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <system_error>

#include "daemon/config/config_keys.hpp"
#include "daemon/config/git_keys.hpp"
#include "daemon/config/kubernetes_keys.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

using dagfile::Node;
using dagfile::SourceFile;
using dagfile::Value;

/// Copies a YAML tree, and replaces each `${NAME}` in it with the secret of that name.
class SecretExpander {
 public:
  SecretExpander(SourceFile& source, os::Path secrets_dir) : source_(source), secrets_dir_(std::move(secrets_dir)) {}

  const Node& of(const Node& original) {  // NOLINT(misc-no-recursion): a file's depth is bounded.
    Node& node = nodes_.emplace_back(original);
    node.text = expand(original);
    for (const Node*& item : node.items) item = &of(*item);
    for (dagfile::Entry& entry : node.entries) {
      if (entry.key->text == "run" && entry.value->kind == Node::Kind::Text) {
        lend_secrets(entry.value->text);
      } else {
        entry.value = &of(*entry.value);
      }
    }
    return node;
  }

  [[nodiscard]] const std::vector<std::string>& secrets() const { return secrets_; }
  [[nodiscard]] const Variables& lent() const { return lent_; }

 private:
  /// No value is pasted into shell code: there `${NAME}` stays as it is, and the shell gets the secret as a variable.
  void lend_secrets(std::string_view script) {
    for (const std::string_view part : split(script, '$')) {
      const std::string name(part.starts_with('{') ? part.substr(1, part.find('}') - 1) : "");
      if (const auto value =
              is_variable_name(name) ? read_secret(secrets_dir_, name) : Result<std::string>(std::unexpect))
        lent_[name] = secrets_.emplace_back(*value);
    }
  }

  std::string expand(const Node& node) {
    std::string text;
    std::string_view rest = node.text;
    for (std::size_t start = 0; (start = rest.find("${")) != std::string_view::npos;) {
      const std::size_t end = rest.find('}', start);
      const std::string name(rest.substr(start + 2, end - start - 2));
      const bool is_escaped = start > 0 && rest[start - 1] == '$';
      const bool is_secret = !is_escaped && end != std::string_view::npos && is_variable_name(name);
      text += rest.substr(0, is_escaped ? start - 1 : start);
      text += is_secret ? secret(node, name) : "${";
      rest.remove_prefix(is_secret ? end + 1 : start + 2);
    }
    return text.append(rest);
  }

  std::string secret(const Node& node, const std::string& name) {
    const auto value = read_secret(secrets_dir_, name);
    if (!value) source_.report(node.offset, value.error());
    return value ? secrets_.emplace_back(*value) : "";
  }

  SourceFile& source_;
  os::Path secrets_dir_;
  std::deque<Node> nodes_;
  std::vector<std::string> secrets_;
  Variables lent_;
};

bool may_hold_secret(std::string_view line) {
  const std::string lower = lower_ascii(line);
  return std::ranges::any_of(names("://", "password", "database", "key", "token", "url", "auth", "run", "secret", "@"),
                             [&](auto word) { return lower.contains(word); });
}

std::string variable_for(std::string_view key) { return "DAGWARD_" + upper_ascii(key); }

/// Reads a flag's or a variable's text as the file's value for that key would be read.
void read_override(const dagfile::Key<ConfigDraft>& key, const std::string& origin, std::string text,
                   ConfigDraft& draft, std::vector<std::string>& errors) {
  Node node{.text = text};
  std::deque<Node> items;
  if (key.name == "pass_env" || key.name == "allowed_hosts") {
    node.kind = Node::Kind::List;
    std::ranges::replace(text, ',', ' ');
    for (const std::string_view word : split_words(text))
      node.items.push_back(&items.emplace_back(Node{.text = std::string(word)}));
  }
  // A map can only be written as YAML: `{database: 4}`.
  const bool is_map = key.name == "pools" || key.name == "env" || key.name == "kubernetes" ||
                      (key.name == "git" && text.starts_with('{'));
  SourceFile source(origin, is_map ? text : "");
  const dagfile::Document document(source);
  key.read(Value(source, is_map && document.root() != nullptr ? *document.root() : node, key.name), draft);
  for (const dagfile::Diagnostic& mistake : source.diagnostics())
    errors.push_back(fmt::format("{}: {}", origin, mistake.message));
}

/// Returns the keys whose values have been set by this call.
std::set<std::string_view> read_overrides(const ConfigFlags& flags, ConfigDraft& draft,
                                          std::vector<std::string>& errors) {
  std::set<std::string_view> given;
  for (const auto& key : config_keys()) {
    const auto flag = flags.values.find(std::string(key.name));
    const std::string variable = os::environment(variable_for(key.name)).value_or("");
    if ((flag == flags.values.end() && variable.empty()) || (key.name == "git" && flags.values.contains("dags")))
      continue;
    given.insert(key.name);
    if (flag != flags.values.end()) {
      read_override(key, "--" + flag->first, flag->second, draft, errors);
    } else {
      read_override(key, variable_for(key.name), variable, draft, errors);
    }
  }
  if (given.contains("dags") && given.contains("git")) errors.emplace_back("set DAGWARD_DAGS or DAGWARD_GIT, not both");
  // Each of the two says where the DAGs are, so each overrides the other as well.
  if (given.contains("dags") || given.contains("git")) given.insert({"dags", "git"});
  return given;
}

void note_secrets_in_env(Config& config, const std::vector<std::string>& secrets) {
  for (const auto& [name, value] : config.env) {
    if (std::ranges::any_of(secrets, [&](const std::string& secret) { return value.contains(secret); }))
      config.secrets_in_env.push_back(name);
  }
}

/// Whoever may list the namespace's pods could read a secret in one.
void refuse_secrets_in_pod(const Node& root, SourceFile& source, const os::Path& secrets_dir) {
  const dagfile::Entry* cluster = root.find("kubernetes");
  const dagfile::Entry* pod = cluster != nullptr ? cluster->value->find("pod") : nullptr;
  if (pod == nullptr) return;
  SourceFile unreported("", std::string(source.text()));
  SecretExpander expansion(unreported, secrets_dir);
  expansion.of(*pod->value);
  if (!expansion.secrets().empty())
    source.report(pod->key->offset,
                  "'pod' cannot name a secret, since it would be in each pod's spec; put it in 'env'");
}

void read_config_file(const os::Path& path, const std::set<std::string_view>& overridden, ConfigDraft& draft,
                      std::vector<std::string>& errors) {
  SourceFile source(path, os::read_file(path, dagfile::kLargestFile + 1));
  const dagfile::Document document(source);
  draft.base = os::absolute(path).parent_path();
  SourceFile lookups(path, std::string(source.text()));
  std::vector<std::string> secrets;
  if (document.root() != nullptr) {
    Node root = *document.root();
    std::erase_if(root.entries, [&](const dagfile::Entry& entry) {
      return entry.key->text.starts_with("x-") || overridden.contains(entry.key->text);
    });
    check_git_as_written(source, root);
    const auto read = [&](const Node& map) {
      SecretExpander expansion(lookups, draft.config.secrets_dir);
      Value(source, expansion.of(map), "the configuration").keys(config_keys(), draft, "workers: 8");
      secrets.insert(secrets.end(), expansion.secrets().begin(), expansion.secrets().end());
      for (alert::Channel& channel : draft.config.channels) {
        channel.secrets = secrets;
        for (const auto& [name, value] : expansion.lent()) {
          if (!channel.argv.empty() && channel.argv.back().contains("${" + name + "}")) channel.env[name] = value;
        }
      }
    };
    // The folder of secrets is read first, because the other values may name secrets in it.
    if (const dagfile::Entry* folder = root.find("secrets_dir")) read({.kind = Node::Kind::Map, .entries = {*folder}});
    read(root);
    refuse_secrets_in_pod(root, source, draft.config.secrets_dir);
    note_secrets_in_env(draft.config, secrets);
  }
  const auto place = [](const dagfile::Diagnostic& mistake) { return std::pair(mistake.line, mistake.column); };
  const std::vector<dagfile::Diagnostic> missing = lookups.diagnostics();
  std::vector<dagfile::Diagnostic> others = source.diagnostics();
  // A value whose secret is missing also fails its other checks, and reporting those would only hide the cause.
  std::erase_if(others, [&](const auto& mistake) { return std::ranges::count(missing, place(mistake), place) > 0; });
  std::vector<dagfile::Diagnostic> mistakes;
  std::ranges::merge(missing, others, std::back_inserter(mistakes), {}, place, place);
  const auto lines = split(source.text(), '\n');
  for (dagfile::Diagnostic& mistake : mistakes) {
    mistake.message = logscan::Masker(secrets).masked(mistake.message);
    if (mistake.line > lines.size() || may_hold_secret(lines[mistake.line - 1])) mistake.excerpt.clear();
  }
  if (!mistakes.empty()) errors.emplace_back(trim(dagfile::render(mistakes)));
}

void give_environment(const Home& home, const Config& config, alert::Channel& channel) {
  std::vector<std::string> passed = config.pass_env;
  passed.insert(passed.end(), {"PATH", "HOME", "USER", "LANG"});
  for (const std::string& name : passed) {
    if (const auto value = os::environment(name)) channel.env.emplace(name, *value);
  }
  channel.env.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  channel.env.emplace("DAGWARD_HOME", home.root());
}

}  // namespace

Config default_config(const std::optional<os::Capacity>& capacity_of_tasks) {
  const os::Capacity own = os::usable_capacity();
  const os::Capacity other = capacity_of_tasks.value_or(own);
  return {.dags = os::absolute("dags"),
          .workers = 4 * std::min(own.cores, other.cores),
          .memory_budget = std::min(own.memory, other.memory) / 10 * 8};
}

Result<Config> load_config(const Home& home, const ConfigFlags& flags) {
  ConfigDraft draft{.config = default_config(flags.capacity_of_tasks)};
  std::vector<std::string> errors;
  const auto overridden = read_overrides(flags, draft, errors);
  try {
    const os::Path path = flags.file.value_or(home.default_config());
    if (flags.file || std::filesystem::exists(std::filesystem::symlink_status(path)))
      read_config_file(path, overridden, draft, errors);
  } catch (const std::system_error& error) {
    errors.emplace_back(error.what());
  }
  if (!errors.empty()) return std::unexpected(fmt::to_string(fmt::join(errors, "\n")));
  if (draft.config.git) draft.config.dags = os::absolute(home.live_tree() / draft.config.git->path);
  for (alert::Channel& channel : draft.config.channels) give_environment(home, draft.config, channel);
  if (draft.config.kubernetes) read_cluster_access(*draft.config.kubernetes);
  return std::move(draft.config);
}

Result<Config> load_daemon_config(const Home& home, const ConfigFlags& flags) {
  Result<Config> config = load_config(home, flags);
  if (!config || !config->kubernetes || config->kubernetes->access) return config;
  return std::unexpected("'kubernetes' cannot be used: " + config->kubernetes->access.error());
}

}  // namespace dagward::daemon
