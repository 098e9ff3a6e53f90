#include "daemon/config/git_keys.hpp"

#include "dagward/model/definition/dag.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

using dagfile::Key;
using dagfile::Value;

constexpr std::string_view kUrlShapes =
    "be like https://HOST/PATH, ssh://HOST/PATH, USER@HOST:PATH, git://HOST/PATH, or a folder on this machine";

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char each) { return each < ' ' || each == 0x7f; });
}

/// Moves the user and the password out of the URL, since git hands its URL to other programs as an argument.
void read_http_url(const Value& value, const std::string& scheme, std::string_view rest, GitSettings& git) {
  if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) {
    const std::string_view credentials = rest.substr(0, at);
    if (credentials.find_first_of("/?#") != std::string_view::npos)
      return value.report_must("have %2F, %3F and %23 for '/', '?' and '#' in a password, and %40 for '@' in a path");
    const std::size_t colon = credentials.find(':');
    git.user = percent_decoded(credentials.substr(0, colon));
    if (colon != std::string_view::npos) git.password = percent_decoded(credentials.substr(colon + 1));
    rest.remove_prefix(at + 1);
  }
  if (has_control_character(git.user + git.password)) value.report_must("have no control character");
  if (rest.empty() || rest.starts_with('/') || rest.find_first_of("?#") != std::string_view::npos)
    value.report_must("have a host and a path, and no '?' or '#'; a token belongs in 'secret'");
  git.url = scheme + "://" + std::string(rest);
}

void read_git_url(const Value& value, ConfigDraft& draft) {
  GitSettings& git = *draft.config.git;
  if (!value.nonempty_text(git.url)) return;
  const std::string url(trim(git.url));
  if (url.empty() || url.starts_with('-') || has_control_character(url)) return value.report_must(kUrlShapes);
  const std::size_t colon = url.find(':');
  // This is git's own rule: a colon that comes before any slash makes it a URL.
  if (colon == std::string::npos || url.find('/') < colon) {
    git.url = os::absolute(draft.base / url);
    return;
  }
  const bool has_scheme = url.compare(colon, 3, "://") == 0;
  const std::string scheme = has_scheme ? lower_ascii(url.substr(0, colon)) : "";
  const std::string rest = has_scheme ? url.substr(colon + 3) : url;
  if (scheme == "https" || scheme == "http") return read_http_url(value, scheme, rest, git);
  const bool names_helper = url.compare(colon, 2, "::") == 0 && url.find('[') > colon;
  if (names_helper || rest.starts_with('-') || (has_scheme && scheme != "ssh" && scheme != "git" && scheme != "file"))
    return value.report_must(kUrlShapes);
  if (const std::size_t at = rest.find('@'); at < rest.find('/') && rest.find(':') < at)
    return value.report_must("have no password unless it starts with https://; for SSH, put a private key in 'secret'");
  git.url = has_scheme ? scheme + "://" + rest : url;
}

void read_git_ref(const Value& value, ConfigDraft& draft) {
  std::string& ref = draft.config.git->ref;
  if (!value.nonempty_text(ref)) return;
  if (ref.starts_with('-') || ref.starts_with('/') || ref.ends_with('/') || ref.contains("..") || ref.contains("@{") ||
      ref.find_first_of(" ~^:?*[\\") != std::string::npos || has_control_character(ref)) {
    value.report_must("be a branch, a tag or a commit's full id");
  }
}

void read_git_path(const Value& value, ConfigDraft& draft) {
  std::string text;
  if (!value.nonempty_text(text)) return;
  const os::Path path = (os::Path(text) / "").lexically_normal();
  if (path.is_absolute() || *path.begin() == ".." || has_control_character(text))
    return value.report_must("be a folder inside the repository, such as dags");
  draft.config.git->path = path.has_filename() ? path : path.parent_path();
}

void read_git_secret(const Value& value, ConfigDraft& draft) {
  draft.config.git->secret = value.node().text;
  if (!is_variable_name(draft.config.git->secret))
    value.report_must("be the name of a secret, such as GIT_TOKEN, and not its value");
}

// clang-format off
constexpr auto kGitKeys = std::to_array<Key<ConfigDraft>>({
    {"url",     read_git_url},
    {"ref",     read_git_ref},
    {"path",    read_git_path},
    {"every",   [](const Value& v, ConfigDraft& d) { v.duration(d.config.git->every, 100ms); }},
    {"timeout", [](const Value& v, ConfigDraft& d) { v.duration(d.config.git->timeout, 1s); }},
    {"secret",  read_git_secret},
});
// clang-format on

}  // namespace

void check_git_as_written(dagfile::SourceFile& source, const dagfile::Node& root) {
  const dagfile::Entry* git = root.find("git");
  if (git == nullptr) return;
  if (const dagfile::Entry* dags = root.find("dags"))
    source.report(dags->key->offset,
                  "'git' takes the place of 'dags', so remove this line; git's 'path' names the folder");
  if (const dagfile::Entry* secret = git->value->find("secret");
      secret != nullptr && secret->value->text.contains("${"))
    source.report(secret->value->offset, "'secret' is the name of a secret, so write it without ${...}");
}

void read_git(const Value& value, ConfigDraft& draft) {
  const GitSettings& git = draft.config.git.emplace();
  if (value.node().kind != dagfile::Node::Kind::Map) return read_git_url(value, draft);
  value.keys<ConfigDraft>(kGitKeys, draft, "url: ...", [](std::string_view key) -> std::string {
    return key == "branch" || key == "tag" ? "use 'ref'" : "";
  });
  if (value.node().find("url") == nullptr) return value.report("'git' needs 'url'");
  const dagfile::Entry* secret = value.node().find("secret");
  if (secret == nullptr) return;
  if (!git.uses_http() && !git.uses_ssh()) value.key_of(*secret).report("'secret' is for an HTTPS or SSH 'url'");
  if (!git.password.empty()) value.key_of(*secret).report("'url' has a password already; keep one of the two");
}

}  // namespace dagward::daemon
