#include <algorithm>

#include "cli/framework/client.hpp"
#include "cli/help/describe.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

/// Returns `DAG` for `[DAG]`, and `--limit` for `--limit N`.
std::string bare_name(std::string_view synopsis) {
  std::string name(split_words(synopsis).front());
  std::erase_if(name, [](char each) { return each == '[' || each == ']' || each == '.'; });
  return name;
}

/// Follows a command line that is not finished, which the real parser would refuse.
class PartialCommandLine {
 public:
  explicit PartialCommandLine(std::span<const Command> commands) : commands_(commands) {}

  void add(const std::string& word) {
    if (awaited_ != nullptr) {
      given_[bare_name(std::exchange(awaited_, nullptr)->synopsis)] = {word};
    } else if (const std::size_t sign = word.find('='); word.starts_with("--") && sign != std::string::npos) {
      given_[word.substr(0, sign)] = {word.substr(sign + 1)};
    } else if (word.starts_with("--")) {
      for (const Option* option : options(true)) {
        if (bare_name(option->synopsis) == word && option->synopsis != word) awaited_ = option;
      }
    } else if (command() == nullptr) {
      name_ += name_.empty() ? word : " " + word;
    } else if (const Option* argument = next_argument()) {
      given_[bare_name(argument->synopsis)] = {word};
    }
  }

  [[nodiscard]] Completion choices(bool of_options) const {
    if (awaited_ != nullptr) return values_for(bare_name(split_words(awaited_->synopsis).back()));
    Completion all;
    if (of_options) {
      for (const Option* option : options(true)) all.words.push_back(bare_name(option->synopsis));
      all.words.emplace_back("--help");
      if (name_.empty()) all.words.emplace_back("--version");
    } else if (command() == nullptr) {
      for (const Command& each : commands_) {
        const auto words = split_words(each.name);
        if ((words.size() == 1 ? "" : words.front()) == name_) all.words.emplace_back(words.back());
      }
    } else if (const Option* argument = next_argument()) {
      return values_for(bare_name(argument->synopsis));
    }
    return all;
  }

 private:
  /// Returns the command, or null until one has been named in full.
  [[nodiscard]] const Command* command() const {
    const auto found = std::ranges::find(commands_, name_, &Command::name);
    return found == commands_.end() || found->run == nullptr ? nullptr : &*found;
  }

  [[nodiscard]] std::vector<const Option*> options(bool named) const {
    std::vector<const Option*> all;
    for (const Option& option : command() != nullptr ? std::span(command()->options) : std::span<const Option>())
      all.push_back(&option);
    for (const Option& option : kCommonOptions) all.push_back(&option);
    std::erase_if(all, [&](const Option* option) { return option->synopsis.starts_with("--") != named; });
    return all;
  }

  [[nodiscard]] const Option* next_argument() const {
    for (const Option* argument : options(false)) {
      if (!given_.contains(bare_name(argument->synopsis)) || argument->synopsis.contains("...")) return argument;
    }
    return nullptr;
  }

  [[nodiscard]] Completion values_for(const std::string& placeholder) const {
    if (placeholder == "STATE") {
      constexpr auto kOfRuns = names_of(RunState{});
      return {.words = name_ == "mark" ? std::vector<std::string>{"success"}
                                       : std::vector<std::string>(kOfRuns.begin(), kOfRuns.end())};
    }
    const Arguments arguments(given_);
    Json items = Json::array();
    if (placeholder == "DAG" || placeholder == "WHAT") items = Client(arguments).get("dags");
    if (placeholder == "RUN") items = Client(arguments).get("runs");
    if (placeholder == "TASK" && arguments.has("RUN"))
      items = Client(arguments).get(run_path(arguments.run()))["tasks"];
    Completion values{.takes_path = placeholder == "FILE" || placeholder == "DIR" || placeholder == "PATH" ||
                                    placeholder == "SCHEDULE"};
    for (const Json& item : items) values.words.push_back(text_of(item, "id"));
    return values;
  }

  std::span<const Command> commands_;
  std::string name_;
  std::map<std::string, std::vector<std::string>> given_;
  const Option* awaited_ = nullptr;  ///< The option whose value comes next.
};

}  // namespace

Completion complete(std::span<const Command> commands, std::span<const std::string> typed) {
  if (typed.empty()) return {};
  PartialCommandLine line(commands);
  for (const std::string& word : typed.first(typed.size() - 1)) line.add(word);
  Completion completion = line.choices(typed.back().starts_with('-'));
  std::erase_if(completion.words, [&](const std::string& word) { return !word.starts_with(typed.back()); });
  return completion;
}

}  // namespace dagward::cli
