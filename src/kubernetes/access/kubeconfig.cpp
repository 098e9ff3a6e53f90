#include "kubernetes/access/kubeconfig.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "kubernetes/access/encodings.hpp"
#include "kubernetes/access/server_address.hpp"

namespace dagward::kubernetes {
namespace {

constexpr std::string_view kPluginApiGroup = "client.authentication.k8s.io/";

/// A map in a kubeconfig. A value may be a credential, so no message repeats one.
class KubeconfigMap {
 public:
  KubeconfigMap(const YAML::Node& node, std::string_view name) : node_(node) {
    if (!node.IsMap() && !node.IsNull()) throw std::runtime_error(fmt::format("{} must be a map", name));
    if (has("<<")) throw std::runtime_error("merging with '<<' is not supported");
  }

  /// Returns null for a key that is absent.
  [[nodiscard]] YAML::Node at(std::string_view key) const {
    std::optional<YAML::Node> found;
    for (const auto& entry : node_) {
      if (entry.first.Scalar() != key) continue;
      if (found)
        throw std::runtime_error(fmt::format("'{}' is there twice, on line {}", key, entry.first.Mark().line + 1));
      found.emplace(entry.second);
    }
    return found.value_or(YAML::Node(YAML::NodeType::Null));
  }

  /// Tools write an empty text, list or map for what is not set.
  [[nodiscard]] bool has(std::string_view key) const {
    const YAML::Node value = at(key);
    return value.IsScalar() ? !value.Scalar().empty() : value.size() > 0;
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    const YAML::Node value = at(key);
    if (!value.IsScalar() && !value.IsNull()) throw std::runtime_error(fmt::format("'{}' must be a text", key));
    return value.Scalar();
  }

  [[nodiscard]] bool flag(std::string_view key) const {
    bool value = false;
    if (has(key) && !YAML::convert<bool>::decode(at(key), value))
      throw std::runtime_error(fmt::format("'{}' must be true or false", key));
    return value;
  }

  [[nodiscard]] KubeconfigMap map(std::string_view key) const { return {at(key), in_quotes(key)}; }

  [[nodiscard]] YAML::Node list(std::string_view key) const {
    const YAML::Node value = at(key);
    if (!value.IsSequence() && !value.IsNull()) throw std::runtime_error(fmt::format("'{}' must be a list", key));
    return value;
  }

  [[nodiscard]] std::vector<KubeconfigMap> maps(std::string_view key) const {
    std::vector<KubeconfigMap> items;
    for (const YAML::Node& item : list(key)) items.emplace_back(item, fmt::format("each item of '{}'", key));
    return items;
  }

 private:
  YAML::Node node_;
};

/// `kind` is `context`, `cluster` or `user`.
std::vector<std::string> entry_names(const KubeconfigMap& file, const std::string& kind) {
  std::vector<std::string> names;
  for (const KubeconfigMap& entry : file.maps(kind + 's')) names.push_back(entry.text("name"));
  return names;
}

std::string choice_of(std::vector<std::string> names) {
  for (std::string& name : names) name = in_quotes(name);
  return names.empty() ? "it has none" : "it has " + some_of(names);
}

KubeconfigMap named_entry(const KubeconfigMap& file, const std::string& kind, const std::string& name) {
  const std::vector<std::string> names = entry_names(file, kind);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw std::runtime_error(fmt::format("there is no {} {}; {}", kind, in_quotes(name), choice_of(names)));
  if (std::ranges::count(names, name) > 1)
    throw std::runtime_error(fmt::format("more than one {} is named {}", kind, in_quotes(name)));
  return file.maps(kind + 's').at(static_cast<std::size_t>(found - names.begin())).map(kind);
}

std::string current_context(const KubeconfigMap& file) {
  if (file.has("current-context")) return file.text("current-context");
  const std::vector<std::string> names = entry_names(file, "context");
  if (names.size() != 1) throw std::runtime_error("'current-context' must name a context; " + choice_of(names));
  return names.front();
}

/// Returns what `KEY-data` holds, or else the file that `KEY` names.
std::string pem_in(const KubeconfigMap& map, const std::string& key, const os::Path& folder) {
  std::optional<std::string> pem;
  if (map.has(key + "-data")) {
    pem = from_base64(map.text(key + "-data"));
    if (!pem || !pem->contains("-----BEGIN "))
      throw std::runtime_error(fmt::format("'{}-data' is not PEM in base64", key));
  } else if (map.has(key)) {
    const std::string name = map.text(key);
    // Otherwise the message about a missing file would show a key.
    if (name.contains("-----BEGIN ") || name.starts_with(to_base64("-----BEGIN").substr(0, 12)))
      throw std::runtime_error(fmt::format("'{0}' must name a file; the content goes in '{0}-data', in base64", key));
    pem = read_access_file(folder / name);
    if (!pem->contains("-----BEGIN "))
      throw std::runtime_error(fmt::format("the file that '{}' names is not PEM", key));
  }
  return pem.value_or("");
}

ApiServer server_in(const KubeconfigMap& cluster, const os::Path& folder, const Variables& environment) {
  if (!cluster.has("server")) throw std::runtime_error("the cluster has no 'server'");
  ApiServer server = server_at(cluster.text("server"));
  if (cluster.has("tls-server-name")) server.tls_name = unbracketed(trim(cluster.text("tls-server-name")));
  server.authorities = pem_in(cluster, "certificate-authority", folder);
  server.is_verified = !cluster.flag("insecure-skip-tls-verify");
  if (!server.is_verified && !server.authorities.empty())
    throw std::runtime_error("the cluster has both a certificate authority and 'insecure-skip-tls-verify'; remove one");
  server.proxy = cluster.has("proxy-url") ? proxy_at(cluster.text("proxy-url"), "'proxy-url'")
                                          : proxy_from_environment(server.endpoint, environment);
  return server;
}

Credentials credentials_in(const KubeconfigMap& user, const os::Path& folder) {
  if (user.has("auth-provider"))
    throw std::runtime_error("'auth-provider' is not supported; use 'exec' with the provider's credential plugin");
  for (const char* key : {"username", "password", "as", "as-uid", "as-groups", "as-user-extra"}) {
    if (user.has(key))
      throw std::runtime_error(
          fmt::format("'{}' is not supported; use a token, a client certificate or 'exec' of the account itself", key));
  }
  Credentials credentials{.certificate = pem_in(user, "client-certificate", folder),
                          .key = pem_in(user, "client-key", folder)};
  if (credentials.certificate.empty() != credentials.key.empty())
    throw std::runtime_error("the user needs both 'client-certificate' and 'client-key', or neither");
  if (user.has("tokenFile")) {
    const os::Path file = folder / user.text("tokenFile");
    credentials.token = checked_token(read_access_file(file), "the token in " + file.string());
  } else if (user.has("token")) {
    credentials.token = checked_token(user.text("token"), "'token'");
  }
  return credentials;
}

/// Aliases can make a small text endless, so only `budget` values are converted.
Json extension_as_json(const YAML::Node& node, int& budget) {  // NOLINT(misc-no-recursion)
  if (--budget < 0) throw std::runtime_error("the cluster's extension for 'exec' is too large");
  Json value = node.IsMap() ? Json::object() : node.IsSequence() ? Json::array() : Json();
  for (const auto& each : node) {
    if (node.IsMap())
      value[each.first.Scalar()] = extension_as_json(each.second, budget);
    else
      value.push_back(extension_as_json(each, budget));
  }
  if (!node.IsScalar()) return value;
  const bool is_plain = node.Tag() == "?";
  return is_plain && Json::accept(node.Scalar()) ? Json::parse(node.Scalar()) : Json(node.Scalar());
}

Json cluster_info(const KubeconfigMap& cluster, const ApiServer& server) {
  Json info{{"server", server.url}};
  for (const char* key : {"tls-server-name", "proxy-url"}) {
    if (cluster.has(key)) info[key] = cluster.text(key);
  }
  if (!server.is_verified) info["insecure-skip-tls-verify"] = true;
  if (!server.authorities.empty()) info["certificate-authority-data"] = to_base64(server.authorities);
  for (const KubeconfigMap& extension : cluster.maps("extensions")) {
    int budget = 500;
    if (extension.text("name") == fmt::format("{}exec", kPluginApiGroup))
      info["config"] = extension_as_json(extension.at("extension"), budget);
  }
  return info;
}

CredentialPlugin plugin_in(const KubeconfigMap& exec, const os::Path& folder, const Variables& environment) {
  CredentialPlugin plugin{
      .api_version = exec.text("apiVersion"), .env = environment, .install_hint = exec.text("installHint")};
  if (plugin.api_version != fmt::format("{}v1", kPluginApiGroup) &&
      plugin.api_version != fmt::format("{}v1beta1", kPluginApiGroup))
    throw std::runtime_error(fmt::format("the 'apiVersion' of 'exec' must be {}v1 or v1beta1", kPluginApiGroup));
  if (exec.text("interactiveMode") == "Always")
    throw std::runtime_error("'exec' has 'interactiveMode: Always', and the daemon has no terminal");
  const std::string command = exec.text("command");
  if (command.empty()) throw std::runtime_error("'exec' has no 'command'");
  plugin.argv = {command.contains('/') ? (folder / command).lexically_normal().string() : command};
  for (const YAML::Node& argument : exec.list("args")) {
    if (!argument.IsScalar()) throw std::runtime_error("each item of 'args' must be a text");
    plugin.argv.push_back(argument.Scalar());
  }
  for (const KubeconfigMap& variable : exec.maps("env")) plugin.env[variable.text("name")] = variable.text("value");
  return plugin;
}

YAML::Node parse_kubeconfig(const std::string& text) {
  // yaml-cpp refuses the pairs of escapes that JSON has for some characters, so JSON is written again without them.
  const Json json = Json::parse(text, [](int depth, auto, const auto&) { return depth < 50; }, false);
  try {
    return YAML::Load(json.is_object() ? json_text(json) : text);
  } catch (const YAML::Exception& error) {
    // What follows a colon in the parser's message is taken from the file.
    throw std::runtime_error(
        fmt::format("line {} is not YAML: {}", error.mark.line + 1, split(error.msg, ':').front()));
  }
}

}  // namespace

ClusterAccess read_kubeconfig(const os::Path& path, const std::string& context, const Variables& environment) {
  const os::Path folder = os::absolute(path).parent_path();
  const KubeconfigMap file(parse_kubeconfig(read_access_file(path)), "a kubeconfig");
  ClusterAccess access{.context = context.empty() ? current_context(file) : context};
  const KubeconfigMap chosen = named_entry(file, "context", access.context);
  access.name_space = chosen.has("namespace") ? chosen.text("namespace") : "default";
  const KubeconfigMap cluster = named_entry(file, "cluster", chosen.text("cluster"));
  access.server = server_in(cluster, folder, environment);
  if (!chosen.has("user"))
    throw std::runtime_error(fmt::format("the context {} has no 'user'", in_quotes(access.context)));

  const KubeconfigMap user = named_entry(file, "user", chosen.text("user"));
  access.credentials = credentials_in(user, folder);
  // Like kubectl, this runs no plugin for a user who has other credentials.
  if (user.has("exec") && access.credentials == Credentials{}) {
    const KubeconfigMap exec = user.map("exec");
    access.plugin = plugin_in(exec, folder, environment);
    Json info{
        {"apiVersion", access.plugin->api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
    if (exec.flag("provideClusterInfo")) info["spec"]["cluster"] = cluster_info(cluster, access.server);
    access.plugin->env["KUBERNETES_EXEC_INFO"] = json_text(info);
  }
  return access;
}

}  // namespace dagward::kubernetes
