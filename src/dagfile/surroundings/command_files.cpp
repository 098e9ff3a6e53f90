#include "dagfile/surroundings/command_files.hpp"

#include <algorithm>

namespace dagward::dagfile {
namespace {

bool is_plain_relative_path(std::string_view word) {
  return !word.empty() && word.find_first_of("/~-") != 0 && word.find_first_of("$*?[{") == std::string_view::npos;
}

/// Whether the wrapper is sure to start the next program in the present folder.
bool keeps_folder(CommandWords words, const ProgramCall& wrapper, const ProgramCall& next) {
  if (next.is_elsewhere) return false;
  if (is_listed(wrapper.name, "exec nice ionice time timeout flock stdbuf setsid")) return true;
  return std::ranges::none_of(words.subspan(wrapper.arguments, next.index - wrapper.arguments),
                              [](std::string_view word) { return word.starts_with('-'); });
}

std::optional<std::size_t> interpreted_word(CommandWords words, const ProgramCall& call) {
  const bool is_python = is_listed(call.name, "python pypy");
  if (!is_python && !is_shell(call.name) && !is_listed(call.name, "perl ruby node php Rscript")) return std::nullopt;
  // Any other option may take a value, or change where the script is looked for.
  const std::string_view plain_options = is_python ? "-uBO" : is_shell(call.name) ? "-eux" : "";
  std::size_t word = call.arguments;
  while (word < words.size() && words[word].size() > 1 && words[word].starts_with('-') &&
         words[word].find_first_not_of(plain_options) == std::string_view::npos) {
    ++word;
  }
  const bool is_script = word < words.size() && is_plain_relative_path(words[word]) && has_script_ending(words[word]);
  return is_script ? std::optional(word) : std::nullopt;
}

}  // namespace

std::vector<LocalProgram> local_programs(CommandWords words) {
  std::vector<LocalProgram> programs;
  const std::vector<ProgramCall> calls = calls_in(words);
  for (std::size_t place = 0; place < calls.size(); ++place) {
    const ProgramCall& call = calls[place];
    if (place > 0 && !keeps_folder(words, calls[place - 1], call)) break;
    if (words[call.index].contains('/') && is_plain_relative_path(words[call.index]))
      programs.push_back({call.index, true});
    if (const auto script = interpreted_word(words, call)) programs.push_back({*script, false});
  }
  return programs;
}

Makes what_it_makes(CommandWords words) {
  if (words.empty() || is_listed(words.front(), "echo printf set export true : sleep date umask pwd"))
    return Makes::Nothing;
  const auto is_unknown_or_maker = [&](const ProgramCall& call) {
    return words[call.index].contains('$') || makes_programs(call.name);
  };
  return std::ranges::any_of(calls_in(words), is_unknown_or_maker) ? Makes::Programs : Makes::Data;
}

bool makes_programs(std::string_view name) {
  return is_listed(
      name,
      "make cmake ninja meson bazel cargo go mvn gradle gradlew npm npx pnpm yarn tsc pip composer git svn "
      "hg tar unzip gunzip 7z cp mv ln rsync scp rclone wget aws gsutil docker podman eval");
}

bool may_change_folder(CommandWords words) {
  while (!words.empty() && is_listed(words.front(), "builtin command time")) words = words.subspan(1);
  if (words.empty()) return false;
  if (is_listed(words.front(), "source ."))
    return words.size() < 2 || !(words[1].ends_with("/activate") || words[1].ends_with(".env"));
  return is_listed(words.front(), "cd pushd popd eval") || words.front().starts_with('$');
}

bool has_script_ending(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos && is_listed(name.substr(dot + 1), "sh bash py pl rb js mjs php R");
}

}  // namespace dagward::dagfile
