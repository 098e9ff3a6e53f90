#include "kubernetes/access/cluster_access.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "kubernetes/access/encodings.hpp"
#include "kubernetes/access/kubeconfig.hpp"
#include "kubernetes/access/server_address.hpp"

namespace dagward::kubernetes {
namespace {

ClusterAccess read_service_account(const os::Path& folder, const Variables& environment) {
  const auto host = environment.find("KUBERNETES_SERVICE_HOST");
  const auto port = environment.find("KUBERNETES_SERVICE_PORT");
  if (host == environment.end() || port == environment.end())
    throw std::runtime_error("KUBERNETES_SERVICE_HOST is not set, so this is no pod; name a kubeconfig");
  ClusterAccess access;
  access.server =
      server_at((host->second.contains(':') ? '[' + host->second + ']' : host->second) + ':' + port->second);
  access.server.proxy = proxy_from_environment(access.server.endpoint, environment);
  access.credentials.token = checked_token(read_access_file(folder / "token"), "its token");
  access.server.authorities = read_access_file(folder / "ca.crt");
  if (access.server.authorities.empty()) throw std::runtime_error("its ca.crt is empty");
  access.name_space = trim(read_access_file(folder / "namespace"));
  return access;
}

}  // namespace

Result<ClusterAccess> read_access(const AccessSource& source) {
  const bool is_in_pod = source.kubeconfig.empty();
  try {
    return is_in_pod ? read_service_account(source.service_account, source.environment)
                     : read_kubeconfig(source.kubeconfig, source.context, source.environment);
  } catch (const std::runtime_error& error) {
    const std::string what = is_in_pod ? "a pod's service account" : "the kubeconfig " + source.kubeconfig.string();
    return std::unexpected(one_line(fmt::format("cannot use {}: {}", what, error.what())));
  }
}

}  // namespace dagward::kubernetes
