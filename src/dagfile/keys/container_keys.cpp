#include <fmt/core.h>

#include <array>
#include <cctype>

#include "dagfile/keys/keys.hpp"
#include "dagward/dagfile/container.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

struct RefusedOption {
  std::string_view name;
  char letter;
  std::string_view why;
};

constexpr auto kRefusedOptions = std::to_array<RefusedOption>({
    {"--name", 0, "Dagward names the container, so that it can find it after a crash"},
    {"--detach", 'd', "Dagward waits for the container"},
    {"--rm", 0, "Dagward removes the container once it has read its exit code"},
    {"--rmi", 0, "Dagward removes the container once it has read its exit code"},
    {"--restart", 0, "the work would be repeated behind Dagward's back; use 'retries'"},
    {"--tty", 't', "a task has no terminal"},
    {"--interactive", 'i', "a task has no input"},
    {"--attach", 'a', "all of a task's output goes to its log"},
    {"--entrypoint", 0, "write the program and its arguments as a 'run' list"},
    {"--", 0, "write the program and its arguments as a 'run' list"},
});

const RefusedOption* find_refused(std::string_view name) {
  if (name.starts_with("--")) {
    const auto* found = std::ranges::find(kRefusedOptions, name, &RefusedOption::name);
    return found == kRefusedOptions.end() ? nullptr : found;
  }
  // In a cluster such as `-Pit`, what follows a letter that takes a value is that value.
  const std::size_t first = name.find_first_not_of("-Pq");
  if (first == std::string_view::npos) return nullptr;
  const auto* found = std::ranges::find(kRefusedOptions, name[first], &RefusedOption::letter);
  return found == kRefusedOptions.end() ? nullptr : found;
}

std::optional<std::string> option_problem(std::string_view before, std::string_view item) {
  const std::string_view name = item.substr(0, item.find('='));
  // With a name and no value, the client would look for the variable among its own, and unset the task's.
  const bool passes_on = ((before == "-e" || before == "--env") && name == item) ||
                         (name == "--env" && std::ranges::count(item, '=') == 1);
  if (passes_on) return "list the variable under 'env' or 'secrets'; each of those reaches the container";
  if (!item.starts_with('-')) {
    if (before.starts_with('-') && !before.contains('=')) return std::nullopt;
    return in_quotes(item) + " is neither an option nor the value of one; " +
           (item.contains('=') ? "put a value that has a comma in quotes" : "a command goes under 'run'");
  }
  if (name.contains(' ') || item.contains(" --")) return "write each word as an item of a list: [--network, host]";
  const RefusedOption* refused = find_refused(name);
  if (refused == nullptr) return std::nullopt;
  return fmt::format("{} cannot be used: {}", in_quotes(name), refused->why);
}

bool is_made_of(std::string_view text, std::string_view signs) {
  const auto is_plain = [](unsigned char each) { return std::isalnum(each) != 0; };
  return !text.empty() && is_plain(static_cast<unsigned char>(text.front())) &&
         std::ranges::all_of(
             text, [&](char each) { return is_plain(static_cast<unsigned char>(each)) || signs.contains(each); });
}

}  // namespace

std::optional<std::string> image_problem(std::string_view image) {
  if (is_made_of(image, "._-/:@")) return std::nullopt;
  return in_quotes(image) + " is not the name of an image, such as team/collector:1.4";
}

bool is_named_volume(std::string_view source) { return is_made_of(source, "._-"); }

void read_image(const Value& value, TaskDraft& draft) {
  std::string& image = draft.task.extras.edit().image;
  const std::string word = value.node().plain ? lower_ascii(value.node().text) : "";
  if (word == "false" || word == "no" || word == "off") return image.clear();
  if (word == "true") return value.report_must("name an image, or be false");
  if (!value.nonempty_text(image) || !read_template(value, image)) return;
  const auto sample = substitute(image, [](const Reference&) { return "x"; });
  if (sample && image_problem(*sample)) value.report(image_problem(image).value_or(""));
}

void read_volumes(const Value& list, TaskDraft& draft) {
  draft.task.extras.edit().volumes.clear();
  for (const Value& item : list.items()) {
    std::string& volume = draft.task.extras.edit().volumes.emplace_back();
    refuse_reference(item);
    if (item.node().kind == Node::Kind::Text && (!item.nonempty_text(volume) || has_reference(volume))) continue;
    const auto parts = split(volume, ':');
    if (parts.size() < 2 || parts.size() > 3 || parts[0].empty() || !parts[1].starts_with('/')) {
      item.report_must("have items like ./data:/data or /srv/files:/files:ro, with an absolute path in the container");
    } else if (volume.starts_with('~') || volume.starts_with('$')) {
      item.report("no shell reads this; write an absolute path, or one from the DAG file's folder, such as ./data");
    } else if (parts.size() == 3 && lower_ascii(parts[2]).starts_with("read")) {
      item.report("write :ro for a volume that is only read, and nothing for one that is written");
    }
  }
}

void read_container_args(const Value& list, std::vector<std::string>& options) {
  options.clear();
  for (const Value& item : list.items()) {
    std::string option;
    refuse_reference(item);
    if (!item.text(option) || has_reference(option)) continue;
    if (const auto problem = option_problem(options.empty() ? "" : options.back(), option)) item.report(*problem);
    options.push_back(std::move(option));
  }
}

void check_container_keys(const Value& map, TaskDraft& draft) {
  Task& task = draft.task;
  const bool only_asks = !task.extras->approval.empty() && !draft.has_run && map.node().find("image") == nullptr;
  if (only_asks) task.extras.edit().image.clear();
  if (!task.extras->image.empty()) {
    draft.has_run = true;
    if (draft.workdir && !task.extras->workdir.empty() && !task.extras->workdir.starts_with('/')) {
      draft.workdir->report(
          fmt::format("{} has an 'image', so its 'workdir' must be an absolute path in the container", task.id));
    }
    if (const Entry* entry = map.node().find("keep_entrypoint");
        entry != nullptr && task.keep_entrypoint && !task.script.empty())
      map.key_of(*entry).report("with 'keep_entrypoint', 'run' must be a list of the entrypoint's arguments");
    return;
  }
  for (const std::string_view name : names("volumes", "container_args", "keep_entrypoint")) {
    if (const Entry* entry = map.node().find(name))
      map.key_of(*entry).report(fmt::format("'{}' needs an 'image', and this task has none", name));
  }
  task.extras.edit().volumes.clear();
  task.extras.edit().container_args.clear();
  task.keep_entrypoint = false;
}

}  // namespace dagward::dagfile
