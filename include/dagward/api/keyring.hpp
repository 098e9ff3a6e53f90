#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "dagward/model/answers/access.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::api {

/// Whom a secret stands for.
struct Identity {
  std::string actor;
  Role role = Role::Viewer;
  std::string hash;  ///< The hash of that secret. It is empty on the control socket, which needs no secret.
};

/// A secret that has just been made. It is never seen again.
template <class T>
struct Issued {
  std::string secret;
  T record;
};

/// Tokens, browser sessions and sign-in links. Checks are answered from memory, so they work while the database is
/// away, and a wrong secret costs it nothing. A change holds once it is stored. Any thread may call.
class Keyring {
 public:
  static constexpr Duration kSessionLife = std::chrono::days(30);
  static constexpr Duration kLinkLife = 10min;

  using Store = std::function<Answer<>(const CredentialChanges&)>;

  /// Cookies know nothing of ports, so `daemon_id` keeps those of two daemons on one host apart.
  Keyring(Store store, const std::string& daemon_id);

  /// Takes in what is stored, before any other call.
  void load(const Credentials& stored);

  [[nodiscard]] const std::string& cookie_name() const { return cookie_name_; }
  [[nodiscard]] std::optional<Identity> by_token(std::string_view secret) const;
  [[nodiscard]] std::optional<Identity> by_session(std::string_view secret, Time now) const;
  /// Says why a session's secret no longer holds, if it is among those that have ended lately.
  [[nodiscard]] std::optional<std::string> why_ended(std::string_view secret) const;
  [[nodiscard]] bool still_holds(const Identity& identity, Time now) const;

  /// They are sorted by name.
  [[nodiscard]] std::vector<Token> tokens() const;
  Answer<Issued<Token>> create_token(const std::string& name, Role role, const std::string& actor, Time now);
  /// Ends its browser sessions too.
  Answer<Token> revoke_token(const std::string& name);

  /// The code that signs one browser in as an operator, and its expiry. It is not stored, so a restart ends it too.
  Issued<Time> make_link(const std::string& actor, Time now);

  /// Both give nothing for a secret that is not valid.
  Answer<std::optional<Issued<BrowserSession>>> sign_in_by_token(std::string_view secret, Time now);
  Answer<std::optional<Issued<BrowserSession>>> sign_in_by_link(std::string_view code, Time now);
  Answer<> sign_out(const Identity& identity);
  /// Ends every browser session and every unused link, and gives the number of sessions.
  Answer<std::size_t> sign_out_everybody();

 private:
  struct Link {
    std::string actor;
    Time expires_at;
  };

  [[nodiscard]] std::optional<Token> token_named(const std::string& name) const;
  [[nodiscard]] std::optional<Link> find_link(const std::string& hash, Time now) const;
  // The caller of these two holds `changing_`.
  Answer<Issued<BrowserSession>> open_session(BrowserSession session, Time now);
  /// `why` is said to the browsers whose sessions this ends.
  Answer<> commit(const CredentialChanges& changes, const std::string& why = "");

  Store store_;
  std::string cookie_name_;
  std::mutex changing_;       ///< Held while the database works.
  mutable std::mutex mutex_;  ///< Guards what follows, and is never held for long. Each map is by hash.
  std::map<std::string, Token> tokens_;
  std::map<std::string, BrowserSession> sessions_;
  std::map<std::string, Link> links_;
  std::map<std::string, std::string> reasons_of_ended_;
  std::deque<std::string> ended_;  ///< The keys of that map, oldest first.
};

}  // namespace dagward::api
