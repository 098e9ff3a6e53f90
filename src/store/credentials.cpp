#include "dagward/store/credentials.hpp"

#include "store/tables.hpp"

namespace dagward::store {

// clang-format off
template <>
struct Table<Token> {
  static constexpr std::string_view kName = "tokens", kKey = "name";
  static constexpr void columns(auto visit) {
    using T = Token;
    visit("name", &T::name); visit("role", &T::role); visit("hash", &T::hash); visit("created_by", &T::created_by);
    visit("created_at", &T::created_at);
  }
};

template <>
struct Table<BrowserSession> {
  static constexpr std::string_view kName = "browser_sessions", kKey = "hash";
  static constexpr void columns(auto visit) {
    using T = BrowserSession;
    visit("hash", &T::hash); visit("token", &T::token); visit("actor", &T::actor); visit("role", &T::role);
    visit("expires_at", &T::expires_at);
  }
};
// clang-format on

Credentials read_credentials(SharedConnection& connection) {
  return connection.use(
      [](Connection& turn) { return Credentials{fetch<Token>(turn, ""), fetch<BrowserSession>(turn, "")}; });
}

void write_credentials(SharedConnection& connection, const CredentialChanges& changes) {
  const std::vector<Statement> statements{
      {"DELETE FROM tokens WHERE name = ANY ($1)", {array_cell(changes.revoked_tokens)}},
      {"DELETE FROM browser_sessions WHERE hash = ANY ($1)", {array_cell(changes.ended_sessions)}},
      upsert<Token>(changes.added.tokens),
      upsert<BrowserSession>(changes.added.sessions)};
  connection.use([&](Connection& turn) { return turn.pipeline(statements); });
}

}  // namespace dagward::store
