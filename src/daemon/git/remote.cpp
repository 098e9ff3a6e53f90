#include "daemon/git/remote.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

/// A user's name that comes without a password may be a token. Masking a shorter one would only garble messages.
constexpr std::size_t kShortestToken = 8;

/// `printf` is built into the shell, so the values are no program's arguments.
constexpr const char* kCredentialHelper =
    R"(!f() { [ "$1" != get ] || printf 'username=%s\npassword=%s\n' "$DAGWARD_GIT_USER" "$DAGWARD_GIT_PASSWORD"; }; f)";

/// Credential helpers and proxies may need any variable. Most of git's own would point it at another repository, or
/// have it print its requests.
Variables environment_for_remote() {
  constexpr auto kKept = names("GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_CONFIG_GLOBAL",
                               "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM");
  Variables env{{"GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file"},
                {"GIT_TERMINAL_PROMPT", "0"},
                {"GIT_ASKPASS", ""},
                {"SSH_ASKPASS_REQUIRE", "never"},
                {"GCM_INTERACTIVE", "never"}};
  for (char* const* each = environ; *each != nullptr; ++each) {
    const std::string_view assignment = *each;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    const bool is_kept = std::ranges::any_of(kKept, [&](std::string_view start) { return name.starts_with(start); });
    if (name != assignment && (is_kept || !name.starts_with("GIT_")))
      env.emplace(name, assignment.substr(name.size() + 1));
  }
  return env;
}

void add_http_credentials(GitCall& call, const GitSettings& git, std::string_view secret) {
  std::string user = git.user;
  std::string password = git.password;
  if (secret.find_first_of("\r\n") != std::string_view::npos)
    throw std::runtime_error(fmt::format("the secret {} must be one line: a token, or USER:PASSWORD", git.secret));
  if (!secret.empty()) {
    const std::size_t colon = secret.find(':');
    if (colon != std::string_view::npos) user = secret.substr(0, colon);
    password = secret.substr(colon + 1);
  }
  if (user.empty() && password.empty()) return;
  if (user.size() >= kShortestToken) call.secrets.push_back(user);
  if (user.empty()) user = "x-access-token";
  // The keys name the server, so that a redirect to another one gets nothing.
  const std::string section = "credential." + git.url.substr(0, git.url.find('/', git.url.find("://") + 3));
  call.config.emplace_back(section + ".username", user);
  if (!password.empty()) {
    call.secrets.push_back(password);
    // This drops the account's helpers, which would be told to store the password.
    call.config.emplace_back("credential.helper", "");
  }
  call.config.emplace_back(section + ".helper", kCredentialHelper);
  call.env["DAGWARD_GIT_USER"] = user;
  call.env["DAGWARD_GIT_PASSWORD"] = password;
}

void add_ssh_key(GitCall& call, const GitSettings& git, std::string key) {
  if (!key.contains("PRIVATE KEY"))
    throw std::runtime_error(fmt::format("the secret {} must be a private key, since 'url' is for SSH", git.secret));
  // Only the header of a key of OpenSSH that names the cipher `none` is encoded like this.
  if (key.contains("ENCRYPTED") || (key.contains("OPENSSH") && !key.contains("b3BlbnNzaC1rZXktdjEAAAAABG5vbmU")))
    throw std::runtime_error(fmt::format("the key in the secret {} has a passphrase; use one without", git.secret));
  // ssh refuses a key that has Windows line ends, or none after its last line.
  std::erase(key, '\r');
  call.key_file = call.secrets.emplace_back(std::move(key)) + '\n';
  call.env.try_emplace("GIT_SSH_COMMAND", "ssh").first->second +=
      R"( -o BatchMode=yes -o IdentitiesOnly=yes -i "$DAGWARD_GIT_KEY")";
}

}  // namespace

bool is_commit_id(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool Remote::is_pinned() const { return is_commit_id(lower_ascii(settings.ref)); }

std::string Remote::run(std::vector<std::string> arguments, const std::stop_token& stop) const {
  const auto secret = settings.secret.empty() ? std::string() : read_secret(secrets_dir, settings.secret);
  if (!secret) {
    // What is not written as names usually are may be the token itself.
    const bool is_name = settings.secret == upper_ascii(settings.secret);
    throw std::runtime_error(is_name ? secret.error() : logscan::Masker({&settings.secret, 1}).masked(secret.error()));
  }
  GitCall call{.arguments = std::move(arguments), .env = environment_for_remote(), .longest_silence = settings.timeout};
  if (settings.uses_http()) add_http_credentials(call, settings, trim(*secret));
  if (settings.uses_ssh() && !secret->empty()) add_ssh_key(call, settings, std::string(trim(*secret)));
  return run_git(std::move(call), stop);
}

Remote::Head Remote::find_head(const std::stop_token& stop) const {
  const std::string& ref = settings.ref;
  const bool is_full = ref == "HEAD" || ref.starts_with("refs/");
  const std::vector<std::string> wanted =
      is_full ? std::vector{ref} : std::vector{"refs/heads/" + ref, "refs/tags/" + ref};
  std::vector<std::string> arguments{"ls-remote", "--", settings.url, ref, ref + "^{}"};
  // The server then leaves out its other refs, such as one for each pull request.
  if (!is_full) arguments.insert(arguments.begin() + 1, {"--heads", "--tags"});
  const std::string listing = run(std::move(arguments), stop);
  if (is_pinned()) return {lower_ascii(ref), lower_ascii(ref)};

  Variables commits;
  for (const std::string_view line : split(listing, '\n')) {
    const auto words = split_words(line);
    if (words.size() != 2) continue;
    // An annotated tag is followed by a line for its commit.
    const std::string name(words[1].substr(0, words[1].find('^')));
    if (std::ranges::count(wanted, name) > 0) commits[name] = words[0];
  }
  if (commits.empty())
    throw std::runtime_error("it has no such branch or tag; 'ref' names one, or a commit by its full id");
  if (commits.size() > 1)
    throw std::runtime_error(
        fmt::format("that is both a branch and a tag; set 'ref' to {} or {}", wanted[0], wanted[1]));
  if (!is_commit_id(commits.begin()->second)) throw std::runtime_error("only a repository with SHA-1 ids can be used");
  return {commits.begin()->first, commits.begin()->second};
}

std::string Remote::failure(std::string_view cause) const {
  return fmt::format("cannot fetch {} from {}: {}", one_line(settings.ref), one_line(settings.url), cause);
}

}  // namespace dagward::daemon
