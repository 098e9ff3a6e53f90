#pragma once

// The tokens and browser sessions that may use the API over TCP. Only the hash of each secret is kept.

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/states.hpp"
#include "dagward/model/time.hpp"

namespace dagward {

enum class Role : std::uint8_t { Viewer, Operator };
constexpr auto names_of(Role) { return names("viewer", "operator"); }

struct Token {
  std::string name;
  Role role = Role::Viewer;
  std::string hash;
  std::string created_by;
  Time created_at;
};

struct BrowserSession {
  std::string hash;
  std::optional<std::string> token;  ///< The token that signed it in, or none if a sign-in link did.
  std::string actor;
  Role role = Role::Viewer;
  Time expires_at;
};

struct Credentials {
  std::vector<Token> tokens;
  std::vector<BrowserSession> sessions;
};

/// Changes to the credentials that are stored together, in one transaction.
struct CredentialChanges {
  Credentials added;
  std::vector<std::string> revoked_tokens;  ///< Token names. A revoked token's sessions end with it.
  std::vector<std::string> ended_sessions;  ///< The hashes of the sessions to end.
};

}  // namespace dagward
