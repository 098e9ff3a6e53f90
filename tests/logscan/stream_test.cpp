#include "dagward/logscan/log_file.hpp"
#include "dagward/logscan/masker.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using logscan::Masker;
using Secrets = std::vector<std::string>;

TEST(Masking, HidesEachLineOfASecret) {
  const Masker masker(Secrets{"{\n  first-line\r\n  second-line\n}"});
  EXPECT_EQ(masker.masked("{second-line and first-line}"), "{*** and ***}");
}

TEST(Masking, LeavesNoPartOfSecretsThatOverlap) {
  EXPECT_EQ(Masker(Secrets{"abcd", "cdef", "ab"}).masked("xabcdefx"), "x***x");
}

TEST(Masking, HoldsBackOnlyWhatCouldBeginASecret) {
  Masker masker(Secrets{"hunter2"});
  EXPECT_EQ(masker.feed("a prompt: "), "a prompt: ");
  EXPECT_EQ(masker.feed("say hun"), "say ");
  EXPECT_EQ(masker.feed("ter2 hunt"), "*** ");
  EXPECT_EQ(masker.finish(), "hunt");
}

TEST(Masking, DoesNotDependOnHowTheStreamIsCut) {
  std::mt19937 random(4);
  const auto word = [&](std::size_t length) {
    std::string text;
    while (text.size() < length) text += "abc"[random() % 3];
    return text;
  };
  for (int round = 0; round < 3000; ++round) {
    const Secrets secrets{word(1 + (random() % 5)), word(2 + (random() % 5))};
    const std::string text = word(40);
    Masker masker(secrets);
    std::string out;
    for (std::size_t from = 0, length = 0; from < text.size(); from += length)
      out += masker.feed(text.substr(from, length = 1 + (random() % 6)));
    out += masker.finish();
    ASSERT_EQ(out, masker.masked(text)) << text << " with " << secrets[0] << " and " << secrets[1];
    ASSERT_FALSE(masker.finds_secret_in(out));
  }
}

class Logs : public ::testing::Test {
 protected:
  std::string write_and_read(const std::string& text, Bytes cap) {
    logscan::LogWriter writer(path, cap);
    for (std::size_t from = 0; from < text.size(); from += 777) writer.append(text.substr(from, 777));
    return read(writer.size());
  }

  [[nodiscard]] std::string read(Bytes size) const {
    std::string text;
    for (LogPiece piece; !piece.complete; text += piece.bytes)
      piece = logscan::read_log(path, piece.next_offset, 1000, size);
    return text;
  }

  static std::string numbers(std::size_t size) {
    std::string text;
    for (int i = 0; text.size() < size; ++i) text += std::to_string(i) + "\n";
    return text.substr(0, size);
  }

  Sandbox box;
  os::Path path = box / "run/task.log";
};

TEST_F(Logs, OneThatJustFitsItsCapIsWhole) { EXPECT_EQ(write_and_read(numbers(10'001), 10'001), numbers(10'001)); }

TEST_F(Logs, OneOverItsCapKeepsItsStartAndItsEnd) {
  const std::string text = numbers(1'000'000);
  EXPECT_THAT(write_and_read(text, 10'000),
              AllOf(StartsWith(text.substr(0, 5000)), EndsWith(text.substr(text.size() - 4000)),
                    HasSubstr("bytes are left out")));
  std::uintmax_t on_disk = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(box.root()))
    on_disk += entry.is_regular_file() ? entry.file_size() : 0;
  EXPECT_LE(on_disk, 10'000);
}

TEST_F(Logs, OneThatIsDeletedIsRestoredWithItsSegmentsAndGoesOn) {
  const std::string text = numbers(9000);
  logscan::LogWriter writer(box / "logs/run/task.log", 10'000);
  writer.append(text.substr(0, 8000));
  std::filesystem::remove_all(box / "logs");
  writer.restore_if_deleted();
  writer.append(text.substr(8000));
  path = box / "logs/run/task.log";
  EXPECT_EQ(read(writer.size()), text);
}

TEST_F(Logs, OneThatIsGoneSaysSo) { EXPECT_THAT(read(120), HasSubstr("120 bytes are left out")); }

TEST_F(Logs, AnEmptyOneMakesNoFile) {
  EXPECT_EQ(write_and_read("", 10'000), "");
  EXPECT_FALSE(box.has("run"));
}

}  // namespace
}  // namespace dagward::test
