// Programs that exit with 0 after an error.

#include "dagfile/scripts.hpp"

namespace dagward::test {
namespace {

TEST(HiddenErrors, APsqlThatTheStartUpFileDoesNotReachMustStopByItself) {
  EXPECT_THAT(script_mistakes("cd /\nsudo -u postgres psql -f a.sql"), one_mistake("6:24", "'-v ON_ERROR_STOP=1'"));
  for (const char* script :
       {"psql -X -f a.sql", "psql db -Xq1f a.sql", "psql --no-psqlrc --file=a.sql", "psql -X < a.sql",
        "zcat a.gz | psql -X", "psql -X <<'SQL'\nVACUUM;\nSQL", "psql -X -c a -c b", "psql -X -c '\\i a.sql'",
        "a=$(psql -XAt <<< 'SELECT 1')", "psql -X -f a.sql || exit 1", "su postgres -c 'psql -f a.sql'",
        "ssh db psql -f a.sql", "env -i psql -f a.sql", "ssh db <<EOF\npsql -f a.sql\nEOF",
        "docker exec -i -u postgres db psql < a.sql", "kubectl exec db -- psql -f a",
        "psql -Xv ON_ERROR_STOP=1 -f a.sql; psql -X -f b.sql"}) {
    EXPECT_THAT(script_mistakes(script), says("ON_ERROR_STOP")) << script;
  }
  EXPECT_THAT(mistakes("tasks: {a: {image: postgres, run: [psql, -f, a.sql]}}"), one_mistake("1:36", "ON_ERROR_STOP"));
}

TEST(HiddenErrors, APsqlThatFailsOrIsMeantToGoOnPasses) {
  for (const char* script :
       {"psql -f a.sql", "psql -X -c 'a; b'", "psql -X -c 'COPY a FROM STDIN' < a.csv", "psql -Xl", "psql -X --version",
        "psql -X -v ON_ERROR_STOP=1 -f a.sql", "psql -X --set=ON_ERROR_STOP=0 -f a.sql", "psql -X -f a.sql || true",
        "psql -X <<'SQL'\n\\set ON_ERROR_STOP on\nSQL", "{ echo '\\set ON_ERROR_STOP on'; cat a.sql; } | psql -X",
        "options='-v ON_ERROR_STOP=1'; psql -X $options -f a.sql", "sql() { psql -X \"$@\"; }; sql -c a",
        "echo psql -X -f a.sql # psql -X", "command -v psql", "sudo apt-get install psql", "psql -Uuser_X -f a.sql"}) {
    EXPECT_THAT(script_mistakes(script), IsEmpty()) << script;
  }
  EXPECT_THAT(script_mistakes("psql -X -f a.sql", "fail_if_log_matches: ERROR"), IsEmpty());
}

TEST(HiddenErrors, ACurlThatMovesAFileMustFailOnAnErrorsPage) {
  for (const char* script :
       {"curl -s -o a.csv $URL", "curl -sLO localhost/a.csv", "curl $URL > a.csv", "curl -T a $URL",
        "curl --data-binary @a.json $URL", "curl -F file=@a $URL", "/usr/bin/curl -O localhost/a"})
    EXPECT_THAT(script_mistakes(script), says("'--fail'")) << script;
  for (const char* script :
       {"curl -fsSo a.csv $URL", "curl --fail-with-body -T a $URL", "curl --no-fail -o a $URL", "curl $URL",
        "curl -d text=done $URL", "curl -o /dev/null $URL", "curl -o a -w '%{http_code}' $URL",
        "curl -T a sftp://host/", "curl -o a.tgz $URL; tar xf a.tgz", "curl $URL > a.json; jq -e .ok a.json",
        "curl -T a $URL | grep ok", "curl -O localhost/a.tgz; tar xf a.tgz", "curl -o a $URL || true"})
    EXPECT_THAT(script_mistakes(script), IsEmpty()) << script;
}

TEST(HiddenErrors, TheClientsOfSqlServerAndOracleMustStopToo) {
  EXPECT_THAT(script_mistakes("sqlcmd -S db -i a.sql"), says("'-b'"));
  EXPECT_THAT(script_mistakes("sqlcmd -b -S db -i a.sql"), IsEmpty());
  EXPECT_THAT(script_mistakes("sqlplus -s / <<SQL\nEXEC load;\nSQL"), says("WHENEVER SQLERROR"));
  EXPECT_THAT(script_mistakes("sqlplus -s / <<SQL\nwhenever sqlerror exit 1\nEXEC load;\nSQL"), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
