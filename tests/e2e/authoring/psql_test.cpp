// A task's psql stops at an error, wherever it is called from.

#include "support/site.hpp"

namespace dagward::test {
namespace {

class Psql : public Site {
 protected:
  Psql() { box.write("dags/bad.sql", "SELECT 1 / 0;\nSELECT 'went' || ' on';\n"); }

  [[nodiscard]] std::string psql() const { return "psql -At " + Json(data.url()).dump(); }

  Postgres data{box / "data"};
};

TEST_F(Psql, AnErrorFailsTheTaskEvenInsideAScriptOfItsOwn) {
  box.write("dags/load.sh", psql() + " -f bad.sql\n");
  for (int run = 0;
       const std::string& script : {psql() + " -f bad.sql", "cat bad.sql | " + psql(),
                                    psql() + " -c 'SELECT 1 / 0' -c 'SELECT 1'", std::string("sh load.sh")}) {
    EXPECT_EQ(run_job(script)["state"], "failed") << script;
    EXPECT_THAT(log(std::to_string(++run)), AllOf(HasSubstr("division by zero"), Not(HasSubstr("went on"))));
    std::filesystem::remove(home() / "psqlrc");
  }
}

TEST_F(Psql, ACommandLineThatSaysOtherwiseAndTheUsersOwnFileStillCount) {
  EXPECT_EQ(run_job(psql() + " -v ON_ERROR_STOP=off -f bad.sql")["state"], "success");
  EXPECT_THAT(log(), EndsWith("went on\n"));
  box.write("a home/.psqlrc", "\\set word mine\n");
  run_job(psql() + " <<< '\\echo :word :ON_ERROR_STOP'", fmt::format("env: {{HOME: {}}}", (box / "a home").string()));
  EXPECT_EQ(log("2"), "mine on\n");
}

}  // namespace
}  // namespace dagward::test
