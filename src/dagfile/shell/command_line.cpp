#include "dagfile/shell/command_line.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "dagfile/shell/shell_syntax.hpp"

namespace dagward::dagfile {
namespace {

/// No real command has more wrappers than this, and the limit keeps the time for a long command in proportion.
constexpr std::size_t kMostCalls = 16;

constexpr std::string_view kContainerClients = "docker podman nerdctl docker-compose";

/// A program that starts the command which follows its own arguments.
struct Wrapper {
  std::string_view names;
  OptionSyntax syntax;
  std::size_t operands = 0;  ///< How many operands come before the command.
  bool is_link_or_mount = false;
  std::string_view subcommands;  ///< If this is given, its own arguments start after one of these words.
};

// clang-format off
constexpr auto kWrappers = std::to_array<Wrapper>({
    {"nohup setsid chronic busybox tini dumb-init builtin unshare caffeinate"},
    {"exec", {"a"}},
    {"command", {"vV"}},
    {"env", {"uCS", "--unset --chdir --split-string"}},
    {"nice ionice", {"cn", "--adjustment --class --classdata"}},
    {"time stdbuf", {"fioe", "--format --output"}},
    {"timeout", {"ks", "--kill-after --signal"}, 1},
    {"flock", {"wE", "--wait --timeout --conflict-exit-code"}, 1},
    {"chrt taskset sg", {}, 1},
    {"xargs", {"adEILnPs", "--arg-file --delimiter --max-args --max-procs"}},
    {"sshpass", {"pfdP"}},
    {"poetry uv pipenv pdm conda mamba", {"np", "--with --project --name --python"}, 0, false, "run"},
    {"bundle", {}, 0, false, "exec"},
    {"sudo doas", {"CDghpRrTtUu", "--user --group --chdir"}, 0, true},
    {"runuser setpriv nsenter", {"ugt", "--user --group --reuid --regid --target"}, 0, true},
    {"gosu su-exec chroot", {}, 1, true},
    {"ssh autossh", {"BbcDEeFIiJLlMmOoPpQRSWw"}, 1, true},
    {kContainerClients,
     {"acehlmpuvw", "", "--rm --detach --interactive --tty --init --privileged --read-only --quiet --no-deps --no-TTY "
                        "--build --service-ports --publish-all --remove-orphans"},
     1, true, "run exec"},
    {"kubectl oc", {}, 0, true, "--"},
});

/// A program that runs the value of an option as code.
struct Interpreter {
  std::string_view names;
  std::string_view code_options;
  OptionSyntax syntax;
  bool is_shell = false;
};

constexpr auto kInterpreters = std::to_array<Interpreter>({
    {"python pypy ipython", "c", {"cmWX"}},
    {"perl", "e E", {"eEIMm"}},
    {"ruby", "e", {"eIrCE"}},
    {"node nodejs bun", "e p -pe --eval --print", {"epr", "-pe --eval --print --require --import"}},
    {"php", "r B R E", {"rBREdcf"}},
    {"lua luajit R Rscript julia groovy", "e --eval", {"el", "--eval"}},
    {"fish pwsh", "c -Command -command --command", {"c", "-Command -command --command", "-NoProfile -NonInteractive"}},
    {"mongo mongosh", "--eval", {"", "--eval", "", true}},
    {"su runuser script vagrant", "c --command --session-command",
     {"cgGsu", "--command --session-command", "", true}, true},
    {"gcloud nix-shell", "--command --run", {"", "--command --run", "", true}, true},
    {"npx", "c --call", {"cp", "--call --package"}, true},
});
// clang-format on

template <class Table>
const Table::value_type* find_program(const Table& table, std::string_view name) {
  const auto* found = std::ranges::find_if(table, [&](const auto& each) { return is_listed(name, each.names); });
  return found == table.end() ? nullptr : found;
}

/// Reads the word at `options.end`, and its value if that is the next word.
void read_option(CommandWords words, const OptionSyntax& syntax, Options& options) {
  const std::size_t index = options.end++;
  const std::string_view word = words[index];
  const auto add_with_next = [&](std::string_view name) {
    if (options.end == words.size()) return options.all.push_back({name, "", index});
    options.all.push_back({name, words[options.end], options.end});
    ++options.end;
  };
  if (word.starts_with("--") || is_listed(word, syntax.names) || is_listed(word, syntax.plain_names)) {
    if (const std::size_t sign = word.find('='); sign != std::string_view::npos)
      return options.all.push_back({word.substr(0, sign), word.substr(sign + 1), index});
    if (is_listed(word, syntax.names) || (!syntax.plain_names.empty() && !is_listed(word, syntax.plain_names)))
      return add_with_next(word);
    return options.all.push_back({word, "", index});
  }
  for (std::size_t at = 1; at < word.size(); ++at) {
    const std::string_view letter = word.substr(at, 1);
    if (!syntax.letters.contains(letter)) {
      options.all.push_back({letter, "", index});
    } else if (at + 1 == word.size()) {
      add_with_next(letter);
    } else {
      return options.all.push_back({letter, word.substr(at + 1), index});
    }
  }
}

std::optional<ProgramCall> call_after(CommandWords words, const ProgramCall& call, const Wrapper& wrapper) {
  std::size_t first = call.arguments;
  if (!wrapper.subcommands.empty()) {
    while (first < words.size() && !is_listed(words[first], wrapper.subcommands)) ++first;
    ++first;
  }
  const Options options = read_options(words, first, wrapper.syntax);
  const bool is_elsewhere = call.is_elsewhere || wrapper.is_link_or_mount ||
                            (call.name == "env" && options.find("i --ignore-environment") != nullptr);
  std::size_t next = options.end + wrapper.operands;
  if (const Option* entrypoint = options.find("--entrypoint"); entrypoint != nullptr && next <= words.size())
    return ProgramCall{program_name(entrypoint->value), entrypoint->index, next, is_elsewhere};
  while (next < words.size() && (is_assignment(words[next]) || words[next] == "--")) ++next;
  if (next >= words.size()) return std::nullopt;
  return ProgramCall{program_name(words[next]), next, next + 1, is_elsewhere};
}

/// Finds the arguments of a command line that a program will run as code.
class InlineCodeFinder {
 public:
  explicit InlineCodeFinder(CommandWords words) : words_(words) {}

  std::vector<InlineCode> find() {
    const std::vector<ProgramCall> calls = calls_in(words_);
    for (const ProgramCall& call : calls) {
      look_at_known(call);
      look_at_interpreter(call, true);
    }
    // In `flock FILE -c CODE` and `sg GROUP -c CODE`, the option stands where the program would.
    if (calls.size() > 1 && is_listed(calls.back().name, "-c --command"))
      add(calls[calls.size() - 2], calls.back().arguments, true);
    // An unknown program may be a wrapper too. Only a shell or a language with its own option for code counts there.
    for (std::size_t index = calls.empty() ? 0 : calls.back().arguments; index < words_.size();) {
      const ProgramCall call{program_name(words_[index]), index, index + 1, calls.back().is_elsewhere};
      index = std::max(index + 1, look_at_interpreter(call, false));
    }
    return std::move(found_);
  }

 private:
  void add(const ProgramCall& call, std::size_t first, bool is_shell_code, std::size_t end = 0) {
    if (first >= words_.size()) return;
    const bool is_elsewhere = call.is_elsewhere || is_listed(call.name, "ssh autossh sudo");
    found_.push_back({call.name, first, std::max(end, first + 1), words_[first], is_shell_code, is_elsewhere});
  }

  void add(const ProgramCall& call, const Option& option, bool is_shell_code) {
    const bool is_elsewhere = call.is_elsewhere || is_listed(call.name, "su runuser vagrant gcloud");
    found_.push_back({call.name, option.index, option.index + 1, option.value, is_shell_code, is_elsewhere});
  }

  /// Handles the programs that take code without an option for it, where only a word's position shows that it is code.
  void look_at_known(const ProgramCall& call) {
    const Wrapper* wrapper = find_program(kWrappers, call.name);
    const OptionSyntax syntax =
        wrapper != nullptr ? wrapper->syntax : OptionSyntax{"nfFvjS", "--interval --file --assign --jobs"};
    const Options options = read_options(words_, call.arguments, syntax);
    if (is_listed(call.name, "ssh autossh")) {
      const Options after_host = read_options(words_, options.end + 1, syntax);
      for (const Options* some : {&options, &after_host}) {
        for (const Option& option : some->all) {
          if (option.name == "o" && option.value.contains("Command")) add(call, option, true);
        }
      }
      add(call, after_host.end, true, words_.size());
    } else if (call.name == "eval" || (call.name == "watch" && options.find("x --exec") == nullptr) ||
               (call.name == "sudo" && options.find("s i --shell --login") != nullptr)) {
      add(call, options.end, true, words_.size());
    } else if (call.name == "parallel") {
      const auto inputs = std::ranges::find_if(words_, [](std::string_view word) { return word.starts_with(":::"); });
      add(call, options.end, true, static_cast<std::size_t>(inputs - words_.begin()));
    } else if (is_listed(call.name, "awk gawk mawk nawk") && options.find("f --file") == nullptr) {
      add(call, options.end, false);
    } else if (const Option* line = options.find("S --split-string"); line != nullptr && call.name == "env") {
      add(call, *line, true);
    } else if (call.name == "deno" && options.end < words_.size() && words_[options.end] == "eval") {
      add(call, read_options(words_, options.end + 1, {}).end, false);
    }
  }

  /// Returns the index of the first word that was not read.
  std::size_t look_at_interpreter(const ProgramCall& call, bool is_called) {
    if (is_shell(call.name)) return look_at_shell(call);
    const Interpreter* interpreter = find_program(kInterpreters, call.name);
    if (interpreter == nullptr || (interpreter->syntax.follows_operands && !is_called)) return call.arguments;
    const Options options = read_options(words_, call.arguments, interpreter->syntax);
    for (const Option& option : options.all) {
      // The options after `-m` are for Python's module.
      if (option.name == "m" && interpreter == kInterpreters.data()) break;
      if (is_listed(option.name, interpreter->code_options)) add(call, option, interpreter->is_shell);
    }
    return options.end;
  }

  /// A shell's `-c` takes no value: it makes code of the first word that is no option.
  std::size_t look_at_shell(const ProgramCall& call) {
    bool takes_code = false;
    std::size_t next = call.arguments;
    while (next < words_.size() && words_[next].find_first_of("-+") == 0) {
      const std::string_view word = words_[next++];
      if (word == "--" || word == "-") break;
      if (word.starts_with("--")) {
        next += is_listed(word, "--rcfile --init-file") ? 1U : 0U;
      } else {
        takes_code = takes_code || word.contains('c');
        next += static_cast<std::size_t>(std::ranges::count(word, 'o') + std::ranges::count(word, 'O'));
      }
    }
    if (takes_code) add(call, next, true);
    return next;
  }

  CommandWords words_;
  std::vector<InlineCode> found_;
};

}  // namespace

bool is_listed(std::string_view name, std::string_view list) {
  if (name.empty() || name.contains(' ')) return false;
  for (std::size_t at = list.find(name); at != std::string_view::npos; at = list.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

std::string_view program_name(std::string_view word) {
  word.remove_prefix(word.rfind('/') + 1);
  return word.substr(0, word.find_last_not_of("0123456789.") + 1);
}

bool is_shell(std::string_view name) { return is_listed(name, "sh bash rbash dash ash hush ksh mksh zsh csh tcsh"); }

const Option* Options::find(std::string_view names) const {
  const auto found = std::ranges::find_if(all, [&](const Option& each) { return is_listed(each.name, names); });
  return found == all.end() ? nullptr : &*found;
}

Options read_options(CommandWords words, std::size_t first, const OptionSyntax& syntax) {
  Options options{.end = std::min(first, words.size())};
  while (options.end < words.size()) {
    const std::string_view word = words[options.end];
    if (word.starts_with('-') && word != "--") {
      read_option(words, syntax, options);
    } else if (syntax.follows_operands) {
      ++options.end;
    } else {
      options.end += word == "--" ? 1U : 0U;
      break;
    }
  }
  return options;
}

std::vector<ProgramCall> calls_in(CommandWords words) {
  if (words.empty()) return {};
  std::vector<ProgramCall> calls{{program_name(words.front()), 0, 1}};
  while (const Wrapper* wrapper = find_program(kWrappers, calls.back().name)) {
    const auto next = call_after(words, calls.back(), *wrapper);
    if (!next || calls.size() == kMostCalls) break;
    calls.push_back(*next);
  }
  return calls;
}

std::vector<InlineCode> code_in(CommandWords words) { return InlineCodeFinder(words).find(); }

}  // namespace dagward::dagfile
