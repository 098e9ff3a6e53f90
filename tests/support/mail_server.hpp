#pragma once

#include "support/process.hpp"
#include "support/receiver.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {

/// A real SMTP server on loopback, which a `Reaper` must end. It answers 554 to a message with the word `VIRUS`. It
/// treats these recipients in a special way, until the sandbox has the file `gone.open`, `busy.open` or `slow.open`:
///
/// - `gone@localhost` is answered 550, and `busy@localhost` 451.
/// - A message for `slow@localhost` is kept, but is not answered.
class MailServer {
 public:
  explicit MailServer(const Sandbox& box, const std::vector<std::string>& options = {}) : folder_(box / "mail/new") {
    std::vector<std::string> argv{"/usr/bin/python3", "-B", "-m", "aiosmtpd", "-n", "-d"};
    argv.insert(argv.end(), options.begin(), options.end());
    argv.insert(argv.end(), {"-l", fmt::format("127.0.0.1:{}", port_), "-c", "mail_server.Handler", box / "mail"});
    const Child server({.argv = argv, .env = {{"PYTHONPATH", SOURCE_DIR "/tests/support"}}});
    wait_until([&] { return server.err().contains("listening") || server.has_exited(); });
  }

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url() const { return fmt::format("smtp://127.0.0.1:{}", port_); }

  /// Returns the messages that this recipient has got, as they were sent, in no order.
  [[nodiscard]] std::vector<std::string> mail_for(const std::string& recipient) const {
    std::vector<std::string> found;
    for (const auto& file : std::filesystem::directory_iterator(folder_)) {
      const std::string text = os::try_read_file(file.path(), kMiB).value();
      const std::size_t envelope = text.find("X-RcptTo:");
      if (text.substr(envelope, text.find("\n\n") - envelope).contains(recipient)) found.push_back(text);
    }
    return found;
  }

  /// Waits for the one message, and returns it as another mail library decodes it: a line for the envelope's
  /// recipients, for each of these headers, and then the text.
  [[nodiscard]] std::string decoded(const std::string& headers = "Subject") const {
    wait_until([&] { return !std::filesystem::is_empty(folder_); });
    const char* decode =
        "import email, email.policy, sys\n"
        "m = email.message_from_binary_file(open(sys.argv[1], 'rb'), policy=email.policy.strict)\n"
        "print(m['X-RcptTo'], *(m[name] for name in sys.argv[2].split()), m.get_content(), sep='\\n')";
    return run_program(
               {"/usr/bin/python3", "-c", decode, std::filesystem::directory_iterator(folder_)->path(), headers},
               {{"LANG", "C.UTF-8"}})
        .out;
  }

 private:
  os::Path folder_;
  int port_ = unused_port();
};

}  // namespace dagward::test
