#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "dagfile/keys/keys.hpp"
#include "dagward/dagfile/pod.hpp"
#include "dagward/model/definition/pod_override.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

/// Kubernetes takes no more than about a megabyte for a whole pod, and aliases could make this part huge.
constexpr std::size_t kLargestPod = 256 * kKiB;
constexpr int kDeepestPod = 32;
constexpr int kMostMillicores = 1'000'000;

/// Below these keys Kubernetes takes only text, so a value such as `8080` or `true` needs no quotes there.
constexpr auto kKeysOfText = names("labels", "annotations", "nodeSelector", "matchLabels", "value", "values", "args",
                                   "command", "name", "key", "volumeAttributes");

/// Gives an unquoted value the type that kubectl would give it. So `0400` is octal, as file modes are written.
Json typed_scalar(const std::string& text) {
  const std::string word = lower_ascii(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  const std::size_t prefix = word.starts_with("0o") ? 2 : 0;
  std::int64_t number = 0;
  const char* end = word.data() + word.size();
  const auto parsed = std::from_chars(word.data() + prefix, end, number, word.starts_with('0') ? 8 : 10);
  // A fraction stays text, since a pod has fractions only in quantities, which may be text.
  return parsed.ec == std::errc() && parsed.ptr == end ? Json(number) : Json(text);
}

class PodConverter {
 public:
  Json convert(const Value& value, bool is_text, int depth) {  // NOLINT(misc-no-recursion): the depth is limited.
    const Node& node = value.node();
    size_ += node.text.size() + 4;
    if (depth > kDeepestPod) size_ = kLargestPod + 1;
    if (is_too_large() || node.null) return {};
    if (node.kind == Node::Kind::Text) {
      refuse_reference(value);
      return node.plain && !is_text ? typed_scalar(node.text) : Json(node.text);
    }
    if (node.kind == Node::Kind::List) {
      Json list = Json::array();
      for (const Value& item : value.items()) list.push_back(convert(item, is_text, depth + 1));
      return list;
    }
    Json map = Json::object();
    for (const Entry& entry : node.entries) {
      const std::string& key = entry.key->text;
      size_ += key.size();
      map[key] = convert(value.value_of(entry), is_text || std::ranges::count(kKeysOfText, key) > 0, depth + 1);
    }
    return map;
  }

  [[nodiscard]] bool is_too_large() const { return size_ > kLargestPod; }

 private:
  std::size_t size_ = 0;
};

/// Returns the key or the item that the path leads to, or the last one on the way that exists.
Value place_in_pod(Value value, const std::vector<std::string>& path) {
  Value place = value;
  for (const std::string& step : path) {
    const auto position = parse_integer(step);
    if (const Entry* entry = value.node().find(step)) {
      place = value.key_of(*entry);
      value = value.value_of(*entry);
    } else if (position && *position < std::ssize(value.node().items)) {
      place = value = value.items().at(static_cast<std::size_t>(*position));
    } else {
      break;
    }
  }
  return place;
}

// clang-format off
constexpr auto kPodKeys = std::to_array<Key<PodKeys>>({
    {"namespace", [](const Value& v, PodKeys& k) { read_namespace(v, k.name_space); },
     "text", "The default is the configuration's."},
    {"pod", [](const Value& v, PodKeys& k) { read_pod(v, k.pod); },
     "pod", "Is merged into the pod that Dagward makes, whose container is named 'task'."},
});
// clang-format on

bool is_numeric_user(std::string_view user) {
  const auto parts = split(user, ':');
  return parts.size() <= 2 && std::ranges::all_of(parts, [](std::string_view part) {
           return !part.empty() && part.size() < 10 && part.find_first_not_of("0123456789") == std::string_view::npos;
         });
}

/// Returns what the pod says of the task's container that would silently undo one of the task's keys, or mislead.
std::optional<std::string> clash_with_keys(const Task& task) {
  if (task.extras->kubernetes->pod.empty()) return std::nullopt;
  const Json pod = Json::parse(task.extras->kubernetes->pod);
  for (const Json& container : pod.value(Json::json_pointer("/spec/containers"), Json())) {
    if (container.value("name", Json()) != kTaskContainer) continue;
    for (const auto& [is_set, key, field] :
         {std::tuple(task.memory > 0, "memory", "/resources/limits/memory"),
          std::tuple(task.millicores > 0, "cpu", "/resources/requests/cpu"),
          std::tuple(!task.extras->user.empty(), "user", "/securityContext/runAsUser")}) {
      if (is_set && container.contains(Json::json_pointer(field)))
        return fmt::format("its '{}' and its container's {} are one setting; keep one of them", key, field);
    }
    for (const Json& variable : container.value("env", Json())) {
      if (variable.contains("value") && variable["value"].dump().contains("${"))
        return "nothing would fill in the '${...}' in its container's 'env'; use the task's 'secrets' or 'env'";
    }
  }
  return std::nullopt;
}

void report_key(const Value& map, std::string_view name, const std::string& message) {
  if (const Entry* entry = map.node().find(name)) map.key_of(*entry).report(message);
}

}  // namespace

std::span<const Key<PodKeys>> pod_keys() { return kPodKeys; }

void read_pod(const Value& value, std::string& json) {
  json.clear();
  if (value.entries("spec: {serviceAccountName: collector}").empty()) return;
  PodConverter converter;
  const Json pod = converter.convert(value, false, 0);
  if (converter.is_too_large())
    return value.report_must(
        fmt::format("have at most {} of text, and {} levels", format_size(kLargestPod), kDeepestPod));
  if (const auto problem = pod_override_problem(pod)) return place_in_pod(value, problem->path).report(problem->text());
  json = json_text(pod);
}

void read_namespace(const Value& value, std::string& name) {
  if (!value.nonempty_text(name)) return;
  if (const auto problem = namespace_problem(name)) value.report(*problem);
}

void read_kubernetes(const Value& value, TaskDraft& draft) {
  draft.kubernetes = value;
  std::optional<PodKeys>& keys = draft.task.extras.edit().kubernetes;
  // A task's own keys go on top of those from `defaults`.
  if (!keys) keys.emplace();
  if (value.node().kind == Node::Kind::Map) return value.keys<PodKeys>(kPodKeys, *keys, "namespace: batch");
  if (bool is_on = true; value.boolean(is_on) && !is_on) keys.reset();
}

void read_cpu(const Value& value, TaskDraft& draft) {
  const std::string_view text = trim(value.node().text);
  const bool is_in_thousandths = text.ends_with('m');
  const auto number = parse_number(text.substr(0, text.size() - (is_in_thousandths ? 1 : 0)));
  const auto millicores = std::round(number.value_or(0) * (is_in_thousandths ? 1 : 1000));
  if (millicores < 1 || millicores > kMostMillicores)
    return value.report_must("be a number of cores from 0.001 to 1000, such as 2, 0.5 or 500m");
  draft.task.millicores = static_cast<int>(millicores);
}

void check_pod_keys(const Value& map, TaskDraft& draft) {
  Task& task = draft.task;
  // What `defaults` says of pods is meant for the tasks that start something.
  if (!task.has_command() && map.node().find("kubernetes") == nullptr) task.extras.edit().kubernetes.reset();
  if (!task.extras->kubernetes || !draft.kubernetes) {
    report_key(map, "cpu", "'cpu' is for a task with 'kubernetes'; on the machine, limit busy tasks with a 'pool'");
    task.millicores = 0;
    return;
  }
  const auto refuse = [&](std::string_view why) {
    draft.kubernetes->report(fmt::format("{} runs as a pod, so {}", task.id, why));
  };
  if (task.extras->image.empty()) return refuse("it needs an 'image', or 'kubernetes: false'");
  if (task.script.empty() && task.argv.empty())
    refuse("it needs a 'run'; Kubernetes does not tell an image's own command");
  if (task.keep_entrypoint) refuse("it cannot have 'keep_entrypoint'; start 'run' with the entrypoint");
  if (!task.extras->volumes.empty())
    refuse("it cannot have this machine's 'volumes'; give it volumes under 'kubernetes.pod'");
  if (!task.extras->container_args.empty())
    refuse("it takes no 'container_args'; set the pod's fields under 'kubernetes.pod'");
  if (!task.extras->user.empty() && !is_numeric_user(task.extras->user))
    refuse("its 'user' must be in digits, such as 1000 or 1000:1000");
  if (const auto clash = clash_with_keys(task)) refuse(*clash);
}

void check_run_folder_users(const Value& tasks, const Dag& dag) {
  const auto user_in = [&](bool is_pod) {
    return std::ranges::find_if(dag.tasks, [&](const Task& task) {
      return task.extras->kubernetes.has_value() == is_pod && names_variable(task, "DAGWARD_RUN_DIR");
    });
  };
  const auto in_pod = user_in(true);
  if (in_pod == dag.tasks.end()) return;
  if (const auto on_machine = user_in(false); on_machine != dag.tasks.end()) {
    report_key(
        tasks, in_pod->id,
        fmt::format("{} runs as a pod and {} on the machine, so their DAGWARD_RUN_DIR is not the same folder; run "
                    "both in one place, or pass the data another way",
                    in_pod->id, on_machine->id));
  }
}

}  // namespace dagward::dagfile
