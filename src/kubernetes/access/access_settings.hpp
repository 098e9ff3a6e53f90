#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/definition/dag.hpp"
#include "dagward/os/tcp.hpp"

namespace dagward::kubernetes {

/// An HTTP proxy, which is asked for a tunnel with CONNECT.
struct Proxy {
  os::Endpoint endpoint;
  std::string authorization;  ///< The value of `Proxy-Authorization`, if the proxy's URL has a user.

  bool operator==(const Proxy&) const = default;
};

/// Where the API server is, and how to know that it is the right one.
struct ApiServer {
  std::string url;        ///< As it was written, for messages.
  os::Endpoint endpoint;  ///< It always has a port.
  std::string path_prefix;
  std::string tls_name;     ///< The name or address that the server's certificate must have.
  std::string authorities;  ///< Certificates in PEM. With none, the system's are trusted.
  bool is_verified = true;
  std::optional<Proxy> proxy;

  bool operator==(const ApiServer&) const = default;
};

/// What proves who the client is. The certificate and its key are in PEM.
struct Credentials {
  std::string token;
  std::string certificate;
  std::string key;

  bool operator==(const Credentials&) const = default;
};

/// A program that prints credentials: `exec` in a kubeconfig.
struct CredentialPlugin {
  std::string api_version;
  std::vector<std::string> argv;
  Variables env;  ///< All of its variables, `KUBERNETES_EXEC_INFO` among them.
  std::string install_hint;

  bool operator==(const CredentialPlugin&) const = default;
};

/// All that it takes to call a cluster.
struct ClusterAccess {
  ApiServer server;
  std::string context;     ///< The name of the kubeconfig's context. It is empty in a pod.
  std::string name_space;  ///< That of the context, or of the daemon's own pod, or else `default`.
  Credentials credentials;
  std::optional<CredentialPlugin> plugin;  ///< If there is one, `credentials` is empty.

  bool operator==(const ClusterAccess&) const = default;
};

}  // namespace dagward::kubernetes
