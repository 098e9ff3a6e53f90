#include "crontab/shell_command.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "dagward/model/ids.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::crontab {
namespace {

constexpr std::size_t kLongestIdPart = 40;

constexpr auto kShellTests = names("test", "[", "[[", "command", "which", "type", "pgrep", "pidof");
constexpr auto kPreparations =
    names("cd", "sleep", ".", "source", "export", "set", "umask", "ulimit", "mkdir", "if", "for", "fi", "done");
constexpr auto kLaunchers =
    names("!", "{", "}", "then", "else", "do", "exec", "env", "nice", "ionice", "nohup", "setsid", "time", "timeout",
          "flock", "chronic", "sudo", "sh", "bash", "dash", "zsh", "bundle");
constexpr auto kOtherLanguages = names("python", "php", "perl", "ruby", "node");

bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view last_part(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path.substr(path.rfind('/') + 1);
}

std::string_view without_version(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

/// Whether the next word is a program in another language than the shell's, as after `perl -e`.
bool expects_inline_program(std::string_view lines) {
  if (!lines.ends_with(' ')) return false;
  // Only the end is looked at, so that a long command with many quotes takes no more than linear time.
  lines = lines.substr(lines.size() - std::min<std::size_t>(lines.size(), 200));
  const auto words = split_words(lines.substr(lines.rfind('\n') + 1));
  const auto option =
      std::ranges::find_if_not(words | std::views::reverse, [](auto word) { return word.starts_with('-'); });
  if (option.base() == words.end() || option.base() == words.begin()) return false;
  return is_one_of(without_version(last_part(*option)), kOtherLanguages) &&
         std::string_view("ceEr").contains(words.back().back());
}

/// Returns the command's simple commands, one to a line, without quotes, substitutions, redirections, inline programs
/// or a comment.
std::string simple_commands(std::string_view command) {
  std::string lines;
  bool is_redirection = false;
  for (command = command.substr(0, command.find(" #")); !command.empty(); command.remove_prefix(1)) {
    const char next = command.front();
    if (command.starts_with("$(") || next == '`') {
      command.remove_prefix(std::min(command.find(next == '`' ? '`' : ')', 1), command.size() - 1));
    } else if ((next == '"' || next == '\'') && expects_inline_program(lines)) {
      command.remove_prefix(std::min(command.find(next, 1), command.size() - 1));
    } else if (next == '<' || next == '>') {
      is_redirection = true;
      if (command.substr(1).starts_with('&')) command.remove_prefix(1);
    } else if (std::string_view(";&|()").contains(next)) {
      is_redirection = false;
      lines += '\n';
    } else if (!is_redirection && next != '"' && next != '\'') {
      lines += next;
    }
  }
  return lines;
}

bool leads_to_program(std::string_view word) {
  const std::string_view name = last_part(word);
  const bool is_amount = word.find_first_not_of("0123456789.smhd") == std::string_view::npos && word.front() <= '9';
  return word.starts_with('-') || word.contains('=') || is_amount || name.ends_with(".lock") ||
         word.contains("/lock/") || is_one_of(without_version(name), kLaunchers) ||
         is_one_of(without_version(name), kOtherLanguages);
}

/// The name of a program or a file, or nothing if the word is something else.
std::string id_part(std::string_view word) {
  if (word.find_first_of("=@:") != std::string_view::npos) return "";
  std::string_view name = last_part(word);
  name.remove_prefix(std::min(name.find_first_not_of("._"), name.size()));
  if (const std::size_t dot = name.rfind('.'); dot != std::string_view::npos && name.size() - dot <= 5)
    name = name.substr(0, dot);
  return name.size() > kLongestIdPart || id_problem(name) ? "" : composed(lower_ascii(name));
}

}  // namespace

std::string id_for_command(std::string_view command) {
  const std::string lines = simple_commands(command);
  for (const std::string_view line : split(lines, '\n')) {
    const auto words = split_words(line);
    const auto program = std::ranges::find_if_not(words, leads_to_program);
    if (program == words.end() || is_one_of(last_part(*program), kShellTests) || is_one_of(*program, kPreparations))
      continue;
    const std::string id = id_part(*program);
    if (id.empty()) continue;
    // What follows an option may be a password, so only a path is taken from there.
    const auto subject = std::find_if(program + 1, words.end(), [&](const std::string_view& word) {
      return !word.starts_with('-') && (&word == &*program + 1 || word.starts_with('/'));
    });
    const std::string part = subject == words.end() ? "" : id_part(*subject);
    return part.empty() ? id : (id + '-').append(part);
  }
  return "job";
}

bool runs_in_background(std::string_view command, std::string_view shell) {
  // To dash, which is Debian's sh, `job &> log` is `job &` and then `> log`.
  const bool joins_streams = is_one_of(last_part(shell), names("bash", "zsh"));
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const std::string_view rest = command.substr(at);
    if (is_one_of(rest.substr(0, 2), names("&&", ">&", "<&", "|&")) || (rest.front() == '\\' && quote != '\'') ||
        (joins_streams && quote == 0 && rest.starts_with("&>"))) {
      ++at;
    } else if (rest.front() == '&') {
      // In quotes, an `&` is part of a URL, or else code for another shell.
      if (quote == 0 || rest.find_first_of(" \t>)'\"") == 1) return true;
    } else if (rest.front() == quote) {
      quote = 0;
    } else if (quote == 0 && (rest.front() == '"' || rest.front() == '\'')) {
      quote = rest.front();
    }
  }
  return false;
}

std::optional<std::string> find_detacher(std::string_view command) {
  const std::string lines = simple_commands(command);
  for (const std::string_view word : split_words(lines)) {
    if (is_one_of(last_part(word), names("screen", "tmux", "setsid", "daemonize", "start-stop-daemon", "--daemon")))
      return std::string(last_part(word));
  }
  return std::nullopt;
}

std::optional<std::string_view> find_guard(std::string_view command) {
  const auto words = split_words(command);
  if (words.empty() || !is_one_of(last_part(words.front()), kShellTests)) return std::nullopt;
  if (command.contains("||")) return "||";
  return command.contains("&&") ? std::optional<std::string_view>("&&") : std::nullopt;
}

}  // namespace dagward::crontab
