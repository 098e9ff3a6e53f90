description: Counts one day's rows, once all three collectors have loaded that day.
after: [orders, refunds, visits]
timezone: Asia/Seoul
due: "07:00"
tasks:
  count:
    run: |
      day=${DAGWARD_INTERVAL_START:0:10}
      mkdir -p ~/shop/stats
      cat ~/shop/{orders,refunds,visits}/"$day".csv | wc -l > ~/shop/stats/"$day"
