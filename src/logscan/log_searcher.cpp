#include "dagward/logscan/log_searcher.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "dagward/logscan/patterns.hpp"
#include "dagward/model/escapes.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "logscan/log_pieces.hpp"
#include "logscan/needles.hpp"

namespace dagward::logscan {
namespace {

/// A block stays in the processor's cache between the passes over it.
constexpr std::size_t kBlock = 256 * 1024UL;
constexpr std::size_t kBlockOverlap = 16 * 1024UL;
constexpr std::size_t kLongestShown = 2000;
constexpr std::size_t kShownBeforeMatch = 200;
/// Needles that are closer together than this are not worth stopping for.
constexpr std::size_t kDense = 256;
/// At worst, each instruction of a pattern is run for each byte of a block.
constexpr int kMostInstructions = 10'000;

/// Reads a log's pieces as one text that may have holes. Calls throw `std::runtime_error`.
class PieceReader {
 public:
  PieceReader(const os::Path& log, std::optional<Bytes> final_size) : log_(log) {
    open(0);
    // Most logs are one small file, for which listing the segments would be a good part of the work.
    if (size_ == 0 || size_ != final_size) starts_ = piece_starts(log);
  }

  /// Fills the buffer, unless a hole or the end of the log comes first, and returns what it has read.
  std::span<char> read(Bytes offset, std::span<char> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size()) {
      const Bytes at = offset + static_cast<Bytes>(filled);
      open(*std::prev(std::ranges::upper_bound(starts_, at)));
      if (at - start_ >= size_ || is_in_sparse_part(at)) break;
      const ssize_t got =
          os::checked(::pread(file_.get(), &buffer[filled], buffer.size() - filled, at - start_), "reading it");
      if (got == 0) break;
      filled += static_cast<std::size_t>(got);
    }
    return buffer.first(filled);
  }

  /// Returns where the log goes on after the hole at `offset`, at which `read` has just stopped.
  [[nodiscard]] std::optional<Bytes> end_of_hole(Bytes offset) const {
    if (const auto data = next_data(offset); data > offset) return data;
    const auto later = std::ranges::upper_bound(starts_, offset);
    return later == starts_.end() ? std::nullopt : std::optional(*later);
  }

 private:
  void open(Bytes start) {
    if (std::exchange(start_, start) == start) return;
    file_ = open_piece(log_, start);
    if (!file_ && errno == ELOOP) throw std::runtime_error("it is a link");
    if (!file_ && errno != ENOENT) throw std::runtime_error(os::error_text(errno));
    struct stat status{};
    if (file_ && (::fstat(file_.get(), &status) < 0 || !S_ISREG(status.st_mode)))
      throw std::runtime_error("it is not a plain file");
    if (status.st_size > std::numeric_limits<Bytes>::max() / 2 - start)
      throw std::runtime_error("its size is impossible");
    size_ = status.st_size;
    is_sparse_ = status.st_blocks * 512 + static_cast<Bytes>(kBlock) < size_;
  }

  [[nodiscard]] std::optional<Bytes> next_data(Bytes offset) const {
    const Bytes data = is_sparse_ ? ::lseek(file_.get(), offset - start_, SEEK_DATA) : -1;
    return data < 0 ? std::nullopt : std::optional(start_ + data);
  }

  /// A task can make its log terabytes long in an instant, and those zeros would take hours to read.
  [[nodiscard]] bool is_in_sparse_part(Bytes offset) const { return is_sparse_ && next_data(offset) != offset; }

  const os::Path& log_;
  std::vector<Bytes> starts_{0};
  Bytes start_ = -1;  ///< This and the following fields are about the piece that is open.
  os::Fd file_;
  Bytes size_ = 0;
  bool is_sparse_ = false;
};

std::string_view text_of(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

std::size_t end_of_line(std::string_view text, std::size_t at) { return std::min(text.find('\n', at), text.size()); }

std::size_t start_of_line(std::string_view text, std::size_t at) {
  const auto* end = static_cast<const char*>(::memrchr(text.data(), '\n', at));
  return end == nullptr ? 0 : static_cast<std::size_t>(end - text.data()) + 1;
}

void end_lines_at_returns(std::span<char> bytes) {
  const std::string_view text = text_of(bytes);
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at)) bytes[at] = '\n';
}

/// Each line keeps its offset, since line breaks fill the room that comes free at its end.
void remove_escapes(std::span<char> bytes) {
  const std::string_view text = text_of(bytes);
  for (std::size_t at = text.find('\x1b'); at != std::string_view::npos; at = text.find('\x1b', at)) {
    const std::size_t end = end_of_line(text, at);
    for (std::string_view rest = text.substr(at, end - at); !rest.empty();) {
      rest.remove_prefix(1);
      skip_escape(rest);
      const std::size_t kept = std::min(rest.find('\x1b'), rest.size());
      std::memmove(bytes.data() + at, rest.data(), kept);
      at += kept;
      rest.remove_prefix(kept);
    }
    std::ranges::fill(bytes.subspan(at, end - at), '\n');
  }
}

/// Nothing in a pattern matches a byte that is not UTF-8, so `.*` would stop at one. A NUL takes its place, which is
/// shown in the same way.
void replace_invalid_bytes(std::span<char> bytes) {
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  for (auto at = bytes.begin(); (at = std::find_if_not(at, bytes.end(), is_ascii)) != bytes.end();) {
    const auto end = std::find_if(at, bytes.end(), is_ascii);
    for (std::size_t valid = 0; (valid = find_unstorable({at, end})) != std::string_view::npos;) {
      at += static_cast<std::ptrdiff_t>(valid);
      *at++ = '\0';
    }
    at = end;
  }
}

FoundLine found_line(Bytes offset, std::string_view line, std::size_t match, bool is_whole) {
  if (is_whole && line.size() <= kLongestShown) return {offset, one_line(line, 3 * kLongestShown)};
  std::size_t start = match - std::min(match, kShownBeforeMatch);
  while (start < match && (static_cast<unsigned char>(line[start]) & 0xC0U) == 0x80) ++start;
  return {offset + static_cast<Bytes>(start), (start > 0 ? "…" : "") + one_line(line.substr(start), kLongestShown)};
}

RE2::Options within_lines() {
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  return options;
}

class BlockSearcher : public LogSearcher {
 public:
  explicit BlockSearcher(const std::string& pattern)
      : pattern_("(?m)" + pattern, within_lines()),
        needles_(pattern),
        takes_single_lines_(RE2::PartialMatch(pattern, R"(\\[AzC]|\(\?[a-zA-Z]*-)")) {}

  [[nodiscard]] bool is_too_large() const { return !pattern_.ok() || pattern_.ProgramSize() > kMostInstructions; }

  SearchedStretch search(const os::Path& log, std::optional<Bytes> final_size, SearchPlace from, std::size_t most,
                         SteadyTime deadline) override {
    place_ = from;
    most_ = most;
    SearchedStretch searched;
    Bytes left_out = 0;
    try {
      PieceReader reader(log, final_size);
      while (search_next_block(reader, left_out)) {
        if (lines_.size() < most && os::now().steady < deadline) continue;
        searched.next = place_;
        break;
      }
      if (left_out > 0)
        searched.omission =
            fmt::format("{} of it were not kept: it passed max_log_size, or the disk was full", format_size(left_out));
      if (!searched.next && final_size > place_.offset) {
        searched.omission = fmt::format("{} is gone: the disk was short of space, or the file was removed",
                                        place_.offset == 0 ? "it" : "its end");
      }
    } catch (const std::runtime_error& error) {
      searched.omission = fmt::format("it cannot be read: {}", one_line(error.what()));
    }
    searched.lines = std::exchange(lines_, {});
    return searched;
  }

 private:
  using Line = SearchPlace::Line;

  /// Moves `place_` on, and returns whether the log may go on there.
  bool search_next_block(PieceReader& reader, Bytes& left_out) {
    const std::span<char> block = reader.read(place_.offset, buffer_);
    const bool is_last = block.size() < buffer_.size();
    end_lines_at_returns(block);
    const std::size_t first_end = end_of_line(text_of(block), 0);
    std::size_t done = 0;
    if (place_.line == Line::AtStart && (is_last || first_end < block.size())) {
      done = search_lines(is_last ? block : block.first(start_of_line(text_of(block), block.size())));
    } else {
      done = search_long_line(block.first(first_end), is_last || first_end < block.size());
    }
    place_.offset += static_cast<Bytes>(done);
    if (!is_last || done < block.size()) return true;
    const auto resumes_at = reader.end_of_hole(place_.offset);
    if (!resumes_at) return false;
    left_out += *resumes_at - place_.offset;
    place_ = {*resumes_at};
    return true;
  }

  [[nodiscard]] std::optional<std::size_t> first_match(std::span<char> bytes, std::size_t from, std::size_t to) const {
    replace_invalid_bytes(bytes);
    re2::StringPiece found;
    if (!pattern_.Match({bytes.data(), bytes.size()}, from, to, RE2::UNANCHORED, &found, 1)) return std::nullopt;
    return static_cast<std::size_t>(found.data() - bytes.data());
  }

  /// Searches whole lines, and returns how many bytes it has dealt with. Where needles come thick and fast without a
  /// match, the pattern is run over ever more lines at once.
  std::size_t search_lines(std::span<char> bytes) {
    remove_escapes(bytes);
    const std::string_view text = text_of(bytes);
    needles_.look_in(text);
    std::size_t at = 0;
    for (std::size_t reach = 0; at < text.size() && lines_.size() < most_;) {
      const std::size_t needle = needles_.next(at);
      if (needle == text.size()) return needle;
      const std::size_t start = start_of_line(text, needle);
      if (start > at + kDense || takes_single_lines_) reach = 0;
      const std::size_t end = end_of_line(text, needle + reach);
      reach = (2 * reach) + 1;
      at = end + 1;
      const auto match = first_match(bytes.subspan(start, end - start), 0, end - start);
      if (!match) continue;
      const std::size_t line = start_of_line(text, start + *match);
      const std::size_t line_end = end_of_line(text, start + *match);
      if (line < line_end) {
        lines_.push_back(found_line(place_.offset + static_cast<Bytes>(line), text.substr(line, line_end - line),
                                    start + *match - line, true));
      }
      at = line_end + 1;
      reach = 0;
    }
    return std::min(at, text.size());
  }

  /// Searches one stretch of a line that is longer than a block, and returns how many bytes it has dealt with. Leaving
  /// out the first or the last byte keeps `^` and `$` from matching where the line was cut.
  std::size_t search_long_line(std::span<char> stretch, bool ends_line) {
    if (place_.line != Line::Reported) {
      remove_escapes(stretch);
      const std::span<char> shown = stretch.first(end_of_line(text_of(stretch), 0));
      needles_.look_in(text_of(shown));
      const std::size_t from = place_.line == Line::Inside ? 1 : 0;
      const auto match = shown.size() > from && needles_.next(0) < shown.size()
                             ? first_match(shown, from, shown.size() - (ends_line ? 0 : 1))
                             : std::nullopt;
      if (match) lines_.push_back(found_line(place_.offset, text_of(shown), *match, false));
      place_.line = match ? Line::Reported : Line::Inside;
    }
    if (ends_line) place_.line = Line::AtStart;
    return stretch.size() - (ends_line ? 0 : kBlockOverlap);
  }

  RE2 pattern_;
  Needles needles_;
  /// Such a pattern speaks of the ends of the text or of any byte, and so must not see more than one line.
  bool takes_single_lines_;
  std::vector<char> buffer_ = std::vector<char>(kBlock);

  // The state of the call that is under way.
  SearchPlace place_;
  std::size_t most_ = 0;
  std::vector<FoundLine> lines_;
};

}  // namespace

Result<std::unique_ptr<LogSearcher>> LogSearcher::for_pattern(const std::string& pattern) {
  // An empty pattern would match everything, which a script with an unset variable does not mean.
  if (pattern.empty()) return std::unexpected("the pattern is empty; '.' matches every line");
  if (auto problem = pattern_problem(pattern)) return std::unexpected(std::move(*problem));
  auto searcher = std::make_unique<BlockSearcher>(pattern);
  if (searcher->is_too_large()) return std::unexpected("the pattern is too complex to search with; repeat less in it");
  return searcher;
}

}  // namespace dagward::logscan
