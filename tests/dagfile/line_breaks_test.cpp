// What YAML does to a script that is not written after `|`.

#include "dagfile/scripts.hpp"

namespace dagward::test {
namespace {

std::vector<std::string> folded(std::string_view script) { return mistakes(file_with_script(script, ">")); }

TEST(LineBreaks, ACommentMayNotTakeInCode) {
  EXPECT_THAT(folded("# Loads the day.\n./load"), one_mistake("5:7", "write 'run: |'"));
  EXPECT_THAT(folded("./fetch &&\n./load # all of it\n--full"), one_mistake("6:14", "takes in the code"));
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: \"./fetch # first\n      && ./load\""), one_mistake("3:19", "comment"));
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: &x >-  # shared\n      # Loads.\n      ./load"), one_mistake("4:7", ""));
  EXPECT_THAT(folded("#!/usr/bin/env python3\nprint(1)"), one_mistake("5:7", "'#!' line"));
  EXPECT_THAT(folded("psql -c \"DELETE FROM t -- old ones\nWHERE old\""), one_mistake("5:30", "comment"));
  EXPECT_THAT(folded("ssh host '# Loads.\n./load'"), one_mistake("5:17", "comment"));
  EXPECT_THAT(
      mistakes("tasks:\n  a:\n    run:\n      - python3\n      - -c\n      - >\n        # Loads.\n        go()"),
      one_mistake("7:9", "write '- |'"));
}

TEST(LineBreaks, TwoCommandsMayNotBecomeOne) {
  for (const char* script :
       {"echo start\n./load.sh", "echo start\npython load.py", "set -e\nload", "set -euo pipefail\n./load",
        "cd /srv\nmake", "export A=1\nload", "source venv/bin/activate\npytest", "./fetch.sh\n./load.sh",
        "./fetch\n./load", "python fetch.py\npython load.py", "python3 fetch.py --all\n./load.py", "dbt run\ndbt test",
        "mkdir -p out\ncp a out", "make\necho done", "./fetch.sh\ncurl -f localhost", "sudo ./fetch\nsudo ./load",
        "pg_dump -f a db\ngzip a", "true\n./load", "python -m venv venv\nsource venv/bin/activate"}) {
    for (const char* style : {">", ">-", ""})
      EXPECT_THAT(mistakes(file_with_script(script, style)), one_mistake("6:7", "is no command but")) << script;
    EXPECT_THAT(script_mistakes(script), IsEmpty()) << script;
  }
  EXPECT_THAT(folded("day=$(date +%F)\n./load \"$day\""), one_mistake("5:7", "$day is not set"));
  EXPECT_THAT(folded("./load \\\n--full"), one_mistake("5:14", "a space"));
  EXPECT_THAT(folded("psql <<SQL\nVACUUM;\nSQL"), one_mistake("5:12", "here-document"));
  EXPECT_THAT(folded("./delete\n  --dry-run"), one_mistake("6:9", "line it up"));
}

TEST(LineBreaks, OneLongCommandMayBeFolded) {
  for (const char* script : {"./load\n--table a\n--full",
                             "python\n./load.py\n--full",
                             "./fetch &&\n./load",
                             "./fetch;\necho done",
                             "./fetch\n| gzip\n> out.gz",
                             "rsync -a\n./from\n./to",
                             "cp\n./a.sh\n./b.sh",
                             "chmod +x\n./a.sh",
                             "docker run --rm\n-v /a:/a\nimage\npython load.py",
                             "docker compose exec app\necho hello",
                             "kubectl exec pod --\npython load.py",
                             "ssh host\ncd /srv",
                             "poetry run\npython load.py",
                             "timeout 5m\n./load.sh",
                             "A=1\nB=2\n./load",
                             "PATH=/opt/bin:$PATH\n./load",
                             "apt-get install -y\ncurl wget\ngit",
                             "pip install\ndbt pandas",
                             "aws s3\ncp a b",
                             "gcloud config\nset project a",
                             "spark-submit\n/app/job.py",
                             "pytest\n./a.py\n./b.py",
                             "find . -name a -exec\necho {} +",
                             "echo All rows\nhave arrived",
                             "echo \"start\npython load.py\"",
                             "# One.\n# Two.\n\n./load",
                             "./load\n--full # all of it",
                             "curl -f localhost/#a\n--silent",
                             "echo ${#A}\nletters",
                             "psql -c \"SELECT ' -- '\nFROM t\"",
                             "./fetch\n\n./load",
                             "./load \\\n  --full",
                             "export A=1\nB=2 &&\n./load",
                             "for name in a\necho b; do\n./load; done",
                             "./run.sh\n'./load.sh'",
                             "./load.py\n./data.csv",
                             "python -m\npip install a",
                             "mysql -u root\nmysql",
                             "xvfb-run -a\npytest a",
                             "aws-vault exec prod\npython load.py",
                             "./with-env.sh\n--stage a\npython load.py"}) {
    EXPECT_THAT(folded(script), IsEmpty()) << script;
  }
}

TEST(LineBreaks, AHereDocumentMustEnd) {
  EXPECT_THAT(script_mistakes("if true; then\n  cat <<END\n  text\n  END\nfi\n./load"),
              one_mistake("6:13", "never ends"));
  EXPECT_THAT(script_mistakes("cat <<END\ntext\nEND\necho $((1 << 2))\n((x = 1 << 2))\n./load"), IsEmpty());
}

TEST(LineBreaks, YamlMayNotCutCodeAtAHash) {
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: echo \"step #1\" && ./load"), one_mistake("3:21", "cuts the code"));
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run:\n    - psql\n    - -c\n    - CALL go('a #1')"), one_mistake("6:18", ""));
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: echo \"it's\" a#b  # it's \"fine"), IsEmpty());
}

TEST(LineBreaks, TheLineThatNamesAProgramMustBeTheFirst) {
  EXPECT_THAT(script_mistakes("\n#!/usr/bin/env python3\nprint(1)"), one_mistake("6:7", "very start"));
  EXPECT_THAT(script_mistakes("\n#!/bin/bash\n./load"), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
