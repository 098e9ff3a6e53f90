#include "dagward/dagfile/source.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostMistakesListed = 500;

/// Where the input is cut or malformed, the result ends in a byte that is not UTF-8, which is then reported.
std::string from_utf16(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  text.resize(text.size() - out_left);
  return in_left == 0 ? text : text + '\xff';
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

std::string decode(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return with_plain_line_ends(from_utf16(bytes));
  return with_plain_line_ends(bytes.starts_with("\uFEFF") ? bytes.substr(3) : bytes);
}

std::string excerpt_of(std::string_view line, std::size_t number, std::size_t caret) {
  constexpr std::size_t kContext = 100;
  std::size_t start = caret > kContext ? caret - kContext / 2 : 0;
  while (start > 0 && (static_cast<unsigned char>(line[start]) & 0xC0U) == 0x80U) --start;
  const std::string before = (start > 0 ? "…" : "") + one_line(line.substr(start, caret - start));
  return fmt::format("{:>5} | {}{}\n      | {:{}}^", number, before, one_line(line.substr(caret), kContext), "",
                     display_width(before));
}

}  // namespace

std::string Diagnostic::headline() const { return fmt::format("{}:{}:{}: {}", file, line, column, message); }

std::string render(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    text += (text.empty() ? "" : "\n") + diagnostic.headline();
    if (!diagnostic.excerpt.empty()) text += "\n" + diagnostic.excerpt;
    if (!diagnostic.users.empty())
      text += "\n      this breaks " + some_of(std::vector(diagnostic.users.begin(), diagnostic.users.end()));
  }
  return text;
}

SourceFile::SourceFile(std::string file, std::string_view bytes) : file_(std::move(file)) {
  if (std::ssize(bytes) > kLargestFile) {
    report(0, "the file is over the limit of " + format_size(kLargestFile));
    return;
  }
  text_ = decode(bytes);
  for (std::size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
  check_characters();
}

void SourceFile::check_characters() {
  if (const std::size_t bad = find_unstorable(text_); bad != std::string::npos) {
    report(bad, "this is not UTF-8 text; save the file as UTF-8");
    return;
  }
  const auto control = std::ranges::find_if(
      text_, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t' && byte != '\x1b'; });
  if (control != text_.end()) {
    report(static_cast<std::size_t>(control - text_.begin()),
           fmt::format("YAML does not allow the control character U+{:04X}", static_cast<int>(*control)));
  }
}

std::size_t SourceFile::line_number(std::size_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

std::size_t SourceFile::line_start(std::size_t offset) const { return line_starts_[line_number(offset) - 1]; }

std::string_view SourceFile::line_at(std::size_t offset) const {
  const std::string_view rest = std::string_view(text_).substr(line_start(offset));
  return rest.substr(0, rest.find('\n'));
}

void SourceFile::report(const SourceFile* file, std::size_t offset, std::string message) {
  const SourceFile* base = file == this ? nullptr : file;
  std::tuple mistake(base, std::min(offset, (base != nullptr ? base : this)->text_.size()), std::move(message));
  if (mistakes_.size() < kMostMistakesListed) {
    mistakes_.insert(std::move(mistake));
  } else if (!mistakes_.contains(mistake)) {
    ++unlisted_;
  }
}

void SourceFile::report_all_of(const SourceFile& base) {
  for (const auto& [itself, offset, message] : base.mistakes_) report(&base, offset, message);
  unlisted_ += base.unlisted_;
}

std::vector<Diagnostic> SourceFile::diagnostics() const {
  std::vector<Diagnostic> diagnostics;
  std::ptrdiff_t own = 0;
  for (const auto& [base, offset, message] : mistakes_) {
    const SourceFile& file = base != nullptr ? *base : *this;
    const std::string_view line = file.line_at(offset);
    const std::size_t caret = offset - file.line_start(offset);
    const std::size_t number = file.line_number(offset);
    diagnostics.push_back({one_line(file.file_, 4 * kKiB), number, count_characters(line.substr(0, caret)) + 1, message,
                           trim(line).empty() ? "" : excerpt_of(line, number, caret)});
    own += base == nullptr ? 1 : 0;
  }
  // The set has the bases in the order of their addresses, which differs from one reading to the next.
  std::ranges::sort(diagnostics.begin() + own, diagnostics.end(), {},
                    [](const Diagnostic& each) { return std::tie(each.file, each.line, each.column, each.message); });
  if (unlisted_ > 0) {
    diagnostics.push_back(diagnostics.back());
    diagnostics.back().message = fmt::format("{} more mistakes are not listed", unlisted_);
    diagnostics.back().excerpt.clear();
  }
  return diagnostics;
}

}  // namespace dagward::dagfile
