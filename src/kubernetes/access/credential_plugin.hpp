#pragma once

#include <stop_token>

#include "kubernetes/access/access_settings.hpp"

namespace dagward::kubernetes {

struct IssuedCredentials {
  Credentials credentials;
  std::optional<Time> expires_at;
};

/// Runs the plugin, and blocks until it has ended. If `patience` runs out or a stop is requested, the plugin is killed
/// with its process group.
Result<IssuedCredentials> run_plugin(const CredentialPlugin& plugin, Duration patience, const std::stop_token& stop);

}  // namespace dagward::kubernetes
