#include "dagward/logscan/masker.hpp"

#include <algorithm>

#include "logscan/secrets/secret_finder.hpp"

namespace dagward::logscan {

Masker::Masker(std::span<const std::string> secrets) {
  if (!secrets.empty()) finder_ = std::make_shared<const SecretFinder>(secrets);
}

std::string_view Masker::feed(std::string_view piece) {
  if (!finder_) return piece;
  const std::string_view text = held_.empty() ? piece : held_.append(piece);
  out_.clear();
  const Progress progress = append_masked(out_, text, covered_, false);
  covered_ = progress.covered;
  held_ = std::string(text.substr(progress.decided));
  return out_;
}

std::string_view Masker::finish() {
  out_.clear();
  if (finder_) covered_ = append_masked(out_, held_, covered_, true).covered;
  held_.clear();
  return out_;
}

std::string Masker::masked(std::string_view text) const {
  if (!finder_) return std::string(text);
  std::string out;
  append_masked(out, text, 0, true);
  return out;
}

bool Masker::finds_secret_in(std::string_view text) const {
  return finder_ && finder_->next(text, 0, true).from < text.size();
}

Masker::Progress Masker::append_masked(std::string& out, std::string_view text, std::size_t covered,
                                       bool is_whole) const {
  std::size_t done = covered;
  SecretFinder::Find find = finder_->next(text, 0, is_whole);
  for (; find.from < text.size() && !find.is_undecided; find = finder_->next(text, find.from + 1, is_whole)) {
    // Secrets that overlap share one mask, so that no part of either shows.
    if (find.from >= done) out.append(text.substr(done, find.from - done)).append("***");
    done = std::max(done, find.to);
  }
  if (done < find.from) out.append(text.substr(done, find.from - done));
  return {find.from, done - std::min(done, find.from)};
}

}  // namespace dagward::logscan
