#include "dagward/api/keyring.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>

#include "api/access/session_secret.hpp"
#include "dagward/model/text.hpp"

namespace dagward::api {
namespace {

using enum Refusal::Kind;

/// The prefix lets a person, or a scanner of leaked secrets, recognise a token.
constexpr std::string_view kTokenPrefix = "dagward_";
/// Each token may have this many sessions, and so may all links together. One more ends the oldest.
constexpr std::size_t kMostSessions = 100;
constexpr std::size_t kMostEndedSessions = 1000;

std::string new_secret() {
  std::array<unsigned char, 32> bytes{};
  if (::RAND_bytes(bytes.data(), bytes.size()) != 1) throw std::runtime_error("there is no source of random numbers");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// A secret has 256 random bits, so a quick hash with no salt is enough, and the time that a look-up takes tells
// nothing.
std::string hash_of(std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (::SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data()) == nullptr)
    throw std::runtime_error("SHA-256 is not available");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

Keyring::Keyring(Store store, const std::string& daemon_id)
    : store_(std::move(store)), cookie_name_("dagward_session_" + daemon_id.substr(0, 8)) {}

void Keyring::load(const Credentials& stored) {
  const std::scoped_lock lock(mutex_);
  for (const Token& token : stored.tokens) tokens_[token.hash] = token;
  for (const BrowserSession& session : stored.sessions) sessions_[session.hash] = session;
}

Answer<> Keyring::commit(const CredentialChanges& changes, const std::string& why) {
  if (auto stored = store_(changes); !stored) return stored;
  load(changes.added);
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> ending = changes.ended_sessions;
  for (const std::string& name : changes.revoked_tokens) {
    std::erase_if(tokens_, [&](const auto& each) { return each.second.name == name; });
    for (const auto& [hash, session] : sessions_) {
      if (session.token == name) ending.push_back(hash);
    }
  }
  for (const std::string& hash : ending) {
    sessions_.erase(hash);
    reasons_of_ended_[ended_.emplace_back(hash)] = why;
  }
  for (; ended_.size() > kMostEndedSessions; ended_.pop_front()) reasons_of_ended_.erase(ended_.front());
  return {};
}

std::optional<std::string> Keyring::why_ended(std::string_view secret) const {
  const std::string hash = hash_of(secret);
  const std::scoped_lock lock(mutex_);
  const auto found = reasons_of_ended_.find(hash);
  return found == reasons_of_ended_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Identity> Keyring::by_token(std::string_view secret) const {
  const std::string hash = hash_of(secret);
  const std::scoped_lock lock(mutex_);
  const auto found = tokens_.find(hash);
  if (found == tokens_.end()) return std::nullopt;
  return Identity{found->second.name, found->second.role, hash};
}

std::optional<Identity> Keyring::by_session(std::string_view secret, Time now) const {
  const std::string hash = hash_of(secret);
  const std::scoped_lock lock(mutex_);
  const auto found = sessions_.find(hash);
  if (found == sessions_.end() || found->second.expires_at <= now) return std::nullopt;
  return Identity{found->second.actor, found->second.role, hash};
}

bool Keyring::still_holds(const Identity& identity, Time now) const {
  const std::scoped_lock lock(mutex_);
  const auto session = sessions_.find(identity.hash);
  return session != sessions_.end() ? now < session->second.expires_at : tokens_.contains(identity.hash);
}

std::vector<Token> Keyring::tokens() const {
  std::vector<Token> all;
  const std::scoped_lock lock(mutex_);
  all.reserve(tokens_.size());
  for (const auto& [hash, token] : tokens_) all.push_back(token);
  std::ranges::sort(all, {}, &Token::name);
  return all;
}

std::optional<Token> Keyring::token_named(const std::string& name) const {
  const std::vector<Token> all = tokens();
  const auto found = std::ranges::find(all, name, &Token::name);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

Answer<Issued<Token>> Keyring::create_token(const std::string& name, Role role, const std::string& actor, Time now) {
  if (const auto problem = id_problem(name))
    return refuse(Invalid, fmt::format("{} cannot name a token: {}", in_quotes(name), *problem));
  const std::scoped_lock one_at_a_time(changing_);
  if (token_named(name))
    return refuse(Conflict,
                  fmt::format("there is a token {} already; revoke it first, or choose another name", in_quotes(name)));
  const std::string secret = std::string(kTokenPrefix) + new_secret();
  const Token token{name, role, hash_of(secret), actor, now};
  if (const auto stored = commit({.added = {.tokens = {token}}}); !stored) return std::unexpected(stored.error());
  return Issued<Token>{secret, token};
}

Answer<Token> Keyring::revoke_token(const std::string& name) {
  if (name.starts_with(kTokenPrefix) && by_token(name))
    return refuse(Invalid,
                  "give the token's name, and not its secret; this one's is " + in_quotes(by_token(name)->actor));
  const std::scoped_lock one_at_a_time(changing_);
  const auto token = token_named(name);
  if (!token)
    return refuse(NotFound, fmt::format("there is no token {}; 'dagward token list' has them", in_quotes(name)));
  const auto stored = commit({.revoked_tokens = {name}}, fmt::format("its token {} has been revoked", in_quotes(name)));
  if (!stored) return std::unexpected(stored.error());
  return *token;
}

Issued<Time> Keyring::make_link(const std::string& actor, Time now) {
  const std::string code = new_secret();
  const std::scoped_lock lock(mutex_);
  std::erase_if(links_, [&](const auto& each) { return each.second.expires_at <= now; });
  links_[hash_of(code)] = {actor, now + kLinkLife};
  return {code, now + kLinkLife};
}

std::optional<Keyring::Link> Keyring::find_link(const std::string& hash, Time now) const {
  const std::scoped_lock lock(mutex_);
  const auto found = links_.find(hash);
  return found == links_.end() || found->second.expires_at <= now ? std::nullopt : std::optional(found->second);
}

Answer<Issued<BrowserSession>> Keyring::open_session(BrowserSession session, Time now) {
  const std::string secret = SessionSecret{new_secret(), new_secret()}.whole();
  session.hash = hash_of(secret);
  session.expires_at = now + kSessionLife;
  CredentialChanges changes{.added = {.sessions = {session}}};
  std::vector<std::pair<Time, std::string>> siblings;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [hash, other] : sessions_) {
      if (other.expires_at <= now) {
        changes.ended_sessions.push_back(hash);
      } else if (other.token == session.token) {
        siblings.emplace_back(other.expires_at, hash);
      }
    }
  }
  if (siblings.size() >= kMostSessions) changes.ended_sessions.push_back(std::ranges::min(siblings).second);
  // A session that has expired has lost its cookie too, so only the oldest sibling can be told this.
  const auto stored = commit(changes, fmt::format("it was the oldest of over {} sign-ins", kMostSessions));
  if (!stored) return std::unexpected(stored.error());
  return Issued<BrowserSession>{secret, session};
}

// Each proof is checked twice: first so that a wrong one waits for nothing, and again once nothing can change.
Answer<std::optional<Issued<BrowserSession>>> Keyring::sign_in_by_token(std::string_view secret, Time now) {
  if (!by_token(secret)) return std::nullopt;
  const std::scoped_lock one_at_a_time(changing_);
  const auto who = by_token(secret);
  if (!who) return std::nullopt;
  return open_session({.token = who->actor, .actor = who->actor, .role = who->role}, now);
}

Answer<std::optional<Issued<BrowserSession>>> Keyring::sign_in_by_link(std::string_view code, Time now) {
  const std::string hash = hash_of(code);
  if (!find_link(hash, now)) return std::nullopt;
  const std::scoped_lock one_at_a_time(changing_);
  const auto link = find_link(hash, now);
  if (!link) return std::nullopt;
  auto session = open_session({.actor = link->actor, .role = Role::Operator}, now);
  const std::scoped_lock lock(mutex_);
  if (session) links_.erase(hash);
  return session;
}

Answer<> Keyring::sign_out(const Identity& identity) {
  const std::scoped_lock one_at_a_time(changing_);
  return commit({.ended_sessions = {identity.hash}}, "this browser has signed out");
}

Answer<std::size_t> Keyring::sign_out_everybody() {
  const std::scoped_lock one_at_a_time(changing_);
  CredentialChanges changes;
  {
    const std::scoped_lock lock(mutex_);
    links_.clear();
    for (const auto& [hash, session] : sessions_) changes.ended_sessions.push_back(hash);
  }
  const auto stored = commit(changes, "every browser has been signed out with 'dagward ui --sign-out'");
  if (!stored) return std::unexpected(stored.error());
  return changes.ended_sessions.size();
}

}  // namespace dagward::api
