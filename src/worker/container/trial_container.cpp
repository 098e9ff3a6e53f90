#include "worker/container/trial_container.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "worker/container/mount_option.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kQuestionPatience = 10s;
constexpr Duration kStartPatience = 40s;

Result<std::string> run_true(const ContainerCli& client, const std::string& image, const Arguments& more_options) {
  const std::string name = fmt::format("dagward-doctor-{:016x}", os::random_number());
  Arguments arguments{"run", "--name=" + name, "--log-driver=none"};
  std::ranges::copy(client.options, std::back_inserter(arguments));
  std::ranges::copy(more_options, std::back_inserter(arguments));
  arguments.insert(arguments.end(), {"--entrypoint=true", image});
  auto result = run_container_cli(client, std::move(arguments), {}, kStartPatience);
  std::ignore = run_container_cli(client, {"rm", "--force", "--volumes", name}, {}, kQuestionPatience);
  return result;
}

}  // namespace

std::string try_container(const ContainerCli& client, const std::vector<std::string>& images) {
  const auto ask = [&](Arguments arguments) {
    return run_container_cli(client, std::move(arguments), {}, kQuestionPatience);
  };
  if (const auto answer = ask({"ps", "--quiet"}); !answer) return answer.error();
  if (images.empty()) return "";
  const auto is_here = [&](const std::string& image) {
    return ask({"image", "inspect", "--format", "{{.Id}}", image}).has_value();
  };
  const auto present = std::ranges::find_if(images, is_here);
  const std::string& image = present == images.end() ? images.front() : *present;
  const auto result = run_true(client, image, {});
  if (result || (is_here(image) && run_true(client, image, options_for_programs_of_machine()))) return "";
  return fmt::format("no container of {} starts: {}", one_line(image), result.error());
}

}  // namespace dagward::worker
