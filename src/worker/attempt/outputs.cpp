#include "dagward/worker/outputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "dagward/model/cursor.hpp"
#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

constexpr Bytes kLargestValue = kMiB;
constexpr Bytes kLongestLine = kLargestValue + kKiB;
constexpr Bytes kLargestTotal = 4 * kMiB;
constexpr Bytes kLargestFile = 64 * kMiB;
constexpr Bytes kMostReadAtOnce = 256 * kKiB;

std::string value_too_large() {
  return fmt::format("an output is over the limit of {} for a value", format_size(kLargestValue));
}

}  // namespace

bool are_valid_outputs(const Variables& outputs) {
  Bytes total = 0;
  for (const auto& [name, value] : outputs) {
    if (id_problem(name) || std::ssize(value) > kLargestValue || find_unstorable(value) != std::string_view::npos)
      return false;
    total += std::ssize(value);
  }
  return outputs.size() <= kMostOutputNames && total <= kLargestTotal;
}

OutputLines::OutputLines(const Job& job)
    : masker_(job.secrets), has_cursor_(job.has_cursor), order_(job.cursor_order), position_(job.cursor) {}

void OutputLines::feed(std::string_view bytes) {
  while (!bytes.empty() && problem_.empty()) {
    const std::size_t end = bytes.find('\n');
    partial_.append(bytes.substr(0, end));
    if (std::ssize(partial_) > kLongestLine) problem_ = value_too_large();
    if (end == std::string_view::npos) return;
    take_line(std::exchange(partial_, {}));
    bytes.remove_prefix(end + 1);
  }
}

void OutputLines::start_over() {
  partial_.clear();
  std::erase_if(values_, [](const auto& output) { return output.first != "checkpoint"; });
  size_ = std::ssize(value("checkpoint").value_or(""));
}

void OutputLines::refuse(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

void OutputLines::finish_normally() {
  take_line(std::exchange(partial_, {}));
  if (const auto cursor = value("cursor"); cursor && problem_.empty()) problem_ = move_problem("cursor", *cursor);
}

std::optional<std::string> OutputLines::value(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

void OutputLines::take_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (!problem_.empty() || trim(line).empty()) return;
  // Quoting a line takes out its colour codes, which may put a secret together again.
  if (const std::string problem = line_problem(line); !problem.empty()) return refuse(masker_.masked(problem));

  const std::string name(line.substr(0, line.find('=')));
  const std::string_view text = line.substr(name.size() + 1);
  const auto earlier = values_.find(name);
  const Bytes size = size_ + std::ssize(text) - (earlier == values_.end() ? 0 : std::ssize(earlier->second));
  if (earlier == values_.end() && values_.size() == kMostOutputNames) {
    problem_ = "the outputs are over the limit of 1,000 names";
  } else if (size > kLargestTotal) {
    problem_ = fmt::format("the outputs are over the limit of {} for an attempt", format_size(kLargestTotal));
  } else if (name == "checkpoint" && has_cursor_) {
    problem_ = move_problem(name, text);
  }
  if (!problem_.empty()) return;
  if (name == "checkpoint") position_ = text;
  values_[name] = text;
  size_ = size;
}

std::string OutputLines::line_problem(std::string_view line) const {
  const auto shown = [&](std::string_view text) { return in_quotes(masker_.masked(text)); };
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos)
    return fmt::format("the line {} in DAGWARD_OUTPUT is not name=value", shown(line));
  const std::string_view name = line.substr(0, equals);
  if (masker_.finds_secret_in(line) || (line.contains('\x1b') && masker_.finds_secret_in(one_line(line, kLongestLine))))
    return fmt::format("the output {} holds a secret", shown(line));
  if (const auto problem = id_problem(name)) return fmt::format("{} cannot name an output: {}", shown(name), *problem);
  if (std::ssize(line.substr(equals + 1)) > kLargestValue) return value_too_large();
  if (find_unstorable(line) != std::string_view::npos)
    return fmt::format("the output {} is not UTF-8 text", shown(name));
  if (name == "cursor" && !has_cursor_)
    return "it reported a cursor, but has no 'cursor' key to keep it; add 'cursor: {}'";
  return "";
}

std::string OutputLines::move_problem(std::string_view name, std::string_view value) const {
  if (const auto problem = cursor_problem(order_, value)) return fmt::format("its {} is refused: {}", name, *problem);
  if (!order_ || !steps_back(*order_, position_, value)) return "";
  return fmt::format("its {} {} is a step backwards from {}", name, in_quotes(value), in_quotes(position_));
}

bool OutputFile::read_some() {
  constexpr std::size_t kRemembered = 4 * kKiB;
  const Bytes size = os::size_of(file_);
  is_too_large_ = size > kLargestFile;
  if (is_too_large_) {
    lines_.refuse(fmt::format("DAGWARD_OUTPUT is over the limit of {} for the file; write to it less often",
                              format_size(kLargestFile)));
    return false;
  }
  if (size == 0 && offset_ == 0) return false;
  const Bytes most = std::ssize(last_read_) + kMostReadAtOnce;
  const std::string bytes = os::read_at(file_, offset_ - std::ssize(last_read_), most);
  if (!bytes.starts_with(last_read_)) {
    lines_.start_over();
    offset_ = 0;
    last_read_.clear();
    return true;
  }
  lines_.feed(std::string_view(bytes).substr(last_read_.size()));
  offset_ += std::ssize(bytes) - std::ssize(last_read_);
  last_read_ = bytes.substr(bytes.size() - std::min(bytes.size(), kRemembered));
  return std::ssize(bytes) == most && lines_.problem().empty();
}

void OutputFile::read_all() {
  // A service that the task has left behind could overwrite the file for ever. The limit allows one fresh start.
  for (Bytes read = 0; read_some(); read += kMostReadAtOnce) {
    if (read > 2 * kLargestFile)
      return lines_.refuse("DAGWARD_OUTPUT was still being written after the task had ended");
  }
}

bool OutputFile::was_replaced() const {
  struct stat status{};
  return ::fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace dagward::worker
