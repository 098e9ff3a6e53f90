// Variables that would be empty, and a `$` that nothing would expand.

#include "dagfile/scripts.hpp"

namespace dagward::test {
namespace {

TEST(Variables, OneThatTheTaskLacksIsRefusedAtItsPlace) {
  EXPECT_THAT(script_mistakes("cd /\nrm -r \"data/$PARAM_TABEL\""), one_mistake("6:19", "did you mean $PARAM_TABLE?"));
  EXPECT_THAT(mistakes(R"(tasks: {a: {run: "echo \"é\"\n$PARAM_DAY"}})"), one_mistake("1:31", "'day' under 'params'"));
  EXPECT_THAT(mistakes("tasks: {a: {run: 'echo ''a'' $MATRIX_OS'}}"), one_mistake("1:30", "the axis 'os'"));
  EXPECT_THAT(mistakes("tasks: {a: {run: [sh, -c, 'x $DAGWARD_CURSOR']}}"), one_mistake("1:30", "'cursor: {}'"));
  for (const auto& [script, words] : Variables{{"x $PARAM_table", "$PARAM_TABLE?"},
                                               {"x $PARAM_TABLE_old", "${PARAM_TABLE}_old?"},
                                               {"x >> $DAGWARD_OUTPUTS", "$DAGWARD_OUTPUT?"},
                                               {"x $DAGWARD_SHARD", "'shards: N'"},
                                               {"x $DAGWARD_UPSTREAM", "'when: always'"},
                                               {"x $DAGWARD_DATE", "sets none"},
                                               {". ./settings; x $PARAM_TABEL", "$PARAM_TABLE?"}}) {
    EXPECT_THAT(script_mistakes(script), says(words)) << script;
  }
}

TEST(Variables, TheyAreFoundWhereverAShellExpandsThem) {
  for (const char* script : {"x ${PARAM_A}",
                             "x ${PARAM_A%.csv}",
                             "x ${PARAM_A:0:10}",
                             "x ${#PARAM_A}",
                             "x \"it's $PARAM_A\"",
                             "x ${B:-$PARAM_A}",
                             "x \"$(y \"$PARAM_A\")\"",
                             "x `y $PARAM_A`",
                             "x $((PARAM_A + 1))",
                             "((PARAM_A > 1))",
                             "x <(y $PARAM_A)",
                             "cat <<EOF\nit's '$PARAM_A'\nEOF",
                             "cat <<'EOF'\nit's\nEOF\nx $PARAM_A",
                             "x <<< $PARAM_A",
                             "x > $PARAM_A",
                             "# it's\nx $PARAM_A",
                             "x a#$PARAM_A",
                             "sh -c 'x $PARAM_A'",
                             "bash <<'EOF'\nx $PARAM_A\nEOF",
                             "a=(b\n$PARAM_A)",
                             "[ -n \"$PARAM_A\" ]",
                             "[[ a < b && $PARAM_A =~ ^(a|b)$ ]]",
                             "b=$(case a in a) x '$';; *) y;; esac) $PARAM_A",
                             "x $((1 << 2))\ny $PARAM_A",
                             "x $'it\\'s' $PARAM_A",
                             "f() { x $PARAM_A; }",
                             "#!/bin/sh\nx $PARAM_A",
                             "echo PARAM_A is $PARAM_A",
                             "ssh host \"x $PARAM_A\""}) {
    EXPECT_THAT(script_mistakes(script), says("no variable $PARAM_A,")) << script;
  }
}

TEST(Variables, WhatTheScriptSetsOrAllowsForOrOnlyMentionsPasses) {
  for (const char* script : {"x $PARAM_TABLE $DAGWARD_SINCE $OTHER $$PARAM_A",
                             "x '$PARAM_A' \\$PARAM_A \"\\$PARAM_A\"",
                             "x # $PARAM_A",
                             "cat <<'EOF'\n$PARAM_A\nEOF",
                             "cat <<-\\EOF\n\t$PARAM_A\n\tEOF",
                             "x ${PARAM_A:-a} ${PARAM_B-} ${PARAM_C:?} ${PARAM_D:+a}",
                             ": ${PARAM_A:=a}; x $PARAM_A",
                             "if [ -n \"${PARAM_A:-}\" ]; then x $PARAM_A; fi",
                             "PARAM_A=1; x $PARAM_A",
                             "export PARAM_A=1; sh -c 'x $PARAM_A'",
                             "read -r PARAM_A < f; x $PARAM_A",
                             "for MATRIX_A in a; do x $MATRIX_A; done",
                             "((PARAM_A = 1)); x $PARAM_A",
                             "[[ -v PARAM_A ]] && x $PARAM_A",
                             "x ${!PARAM_@}",
                             "source ./settings; x $PARAM_OTHER",
                             "ssh host 'x $PARAM_A'",
                             "awk '{ print $PARAM_A }'",
                             "#!/usr/bin/perl\nprint $PARAM_A;",
                             "python3 - <<'EOF'\nprint(\"$PARAM_A\")\nEOF",
                             "x \"$(echo '$PARAM_A')\""}) {
    EXPECT_THAT(script_mistakes(script), IsEmpty()) << script;
  }
  for (const auto& [keys, name] : Variables{{"cursor: {}", "DAGWARD_CURSOR"},
                                            {"shards: 2", "DAGWARD_SHARDS"},
                                            {"retries: 0", "DAGWARD_REVISION"},
                                            {"when: always", "DAGWARD_UPSTREAM"},
                                            {"matrix: {os: [a]}", "MATRIX_OS"},
                                            {"env: {PARAM_FILE: a}", "PARAM_FILE"},
                                            {"secrets: MATRIX_TOKEN", "MATRIX_TOKEN"}}) {
    EXPECT_THAT(script_mistakes("x $" + name, keys), IsEmpty()) << keys;
  }
}

TEST(Variables, ASharedScriptIsCheckedForEachTask) {
  const auto shared = [](const std::string& script) {
    return mistakes("defaults: {run: '" + script + "'}\ntasks: {a: {shards: 2}, b: }");
  };
  EXPECT_THAT(shared("x $DAGWARD_SHARD"), says("the task 'b' has no"));
  EXPECT_THAT(shared(R"([ -z "$DAGWARD_SHARD" ] || x $DAGWARD_SHARD)"), IsEmpty());
}

TEST(Variables, AListExpandsNone) {
  EXPECT_THAT(mistakes("tasks: {a: {run: [x, --to=$DAGWARD_RUN_DIR]}}"), one_mistake("1:27", "has no shell"));
  EXPECT_THAT(mistakes("tasks: {a: {run: [x, '$DAGWARD_RUN', $HOME, y $DAGWARD_RUN]}}"), IsEmpty());
}

TEST(Variables, AValueOfEnvExpandsNone) {
  const auto with_env = [](const std::string& entry, const std::string& run = "x") {
    return mistakes(fmt::format("secrets: KEY\nenv:\n  ROOT: /srv\n  {}\ntasks:\n  a:\n    run: {}", entry, run));
  };
  EXPECT_THAT(with_env("PATH: /opt/bin:$PATH"), one_mistake("4:18", "export PATH=\"/opt/bin:$PATH\""));
  for (const char* entry :
       {"PATH: '/opt/bin:${PATH}'", "PYTHONPATH: \"lib:$PYTHONPATH\"", "A: $HOME", "A: -f ${HOME}/a", "A: $ROOT/a",
        "A: Bearer $KEY", "A: $DAGWARD_RUN_DIR/a", "A: $(date +%F)", "A: ${DB_PASSWORD}"})
    EXPECT_THAT(with_env(entry), says("no shell reads 'env'")) << entry;
  for (const char* entry : {"A: '$HOME/a'", "A: pa$word", "A: ^a$", "A: $2b$12$abc", "A: $(CC)", "A: |\n    $HOME/a"})
    EXPECT_THAT(with_env(entry), IsEmpty()) << entry;
  EXPECT_THAT(with_env("URL: $URL"), says("'pass_env'"));
  EXPECT_THAT(with_env("A: ls $HOME/a", "eval \"$A\""), IsEmpty());
  EXPECT_THAT(mistakes("tasks: {a: {run: x, env: {A: a, B: $A}}}"), says("no shell reads 'env'"));
}

TEST(Variables, NoScriptIsTooDeepToCheck) {
  for (const std::string_view opening : {"$(", "${a:-", "$((", "\"$(", "a=(", "sh -c \"", "$(cat <<E\n", "sudo "}) {
    std::string script = "x $PARAM_A; ";
    for (int level = 0; level < 20'000; ++level) script += opening;
    EXPECT_THAT(script_mistakes(script), says("$PARAM_A")) << opening;
  }
}

}  // namespace
}  // namespace dagward::test
