// Secrets as real encoders print them.

#include <re2/re2.h>

#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using logscan::Masker;
using Secrets = std::vector<std::string>;

const Secrets kSecrets{R"(tea@time/"42)", R"(it's a \ %41 <b>&amp;+~*)", "pä\tss€wörd😀!", R"(\\\\back\\)"};

std::string printed_by(const std::vector<std::string>& command, const std::string& secret) {
  const Exited result = run_program(command, {{"S", secret}, {"PATH", "/usr/bin:/bin"}, {"PYTHONUTF8", "1"}});
  EXPECT_EQ(result.status, 0) << result;
  return result.out;
}

std::string masked_in_pieces(const Secrets& secrets, std::string_view text, std::size_t size) {
  Masker masker(secrets);
  std::string out;
  for (std::size_t from = 0; from < text.size(); from += size) out += masker.feed(text.substr(from, size));
  return out += masker.finish();
}

/// A long text is searched in another way than a short one, and must give the same result.
std::string masked_alone_and_amid_text(const Masker& masker, std::string_view text) {
  const std::string around(150, ' ');
  std::string alone = masker.masked(text);
  EXPECT_EQ(masker.masked(fmt::format("{0}{1}{0}", around, text)), around + alone + around);
  return alone;
}

TEST(EncodedSecrets, EscapesOfUrlsJsonShellsAndMarkupAreMasked) {
  constexpr const char* kEncoders = R"py(
import html, json, os, re, shlex, urllib.parse as url
s = os.environ['S']
inner = lambda text, **options: json.dumps(text, **options)[1:-1]
lower = lambda text: re.sub('%..', lambda found: found[0].lower(), text)
for text in (url.quote(s), url.quote(s, safe=''), url.quote_plus(s), lower(url.quote(s)), url.quote(s, safe="!*'()"),
             url.quote(url.quote(s)), inner(s), inner(s, ensure_ascii=False), inner(s).replace('/', r'\/'),
             inner(inner(s)), url.quote(inner(s)), inner(s).replace('<', r'\u003c').replace('"', 'u0022'),
             repr(s)[1:-1], ascii(s)[1:-1], repr(s.encode())[2:-1], shlex.quote(s)[1:-1], html.escape(s),
             s.replace('"', '""'), s.replace("'", "''"), s.encode().hex(), s.encode().hex().upper()):
    print('(' + text + ')')
)py";
  for (const std::string& secret : kSecrets) {
    const std::string printed =
        printed_by({"python3", "-c", kEncoders}, secret) +
        printed_by({"bash", "-c", R"sh(q=$(printf %q "$S"); [[ $q != \$* ]] || q=${q:2:-1}; echo "($q)")sh"}, secret);
    const Masker masker(Secrets{secret});
    for (const std::string_view line : split(trim(printed), '\n'))
      EXPECT_EQ(masked_alone_and_amid_text(masker, line), "(***)") << line;
    EXPECT_EQ(masked_in_pieces({secret}, printed, 1), masker.masked(printed));
  }
}

TEST(EncodedSecrets, Base64IsMaskedAtEveryAlignmentAndAcrossEveryLineBreak) {
  constexpr const char* kEncoders = R"py(
import base64, os, urllib.parse as url
for before in range(60):
    for after in b'', b'\n':
        data = bytes(before) + os.environ['S'].encode() + after
        wrapped = base64.encodebytes(data).decode().strip()
        for text in (wrapped, wrapped.replace('\n', '\r\n'), wrapped.replace('\n', r'\n'),
                     base64.urlsafe_b64encode(data).decode().strip('='), url.quote(base64.b64encode(data), safe='')):
            print(text, end=' ')
)py";
  for (const std::string secret :
       {R"(tea@time/"42)", "~~~???~~~>>>?", "correct horse!", "hunt3r", "hunt3r7", "hunter22"}) {
    const std::string printed = printed_by({"python3", "-c", kEncoders}, secret);
    const Masker masker(Secrets{secret});
    for (const std::string_view text : split(trim(printed), ' ')) {
      // The zeros in front are `A`s. One digit at the start is shared, two show if a line ends among them, and `Cg==`
      // is the newline.
      std::string shown = percent_decoded(masked_alone_and_amid_text(masker, text));
      RE2::GlobalReplace(&shown, R"(\r|\n|\\n)", "");
      EXPECT_TRUE(RE2::FullMatch(shown, R"(A*.{0,3}\*\*\*.{0,4})")) << shown;
    }
    EXPECT_EQ(masked_in_pieces({secret}, printed, 7), masker.masked(printed));
  }
}

TEST(EncodedSecrets, HexadecimalIsMaskedAcrossEveryLineBreak) {
  const Masker masker(Secrets{"hunt3r"});
  for (std::size_t at = 1; at < 12; ++at) {
    const std::string shown = masked_alone_and_amid_text(masker, std::string("68756E743372").insert(at, "\n"));
    EXPECT_TRUE(RE2::FullMatch(shown, R"([68\n]{0,3}\*\*\*)")) << shown;
  }
}

TEST(EncodedSecrets, AHeaderAndAWholeKeyFileShowNothing) {
  EXPECT_EQ(Masker(Secrets{"hunter22"}).masked("Basic Ym9iYnk6aHVudGVyMjI=."), "Basic Ym9iYnk6***.");
  const std::string key = "{\n  \"id\": 7,\n  \"key\": \"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOP\"\n}";
  EXPECT_EQ(Masker(Secrets{key}).masked(printed_by({"sh", "-c", R"(printf %s "$S" | base64)"}, key)), "***\n");
}

TEST(EncodedSecrets, AShortOneMasksNothingThatChanceCouldPrint) {
  const Masker masker(Secrets{"1234", "ab"});
  EXPECT_EQ(masker.masked("xMTIzNAx 31323334 6162 YWI="), "xMTIzNAx 31323334 6162 YWI=");
  EXPECT_EQ(masker.masked("pin MTIzNA=="), "pin ***");
}

TEST(EncodedSecrets, ShortAndManySecretsAreMaskedAtEveryOffsetOfALongText) {
  const Secrets secrets{"x", "yz", "/%", "a&b", "€", "four", "s3cr3t", "pass word", "0123456789abcdef"};
  for (const Secrets& known : {secrets, Secrets{"x"}, Secrets{"yz"}, Secrets{"/%"}, Secrets{"a&b"}, Secrets{"four"}}) {
    const Masker masker(known);
    for (const std::string& secret : known) {
      for (std::size_t before = 0; before <= 200; ++before) {
        const auto amid = [&](const std::string& text) {
          return std::string(before, '.') + text + std::string(200 - before, '.');
        };
        ASSERT_EQ(masker.masked(amid(secret)), amid("***"));
        ASSERT_EQ(masked_in_pieces(known, amid(percent_encoded(secret)), 150), amid("***"));
      }
    }
  }
}

TEST(EncodedSecrets, AWholeLineIsNotHeldBack) {
  Masker masker(kSecrets);
  for (char last = ' '; last < '\x7f'; ++last) {
    const std::string line = fmt::format("error {}\n", last);
    EXPECT_EQ(masker.feed(line), line);
  }
}

}  // namespace
}  // namespace dagward::test
