#include "logscan/secrets/secret_finder.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>

namespace dagward::logscan {
namespace {

using Find = SecretFinder::Find;

std::uint16_t pair_of(char first, char second) { return std::bit_cast<std::uint16_t>(std::array{first, second}); }

const Spellings& wraps() {
  static const Spellings all{"\n", "\r\n", "\\n", "\\r\\n"};
  return all;
}

bool may_wrap_before(const SecretForm& form, std::size_t character) {
  return form.may_wrap && character >= kCharactersBeforeWrap && character < form.required;
}

/// Compares one form with the text at one place. A `\` or a `%` may stand for itself or begin an escape, so it follows
/// every reading at once.
class EncodedTextMatcher {
 public:
  EncodedTextMatcher(std::string_view text, Find& find) : text_(text), find_(find) {}

  void run(const SecretForm& form) {
    // Most comparisons fail within the first letters, which have one spelling each.
    std::size_t done = 0;
    std::size_t at = find_.from;
    for (; done < form.required && at < text_.size() && form.characters[done]->size() == 1; ++done, ++at) {
      if (text_[at] == form.characters[done]->front().front()) continue;
      if (!may_wrap_before(form, done) || !std::string_view("\n\r\\").contains(text_[at])) return;
      break;
    }
    for (std::vector<std::size_t> places{at}; !places.empty(); ++done) {
      if (done >= form.required) find_.to = std::max(find_.to, places.back());
      if (done == form.characters.size()) return;
      if (may_wrap_before(form, done)) std::ranges::copy(after(places, wraps()), std::back_inserter(places));
      places = after(places, *form.characters[done]);
    }
  }

 private:
  /// Returns the offsets that follow one of these spellings at one of these places, in rising order.
  std::vector<std::size_t> after(const std::vector<std::size_t>& places, const Spellings& spellings) {
    std::vector<std::size_t> ends;
    for (const std::size_t at : places) {
      const std::string_view rest = text_.substr(at);
      for (const std::string& spelling : spellings) {
        if (!rest.empty() && rest.front() != spelling.front()) continue;
        if (rest.starts_with(spelling)) {
          ends.push_back(at + spelling.size());
        } else if (spelling.starts_with(rest)) {
          find_.is_undecided = true;
        }
      }
    }
    std::ranges::sort(ends);
    ends.erase(std::ranges::unique(ends).begin(), ends.end());
    return ends;
  }

  std::string_view text_;
  Find& find_;
};

}  // namespace

SecretFinder::SecretFinder(std::span<const std::string> secrets) : forms_(secrets) {
  for (std::size_t number = 0; const SecretForm& form : forms_.all()) {
    add_starts(form);
    add_prefixes(form, number++);
  }
  std::ranges::sort(starts_);
  starts_.erase(std::ranges::unique(starts_).begin(), starts_.end());
  for (const Start& start : starts_) is_start_[start.bytes] = true;
}

void SecretFinder::add_starts(const SecretForm& form) {
  for (const std::string& first : *form.characters.front()) {
    if (first.size() > 1) {
      starts_.push_back({pair_of(first[0], first[1]), &form});
    } else if (form.required > 1) {
      for (const std::string& second : *form.characters[1]) starts_.push_back({pair_of(first[0], second[0]), &form});
    } else {
      for (int any = 0; any < 256; ++any) starts_.push_back({pair_of(first[0], static_cast<char>(any)), &form});
    }
  }
}

void SecretFinder::add_prefixes(const SecretForm& form, std::size_t number) {
  using Offsets = std::bitset<PrefixFilter::kPrefixSize>;
  const auto allow_at = [&](Offsets begins, const Spellings& spellings) {
    Offsets ends;
    for (const std::string& spelling : spellings) {
      ends |= begins << spelling.size();
      for (std::size_t begin = 0; begin < begins.size(); ++begin) {
        for (std::size_t at = 0; begins[begin] && at < spelling.size(); ++at)
          filter_.allow(number, begin + at, spelling[at]);
      }
    }
    return ends;
  };
  Offsets begins(1);
  for (std::size_t character = 0; character < form.required && begins.any(); ++character) {
    if (may_wrap_before(form, character)) begins |= allow_at(begins, wraps());
    begins = allow_at(begins, *form.characters[character]);
  }
  filter_.allow_end(number, static_cast<std::size_t>(std::countr_zero(begins.to_ulong())));
}

/// Skips to the next offset at which a secret may start. The last byte has no second byte to be judged by, so it is
/// always a candidate.
std::size_t SecretFinder::next_candidate(std::string_view text, std::size_t from) const {
  // Every byte of a log may pass through this loop, so it does without checked indexing.
  const char* bytes = text.data();
  const bool* is_start = is_start_.data();
  const std::size_t last = text.size() - 1;
  const auto starts_at = [&](std::size_t at) {
    std::uint16_t pair = 0;
    std::memcpy(&pair, bytes + at, sizeof pair);
    return static_cast<unsigned>(is_start[pair]);
  };
  while (from < last) {
    from = filter_.skip(text, from);
    const std::size_t end = std::min(from + PrefixFilter::kStride, last);
    // One test for eight offsets is faster than a test for each.
    for (; from + 8 <= end; from += 8) {
      if ((starts_at(from) | starts_at(from + 1) | starts_at(from + 2) | starts_at(from + 3) | starts_at(from + 4) |
           starts_at(from + 5) | starts_at(from + 6) | starts_at(from + 7)) != 0)
        break;
    }
    for (; from < end; ++from) {
      if (starts_at(from) != 0) return from;
    }
  }
  return from;
}

Find SecretFinder::next(std::string_view text, std::size_t from, bool is_whole) const {
  for (; from < text.size(); ++from) {
    from = next_candidate(text, from);
    Find find{from, from};
    EncodedTextMatcher comparison(text, find);
    if (from + 1 < text.size() || is_whole) {
      // At the end of a whole text only a secret of one byte fits, and that is listed with every second byte.
      const std::uint16_t bytes = pair_of(text[from], from + 1 < text.size() ? text[from + 1] : '\0');
      for (const Start& start : std::ranges::equal_range(starts_, bytes, {}, &Start::bytes))
        comparison.run(*start.form);
    } else {
      for (const SecretForm& form : forms_.all()) comparison.run(form);
    }
    if (is_whole) find.is_undecided = false;
    if (find.to > from || find.is_undecided) return find;
  }
  return {text.size(), text.size()};
}

}  // namespace dagward::logscan
