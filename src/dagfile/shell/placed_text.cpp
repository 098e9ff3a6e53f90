#include "dagfile/shell/placed_text.hpp"

#include <algorithm>

namespace dagward::dagfile {
namespace {

constexpr std::string_view kBlanks = " \t\n\r";

std::size_t found_or_end(std::string_view text, std::size_t found) { return std::min(found, text.size()); }

/// Returns the next offset in the file that stands for something other than white space.
std::size_t skip_blanks(std::string_view file, std::size_t place, char style) {
  for (;; place += 2) {
    place = found_or_end(file, file.find_first_not_of(kBlanks, place));
    const std::string_view rest = file.substr(place);
    if (style != '"' || !rest.starts_with('\\') || rest.find_first_of("ntr \n", 1) != 1) return place;
  }
}

}  // namespace

/// A node's own offset is that of its anchor or tag, if it has one.
std::size_t SourceMappedText::value_start() const {
  const std::string_view file = node_->file->text();
  std::size_t place = node_->offset;
  while (place < file.size() && (file[place] == '&' || file[place] == '!'))
    place = skip_blanks(file, found_or_end(file, file.find_first_of(kBlanks, place)), 0);
  return place;
}

char SourceMappedText::style() const {
  const char sign = node_->file->text()[value_start()];
  return std::string_view("'\"|>").contains(sign) ? sign : '\0';
}

void SourceMappedText::place_in_file() const {
  const std::string_view file = node_->file->text();
  const char sign = style();
  std::size_t place = value_start();
  if (sign == '|' || sign == '>') place = found_or_end(file, file.find('\n', place));
  if (sign == '\'' || sign == '"') ++place;
  for (const char each : text_) {
    if (kBlanks.contains(each)) {
      places_.push_back(static_cast<std::uint32_t>(place));
      continue;
    }
    place = skip_blanks(file, place, sign);
    const std::string_view rest = file.substr(place);
    const std::size_t escape = (sign == '"' && rest.starts_with('\\')) || (sign == '\'' && each == '\'') ? 1 : 0;
    if (rest.size() <= escape || rest[escape] != each) return;
    places_.push_back(static_cast<std::uint32_t>(place));
    place += escape + 1;
  }
}

// Code is followed into other code for only a few levels.
// NOLINTBEGIN(misc-no-recursion)
void SourceMappedText::place_in_outer() const {
  const std::vector<std::uint32_t>& outer_places = outer_->places();
  const std::string_view written = outer_->text_.substr(0, std::min(stretch_.end, outer_places.size()));
  std::size_t offset = stretch_.begin;
  for (const char each : text_) {
    offset = written.find(each, offset);
    if (offset == std::string_view::npos) return;
    places_.push_back(outer_places[offset++]);
  }
}

const std::vector<std::uint32_t>& SourceMappedText::places() const {
  if (places_.empty()) outer_ == nullptr ? place_in_file() : place_in_outer();
  return places_;
}
// NOLINTEND(misc-no-recursion)

std::vector<std::size_t> SourceMappedText::folds() const {
  std::vector<std::size_t> folds;
  if (style() == '|' || !text_.contains(' ')) return folds;
  const std::string_view file = node_->file->text();
  const std::string_view text = text_.substr(0, places().size());
  for (std::size_t last = text.find_first_not_of(kBlanks); last != std::string_view::npos;) {
    const std::size_t next = text.find_first_not_of(kBlanks, last + 1);
    if (next != std::string_view::npos && next > last + 1 && !text.substr(last, next - last).contains('\n') &&
        file.substr(places_[last], places_[next] - places_[last]).contains('\n')) {
      folds.push_back(next);
    }
    last = next;
  }
  return folds;
}

std::optional<std::size_t> SourceMappedText::comment_place() const {
  if (outer_ != nullptr || style() != 0 || text_.empty() || places().size() < text_.size()) return std::nullopt;
  const std::string& file = node_->file->text();
  const std::size_t place = found_or_end(file, file.find_first_not_of(" \t", places_.back() + 1));
  return file[place] == '#' ? std::optional(place) : std::nullopt;
}

void SourceMappedText::report(std::size_t offset, std::string message) const {
  report_in_file(offset < places().size() ? places_[offset] : node_->offset, std::move(message));
}

void SourceMappedText::report_in_file(std::size_t place, std::string message) const {
  source_->report(node_->file, place, std::move(message));
}

}  // namespace dagward::dagfile
