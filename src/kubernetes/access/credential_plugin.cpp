#include "kubernetes/access/credential_plugin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>
#include <sys/wait.h>

#include <csignal>

#include "dagward/logscan/cause.hpp"
#include "dagward/logscan/masker.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/child_exit.hpp"
#include "dagward/os/memory_file.hpp"
#include "dagward/os/process.hpp"
#include "dagward/os/spawn.hpp"
#include "kubernetes/access/encodings.hpp"
#include "kubernetes/json/json_fields.hpp"

namespace dagward::kubernetes {
namespace {

constexpr Bytes kMostPluginOutput = kMiB;

/// Returns the values of the variables and options whose names say that they are secret.
std::vector<std::string> secrets_given_to(const CredentialPlugin& plugin) {
  static const RE2 secret_name("(?i)(secret|token|password|passphrase|key)$");
  std::vector<std::string> secrets;
  const auto note = [&](const std::string& name, const std::string& value) {
    if (!value.empty() && RE2::PartialMatch(name, secret_name)) secrets.push_back(value);
  };
  for (const auto& [name, value] : plugin.env) note(name, value);
  for (std::size_t i = 1; i < plugin.argv.size(); ++i) {
    const std::string& word = plugin.argv[i];
    if (const std::size_t sign = word.find('='); sign != std::string::npos)
      note(word.substr(0, sign), word.substr(sign + 1));
    else if (word.starts_with('-') && i + 1 < plugin.argv.size())
      note(word, plugin.argv[i + 1]);
  }
  return secrets;
}

/// Returns the line of the plugin's errors that says most. Nobody has declared the credentials that a plugin fetches,
/// so passwords in URLs and all long words that mix letters and digits are masked as well.
std::string complaint_in(const std::string& errors, const CredentialPlugin& plugin) {
  static const RE2 url_user("://[^/\\s]+@");
  static const RE2 long_word(
      R"([\w.+=~-]{16,}[0-9][\w.+=~-]*[A-Za-z][\w.+=~-]*|[\w.+=~-]*[0-9][\w.+=~-]{24,}|[\w+=-]{40,})");
  std::string text = logscan::Masker(secrets_given_to(plugin)).masked(errors);
  RE2::GlobalReplace(&text, url_user, "://***@");
  RE2::GlobalReplace(&text, long_word, "***");
  return logscan::find_cause(text).line;
}

std::string plugin_output(const CredentialPlugin& plugin, Duration patience, const std::stop_token& stop) {
  const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  const os::Fd out = os::memory_file();
  const os::Fd err = os::memory_file();
  const pid_t child = os::spawn({.argv = plugin.argv,
                                 .env = plugin.env,
                                 .descriptors = {nothing.get(), out.get(), err.get()},
                                 .signal_at_parent_exit = SIGKILL});
  const SteadyTime deadline = os::now().steady + patience;
  const auto is_too_long = [&] { return os::size_of(out) + os::size_of(err) > kMostPluginOutput; };
  const bool has_exited =
      os::await_exit(child, [&] { return stop.stop_requested() || os::now().steady > deadline || is_too_long(); });
  // One that ends by itself may leave an agent behind on purpose.
  if (!has_exited) ::kill(-child, SIGKILL);
  const int status = os::reap(child);
  if (is_too_long()) throw std::runtime_error("it printed more than " + format_size(kMostPluginOutput));
  if (has_exited && status == 0) return os::read_at(out, 0, kMostPluginOutput);
  const std::string complaint = complaint_in(os::read_at(err, 0, kMostPluginOutput), plugin);
  throw std::runtime_error((!has_exited           ? "it took over " + format_duration(patience)
                            : WIFSIGNALED(status) ? "it was killed by " + os::signal_name(WTERMSIG(status))
                                                  : fmt::format("it exited with {}", WEXITSTATUS(status))) +
                           (complaint.empty() ? "" : ": " + complaint));
}

IssuedCredentials issued_in(const std::string& output, const CredentialPlugin& plugin) {
  const Json printed = Json::parse(output, nullptr, false);
  if (text_at(printed, {"kind"}) != "ExecCredential")
    throw std::runtime_error("what it printed is not an ExecCredential in JSON");
  if (text_at(printed, {"apiVersion"}) != plugin.api_version)
    throw std::runtime_error("what it printed does not have the kubeconfig's apiVersion, " + plugin.api_version);
  const Json& status = field_at(printed, {"status"});
  IssuedCredentials issued{
      {.certificate = text_at(status, {"clientCertificateData"}), .key = text_at(status, {"clientKeyData"})}};
  if (issued.credentials.certificate.empty() != issued.credentials.key.empty())
    throw std::runtime_error("it printed only one of clientCertificateData and clientKeyData");
  if (const std::string token = text_at(status, {"token"}); !token.empty())
    issued.credentials.token = checked_token(token, "its token");
  if (issued.credentials == Credentials{}) throw std::runtime_error("it printed neither a token nor a certificate");
  if (const std::string expiry = text_at(status, {"expirationTimestamp"}); !expiry.empty()) {
    issued.expires_at = parse_time(expiry);
    if (!issued.expires_at) throw std::runtime_error("its expirationTimestamp is not a time");
  }
  return issued;
}

}  // namespace

Result<IssuedCredentials> run_plugin(const CredentialPlugin& plugin, Duration patience, const std::stop_token& stop) {
  std::string cause;
  try {
    return issued_in(plugin_output(plugin, patience, stop), plugin);
  } catch (const std::system_error& error) {
    cause = error.what();
    if (error.code() == std::errc::no_such_file_or_directory && !plugin.install_hint.empty())
      cause += fmt::format(". {}", fmt::join(split_words(plugin.install_hint), " "));
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  return std::unexpected(
      one_line(fmt::format("the credential plugin {} failed: {}", in_quotes(plugin.argv.front()), cause)));
}

}  // namespace dagward::kubernetes
