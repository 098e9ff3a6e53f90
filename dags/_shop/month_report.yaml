description: Adds up a month's statistics, once every day of the month has them.
schedule: "@monthly"
timezone: Asia/Seoul
after: daily_stats
timeout: 7d
due: 2d
tasks:
  report:
    run: |
      month=${DAGWARD_INTERVAL_START:0:7}
      awk '{ rows += $1 } END { print NR " days, " rows " rows" }' ~/shop/stats/"$month"-* > ~/shop/report-"$month".txt
