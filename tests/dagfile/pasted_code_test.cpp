// A reference in a word that a program runs as code.

#include "dagfile/scripts.hpp"

namespace dagward::test {
namespace {

/// The words become the items of a `run` list. In them, `@` stands for a reference, and `~` for a space.
std::vector<std::string> list_mistakes(std::string_view words, std::string_view param = "x") {
  std::string items;
  for (const std::string_view word : split_words(words)) {
    std::string item = fmt::to_string(fmt::join(split(word, '@'), "${{ params.a }}"));
    std::ranges::replace(item, '~', ' ');
    items += fmt::format("    - '{}'\n", item);
  }
  return mistakes(fmt::format("params: {{a: {}}}\ntasks:\n  a:\n    run:\n{}", param, items));
}

TEST(PastedCode, EveryUsualWayToAShellIsRefused) {
  EXPECT_THAT(list_mistakes("bash -ceo pipefail echo~@"), one_mistake("8:13", "never pasted into shell code"));
  for (const char* words : {"bash -c -o pipefail @",
                            "bash -oc pipefail @",
                            "bash -c +e -O extglob -- @",
                            "bash --norc --rcfile a -lc @",
                            "/bin/dash -c - @",
                            "zsh -c @",
                            "fish --command=@",
                            "pwsh -NoProfile -Command @",
                            "busybox sh -c @",
                            "env -i A=1 sh -c @",
                            "env -S echo~@",
                            "sudo -u a nice -n 5 timeout 1m bash -c @",
                            "sudo -i echo @",
                            "su - a -c @",
                            "su --command=@ a",
                            "runuser -l a -c @",
                            "runuser -u a -- sh -c @",
                            "sg a -c @",
                            "xargs -n 1 sh -c @",
                            "flock -w 5 a.lock -c @",
                            "script -qec @ /dev/null",
                            "find . -exec sh -c @ ;",
                            "ssh host echo @",
                            "ssh host -o RemoteCommand=@",
                            "ssh -p 22 -i key host -t @",
                            "sshpass -e ssh host -- echo @",
                            "ssh -oProxyCommand=@ host a",
                            "docker run --rm -e A=1 image sh -c @",
                            "docker run --entrypoint sh -v a:/a image -c @",
                            "podman run --entrypoint=/bin/bash image -ec @",
                            "docker compose exec app ssh host @",
                            "kubectl exec pod -c app -- sh -c @",
                            "gcloud compute ssh host --command @",
                            "watch -n 5 echo @",
                            "parallel -j 2 echo @ ::: a",
                            "eval echo @",
                            "./unknown-wrapper --a bash -c @",
                            "sh -c eval~\"$1\" sh @",
                            "sh -c ssh~host~\"x~$1\" sh @"}) {
    EXPECT_THAT(list_mistakes(words), says("never pasted")) << words;
  }
  EXPECT_THAT(list_mistakes("ssh -p 22 @ uptime"), one_mistake("8:8", "'--' before"));
  EXPECT_THAT(script_mistakes("x", "env: {BASH_ENV: '${{ params.table }}'}"), says("never pasted"));
  EXPECT_THAT(script_mistakes("#!/usr/bin/env python3\nprint('${{ params.table }}')"), says("never pasted"));
}

TEST(PastedCode, SoIsTheCodeOfOtherLanguages) {
  for (const char* words : {"python3 -c @", "python3.11 -u -W ignore -Ic @", "python -cprint(@)", "uv run python -c @",
                            "perl -lane @", "ruby -r json -e @", "node -e @", "node -pe @", "node --eval=@", "php -r @",
                            "Rscript -e @", "awk -F , -v a=1 {print~@}", "mongosh db --eval @", "deno eval @"})
    EXPECT_THAT(list_mistakes(words), says("never pasted into code")) << words;
  EXPECT_THAT(list_mistakes("@ -c print~@"), says("never pasted"));
}

TEST(PastedCode, AValueThatStaysAWordPasses) {
  for (const char* words : {"sh -c echo~\"$1\" sh @",
                            "bash -e ./a.sh -c @",
                            "bash -o pipefail ./a.sh @",
                            "python3 -c a @",
                            "python3 a.py -c @",
                            "python3 -m pytest -c @",
                            "perl a.pl -e @",
                            "awk -v a=@ {print} @",
                            "awk -f a.awk @",
                            "head -c @",
                            "@ -c @",
                            "ssh -p @ -- @ uptime",
                            "sudo -u @ ./a @",
                            "flock a.lock ./a -c @",
                            "docker run -e A=@ image ./a -c @",
                            "kubectl exec pod -c @ -- ./a @",
                            "./deploy --by ssh host @",
                            "sudo systemctl restart ssh @",
                            "npm run watch @",
                            "parallel gzip ::: @",
                            "./a script -c @"}) {
    EXPECT_THAT(list_mistakes(words), IsEmpty()) << words;
  }
}

TEST(PastedCode, AValueThatTheFileLimitsToPlainWordsMayGoToSsh) {
  for (const char* param : {"{choices: [eu-1, us_2]}", "{pattern: '[0-9]+'}", R"({pattern: '\d{4}-[a-z0-9_.-]+'})"})
    EXPECT_THAT(list_mistakes("ssh host deploy @", param), IsEmpty()) << param;
  for (const char* param : {"{choices: [a, 'b; c']}", "{pattern: '.*'}", "{pattern: '[^a]'}", "{pattern: '[0-z]+'}",
                            R"({pattern: '\S+'})", "{pattern: '[[:print:]]+'}"})
    EXPECT_THAT(list_mistakes("ssh host deploy @", param), says("never pasted")) << param;
  EXPECT_THAT(mistakes("tasks: {a: {matrix: {b: [c, d]}, run: [ssh, host, deploy, '${{ matrix.b }}']}}"), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
